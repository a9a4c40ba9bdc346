"""The client's calls on members and policy."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from msgspec import UNSET, UnsetType

from ayenay.client.link import Link
from ayenay.client.proposing import Names, listed
from ayenay.core import limits, signing, values
from ayenay.wire import roster
from ayenay.wire.request import Reply, Request
from ayenay.wire.roster import Enrolment, Explanation, PolicyView
from ayenay.wire.words import Keys, Member


class Administration(ABC):
    """Anyone may read. Changes are for admins, except that a member may rotate its own keys.

    Where the policy puts a change to a vote, its method proposes it, and waits up to `wait` seconds for the verdict.
    """

    link: Link

    @abstractmethod
    async def _govern(self, request: Request[Reply], wait: float) -> Reply: ...

    async def enrol(
        self,
        name: str,
        keys: Keys,
        *,
        kind: str = "agent",
        roles: Names = (),
        councils: Names = (),
        family: str | None = None,
        department: str | None = None,
        shadow: bool = False,
        territories: Names = (),
        wait: float = 0,
    ) -> Enrolment:
        """Enrol public keys. Their holder joins with `credentials.with_jwt(enrolment.jwt)`."""
        traits = listed(roles), listed(councils), family, department, shadow, listed(territories)
        request = roster.EnrolMember(name, keys, self._vouch(name, keys), kind, *traits)  # type: ignore[arg-type]
        return await self._govern(request, wait)

    async def update_member(
        self,
        name: str,
        *,
        roles: Names | UnsetType = UNSET,
        councils: Names | UnsetType = UNSET,
        family: str | UnsetType | None = UNSET,
        department: str | UnsetType | None = UNSET,
        shadow: bool | UnsetType = UNSET,
        territories: Names | UnsetType = UNSET,
        wait: float = 0,
    ) -> Member:
        roles, councils, tags = (each if each is UNSET else listed(each) for each in (roles, councils, territories))
        return await self._govern(roster.UpdateMember(name, roles, councils, family, department, shadow, tags), wait)

    async def rotate(self, name: str, keys: Keys, *, wait: float = 0) -> Enrolment:
        """Give a member new keys. The old ones stop working; the votes that they signed stand."""
        return await self._govern(roster.RotateKeys(name, keys, self._vouch(name, keys)), wait)

    def _vouch(self, name: str, keys: Keys) -> bytes:
        limits.check_text("the name", name)
        return self.link.credentials.ballot_key.sign(signing.keys_statement(name, keys)).signature

    async def revoke(self, name: str) -> Member:
        return await self.link.call(roster.RevokeMember(name))

    async def members(self) -> list[Member]:
        return await self.link.call(roster.ListMembers())

    async def apply_policy(self, text: str, *, replaces: int | None = None, wait: float = 0) -> PolicyView:
        """With `replaces`, it is refused unless that version is the one in force."""
        limits.check_text("the policy", text, limits.POLICY_BYTES)
        return await self._govern(roster.ApplyPolicy(text, replaces), wait)

    async def policy(self) -> PolicyView:
        return await self.link.call(roster.ShowPolicy())

    async def explain(
        self, action: str, args: Mapping[str, Any] | None = None, *, proposer: str | None = None
    ) -> Explanation:
        """How a proposal would be treated, without making it."""
        return await self.link.call(roster.ExplainPolicy(action, values.dump("args", args or {}), proposer))
