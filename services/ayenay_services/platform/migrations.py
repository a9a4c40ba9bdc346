"""Numbered SQL migrations, and the least-privilege role of each service."""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files

import asyncpg

from ayenay.wire.entries import DeploymentFounded, decode_entry
from ayenay.wire.errors import Code, Error
from ayenay_services.platform.database import Connection, Session, connect
from ayenay_services.platform.identity import database_role

# The journal's lock, which a migration takes too.
LOCK = f"SELECT pg_advisory_xact_lock({int.from_bytes(b'ayenay')})"
APPLIED = "SELECT coalesce(max(number), 0) FROM public.migrations"
# While this table exists, the database may hold grants that have already run.
RESTORING = "public.ayenay_restoring"

# They are set on the role, where they cost no round trip and hold behind a pooler.
ROLE_SETTINGS = {
    # Together these cut off a replica that freezes or vanishes while it holds the journal's lock.
    "idle_in_transaction_session_timeout": "4s",
    "tcp_user_timeout": "4s",
    # The journal reads after it has taken its lock, and must see what committed meanwhile.
    "default_transaction_isolation": "read committed",
    # Tables grow faster than their statistics, and a scan planned for an empty one would be kept.
    "enable_seqscan": "off",
    "plan_cache_mode": "force_generic_plan",
    "jit": "off",
}


@cache
def _scripts() -> dict[int, str]:
    folder = files("ayenay_services") / "migrations"
    scripts = sorted((int(each.name[:4]), each.read_text()) for each in folder.iterdir() if each.name.endswith(".sql"))
    if [number for number, _ in scripts] != list(range(1, len(scripts) + 1)):
        raise Error(Code.INTERNAL, "the migrations are not numbered from 1, once each and with no gap")
    return dict(scripts)


async def migrate(owner_url: str, passwords: Mapping[str, str]) -> None:
    """Bring the schema and the services' roles up to date, in one transaction. Safe to repeat."""
    db = await connect(owner_url)
    try:
        async with db.transaction():
            await db.execute(LOCK)
            await make_roles(db, passwords)
            await db.execute("CREATE TABLE IF NOT EXISTS public.migrations (number integer PRIMARY KEY)")
            applied, scripts = await applied_schema(db), _scripts()
            refuse_newer(applied)
            for number in range(applied + 1, max(scripts) + 1):
                await db.execute(scripts[number])
                await db.execute("INSERT INTO public.migrations VALUES ($1)", number)
    finally:
        await db.close()


async def check_deployment(db: Connection | Session, deployment: str) -> None:
    first = await db.fetchval("SELECT body FROM journal.entries WHERE seq = 0")
    if first and decode_entry(first).event != DeploymentFounded(deployment):
        raise Error(Code.BAD_SETTINGS, "the database belongs to another deployment than these secrets do")


async def check_schema(db: Connection) -> None:
    if await db.fetchval(f"SELECT to_regclass('{RESTORING}') IS NOT NULL"):
        raise Error(
            Code.BAD_SETTINGS, "a restore of this database has not finished: repeat it, or run `ayenay recover`"
        )
    try:
        applied = await applied_schema(db)
    except asyncpg.UndefinedTableError:
        applied = 0
    known = max(_scripts())
    refuse_newer(applied)
    if applied < known:
        remedy = "run `ayenay migrate`, or `ayenay up` for a local stack"
        raise Error(Code.BAD_SETTINGS, f"the schema is at {applied} and must be at {known}: {remedy}")


async def applied_schema(db: Connection | Session) -> int:
    return int(await db.fetchval(APPLIED))


def refuse_newer(applied: int, code: Code = Code.BAD_SETTINGS) -> None:
    if applied > (known := max(_scripts())):
        raise Error(code, f"the schema is at {applied}, newer than the {known} that this ayenay knows")


async def make_roles(db: Session, passwords: Mapping[str, str]) -> None:
    existing = {row[0] for row in await db.fetch("SELECT rolname FROM pg_roles")}
    if "ayenay_service" not in existing:
        await db.execute("CREATE ROLE ayenay_service")
    for service, password in passwords.items():
        role = database_role(service)
        statements = [] if role in existing else [f"CREATE ROLE {role} LOGIN IN ROLE ayenay_service"]
        statements.append(
            await db.fetchval("SELECT format('ALTER ROLE %I PASSWORD %L', $1::text, $2::text)", role, password)
        )
        statements += [f"ALTER ROLE {role} SET {name} = '{value}'" for name, value in ROLE_SETTINGS.items()]
        await db.execute(";".join(statements))
