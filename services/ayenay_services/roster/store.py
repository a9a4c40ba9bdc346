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

_USED = "ARRAY(SELECT (broker, ballot) FROM roster.keys WHERE broker = ANY($1) OR ballot = ANY($2))"
_MEMBERS = """
INSERT INTO roster.members SELECT * FROM unnest($1::text[], $2::bytea[])
ON CONFLICT (name) DO UPDATE SET record = excluded.record
"""
_KEYS = """
INSERT INTO roster.keys SELECT * FROM unnest($1::text[], $2::bytea[], $3::boolean[])
ON CONFLICT (broker) DO UPDATE SET retired = excluded.retired
"""
_POLICIES = "INSERT INTO roster.policies SELECT * FROM unnest($1::integer[], $2::bytea[])"


class Register:
    """The roster as one batch changes it."""

    def __init__(self, batch: Batch, used_keys: set[str | bytes]) -> None:
        self.batch = batch
        self.directory = batch.directory
        self.used_keys = used_keys
        self.members: set[str] = set()
        self.retired: dict[Keys, bool] = {}
        self.policies: list[PolicyApplied] = []

    def record(self, event: MemberEvent | PolicyApplied | None) -> Directory:
        if event is None:
            return self.directory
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
    """A command wants to know whether the keys that it brings have been used."""

    def to_load(self, wants: list[Keys | None], directory: Directory) -> list[Piece]:
        return [(_USED, [[keys.broker for keys in wants if keys], [keys.ballot for keys in wants if keys]])]

    def state(self, batch: Batch, loaded: Sequence[Any]) -> Register:
        [used] = loaded
        return Register(batch, {key for pair in used for key in pair})

    def to_save(self, state: Register) -> list[Piece]:
        return [
            (_MEMBERS, columns((name, msgspec.json.encode(state.directory.members[name])) for name in state.members)),
            (_KEYS, columns((keys.broker, keys.ballot, retired) for keys, retired in state.retired.items())),
            (_POLICIES, columns((policy.version, policy.text.encode()) for policy in state.policies)),
            ("UPDATE roster.revision SET seq = $1", [state.batch.next_seq - 1]),
        ]


async def retired_keys(db: Connection) -> list[str]:
    return [row[0] for row in await db.fetch("SELECT broker FROM roster.keys WHERE retired ORDER BY broker")]
