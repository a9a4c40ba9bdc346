"""The roster's tables."""

from collections.abc import Sequence
from typing import Any

import msgspec

from ayenay.core.directory import Directory
from ayenay.wire.entries import MemberEvent, PolicyApplied
from ayenay.wire.words import Keys
from ayenay_services.platform.batch import Batch
from ayenay_services.platform.database import Connection
from ayenay_services.platform.statements import Piece, columns
from ayenay_services.roster.rules import Claimed, authorise

_USED = "ARRAY(SELECT (broker, ballot) FROM roster.keys WHERE broker = ANY($1) OR ballot = ANY($2))"
_CLAIMED = """
ARRAY(
    SELECT (id, proposer, fingerprint, policy_version) FROM quorum.claimed_changes
    WHERE id = ANY($1) AND NOT EXISTS (SELECT FROM roster.grants_used WHERE grants_used.id = claimed_changes.id)
)
"""
_MEMBERS = """
INSERT INTO roster.members SELECT * FROM unnest($1::text[], $2::bytea[])
ON CONFLICT (name) DO UPDATE SET record = excluded.record
"""
_KEYS = """
INSERT INTO roster.keys SELECT * FROM unnest($1::text[], $2::bytea[], $3::boolean[])
ON CONFLICT (broker) DO UPDATE SET retired = excluded.retired
"""
_POLICIES = "INSERT INTO roster.policies SELECT * FROM unnest($1::integer[], $2::bytea[])"


class Want(msgspec.Struct, frozen=True):
    """The keys and the grant that a command brings."""

    keys: Keys | None = None
    grant: str | None = None


class Register:
    """The roster as one batch changes it."""

    def __init__(self, batch: Batch, used_keys: set[str | bytes], claimed: dict[str, Claimed]) -> None:
        self._claimed = claimed
        self.grants: list[str] = []
        self.batch = batch
        self.directory = batch.directory
        self.used_keys = used_keys
        self.members: set[str] = set()
        self.retired: dict[Keys, bool] = {}
        self.policies: list[PolicyApplied] = []

    def record(self, event: MemberEvent | PolicyApplied | None, grant: str | None = None) -> Directory:
        if event is None:
            return self.directory
        event = authorise(event, self.directory, grant, self._claimed)
        if event.grant:
            self.grants.append(event.grant)
            del self._claimed[event.grant]
        self.batch.append(event)  # type: ignore[arg-type]
        if isinstance(event, PolicyApplied):
            self.policies.append(event)
        else:
            member = event.member
            if before := self.directory.members.get(member.name):
                self.retired[before.keys] = True
            self.retired[member.keys] = member.revoked
            self.used_keys |= {member.keys.broker, member.keys.ballot}
            self.members.add(member.name)
        self.directory = self.directory.after(event)
        return self.directory


class RosterStore:
    def to_load(self, wants: list[Want], directory: Directory) -> list[Piece]:
        keys = [want.keys for want in wants if want.keys]
        used = _USED, [[each.broker for each in keys], [each.ballot for each in keys]]
        return [used, (_CLAIMED, [[want.grant for want in wants if want.grant]])]

    def state(self, batch: Batch, loaded: Sequence[Any]) -> Register:
        used, claimed = loaded
        grants = {id: (proposer, fingerprint, version) for id, proposer, fingerprint, version in claimed}
        return Register(batch, {key for pair in used for key in pair}, grants)

    def to_save(self, state: Register) -> list[Piece]:
        return [
            (_MEMBERS, columns((name, msgspec.json.encode(state.directory.members[name])) for name in state.members)),
            (_KEYS, columns((keys.broker, keys.ballot, retired) for keys, retired in state.retired.items())),
            (_POLICIES, columns((policy.version, policy.text.encode()) for policy in state.policies)),
            ("INSERT INTO roster.grants_used SELECT unnest($1::text[])", [state.grants] if state.grants else ()),
            ("UPDATE roster.revision SET seq = $1", [state.batch.next_seq - 1]),
        ]


async def retired_keys(db: Connection) -> list[str]:
    return [row[0] for row in await db.fetch("SELECT broker FROM roster.keys WHERE retired ORDER BY broker")]
