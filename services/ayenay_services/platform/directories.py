"""A service's copy of the directory, reloaded whenever one of its owners has written."""

import msgspec

from ayenay.core.directory import Condition, Directory, Rulebook
from ayenay.wire.words import Member
from ayenay_services.platform.database import Connection

_decode_member = msgspec.json.Decoder(Member).decode
_decode_condition = msgspec.json.Decoder(Condition).decode

_LOAD = """
SELECT revision.seq, members, policy_version, policy, ARRAY(SELECT record FROM journal.conditions)
FROM roster.directory, journal.revision
"""


class Directories:
    def __init__(self) -> None:
        self.revision = -1
        self.latest = Directory()

    async def current(self, db: Connection) -> Directory:
        if await db.fetchval("SELECT seq FROM journal.revision") == self.revision:
            return self.latest
        return await self.reload(db)

    async def reload(self, db: Connection) -> Directory:
        [(revision, members, version, policy, conditions)] = await db.fetch(_LOAD)
        rulebook = self.latest.rulebook
        if (text := policy.decode()) != rulebook.text or version != rulebook.version:
            rulebook = Rulebook(version, text)
        self.revision = revision
        self.latest = Directory(map(_decode_member, members), rulebook, map(_decode_condition, conditions))
        return self.latest
