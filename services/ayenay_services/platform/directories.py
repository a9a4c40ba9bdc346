"""A service's copy of the members and the policy, reloaded whenever the roster has written."""

import msgspec

from ayenay.core.directory import Directory, Rulebook
from ayenay.wire.words import Member
from ayenay_services.platform.database import Connection

_decode_member = msgspec.json.Decoder(Member).decode


class Directories:
    def __init__(self) -> None:
        self._revision = -1
        self._directory = Directory()

    async def current(self, db: Connection) -> Directory:
        return await self.at(db, await db.fetchval("SELECT seq FROM roster.revision"))

    async def at(self, db: Connection, revision: int) -> Directory:
        """The directory at `revision` or later. A batch that is given a later one cannot commit."""
        if revision == self._revision:
            return self._directory
        [row] = await db.fetch("SELECT revision, members, policy_version, policy FROM roster.directory")
        rulebook = self._directory.rulebook
        if (text := row["policy"].decode()) != rulebook.text or row["policy_version"] != rulebook.version:
            rulebook = Rulebook(row["policy_version"], text)
        self._revision, self._directory = (row["revision"], Directory(map(_decode_member, row["members"]), rulebook))
        return self._directory
