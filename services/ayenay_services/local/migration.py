"""The one-shot job that brings a deployment's database up to date."""

import asyncio
import time
from pathlib import Path
from typing import Self

import asyncpg
import msgspec

from ayenay.wire.entries import DeploymentFounded, decode_entry
from ayenay.wire.errors import Code, Error
from ayenay_services.platform.database import Session, connect
from ayenay_services.platform.migrations import migrate

MIGRATION_FILE = "migration.json"


class Migration(msgspec.Struct, frozen=True):
    """All that the job is given: the database's owner and the roles' passwords, and no key."""

    deployment: str
    owner_url: str
    passwords: dict[str, str]

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            return msgspec.json.decode((folder / MIGRATION_FILE).read_bytes(), type=cls)
        except (OSError, msgspec.DecodeError) as error:
            raise Error(
                Code.BAD_SETTINGS, f"{folder} is not the folder `migrate` that `ayenay init` writes: {error}"
            ) from None

    async def run(self, patience_s: float) -> int:
        """Gives the number of the schema."""
        db = await self.connect(patience_s)
        try:
            await self._check_deployment(db)
            await migrate(self.owner_url, self.passwords)
            return int(await db.fetchval("SELECT max(number) FROM public.migrations"))
        except asyncpg.InsufficientPrivilegeError as error:
            raise Error(
                Code.BAD_SETTINGS, f"the user must own the database and have CREATEROLE; Postgres says: {error}"
            ) from None
        finally:
            db.terminate()

    async def connect(self, patience_s: float) -> Session:
        give_up_at = time.monotonic() + patience_s
        while True:
            try:
                return await connect(self.owner_url, timeout=5)
            except (OSError, asyncpg.CannotConnectNowError, asyncpg.PostgresConnectionError) as error:
                if time.monotonic() >= give_up_at:
                    raise Error(Code.UNAVAILABLE, f"Postgres does not answer: {error!r}") from None
            except asyncpg.PostgresError as error:
                raise Error(Code.BAD_SETTINGS, f"Postgres refuses the database's owner: {error}") from None
            await asyncio.sleep(0.5)

    async def _check_deployment(self, db: Session) -> None:
        """Setting the roles' passwords would lock another deployment's services out of their own database."""
        if await db.fetchval("SELECT to_regclass('journal.entries')"):
            first = await db.fetchval("SELECT body FROM journal.entries WHERE seq = 0")
            if first and decode_entry(first).event != DeploymentFounded(self.deployment):
                raise Error(Code.BAD_SETTINGS, "the database belongs to another deployment, and was left as it is")
