import asyncio
from datetime import timedelta

import asyncpg
import pytest

from ayenay.wire.entries import PolicyApplied
from ayenay.wire.errors import Code, Error
from ayenay_services.platform.identity import Identity, database_role
from ayenay_services.platform.migrations import migrate
from tests.support import journals
from tests.support.deployment import Deployment, eventually, refused


class CounterStore:
    """A number that each command reads and raises, so that a stale read would show."""

    def to_load(self, wants, directory):
        return [("(SELECT n FROM public.counter)", ())]

    def state(self, batch, loaded):
        return {"batch": batch, "n": loaded[0]}

    def to_save(self, state):
        return [("UPDATE public.counter SET n = $1", [state["n"]])]


def count(state):
    state["n"] += 1
    state["batch"].append(PolicyApplied(state["n"], "", "test"))
    return state["n"]


def login(home, service):
    return {"user": database_role(service), "password": Identity.read(home.secrets, service).database_password}


@pytest.fixture
async def bare(home):
    async with Deployment(home) as deployment:
        await deployment.sql("CREATE TABLE public.counter AS SELECT 0 AS n")
        await deployment.sql("GRANT ALL ON public.counter TO ayenay_quorum")
        yield deployment


def open_journal(deployment, store=None):
    return journals.open_journal(deployment, store or CounterStore())


async def test_what_queues_together_commits_together(bare):
    journal = await open_journal(bare)

    assert await asyncio.gather(*(journal.submit(None, count) for _ in range(100))) == list(range(1, 101))

    assert len(await bare.sql("SELECT DISTINCT xmin::text FROM journal.entries")) == 1


async def test_racing_journals_lose_no_update_and_leave_no_gap(bare):
    async def work(journal):
        return [await journal.submit(None, count) for _ in range(60)]

    answers = await asyncio.gather(*[work(await open_journal(bare)) for _ in range(3)])

    assert sorted(n for each in answers for n in each) == list(range(1, 181))
    assert [event.version for event in await bare.events()] == list(range(1, 181))
    assert [seq for (seq,) in await bare.sql("SELECT seq FROM journal.entries ORDER BY seq")] == list(range(180))


async def test_neither_a_refusal_nor_a_bug_harms_the_rest_of_its_batch(bare):
    def refuse(state):
        raise Error(Code.FORBIDDEN, "no")

    def break_halfway(state):
        count(state)
        raise KeyError

    journal = await open_journal(bare)
    answers = [journal.submit(None, step) for step in (count, refuse, break_halfway, count)]

    first, refusal, bug, second = await asyncio.gather(*answers, return_exceptions=True)
    assert (first, refusal.code, bug.code, second) == (1, "forbidden", "internal", 2)
    assert [event.version for event in await bare.events()] == [1, 2]


@pytest.mark.parametrize(
    ("service", "statement"),
    [
        ("quorum", "UPDATE journal.entries SET sealed = false"),
        ("quorum", "DELETE FROM journal.entries"),
        ("quorum", "TRUNCATE journal.entries"),
        ("quorum", "DELETE FROM journal.attachments"),
        ("quorum", "UPDATE roster.members SET name = ''"),
        ("ledger", "UPDATE journal.entries SET sealed = false"),
        ("ledger", "DELETE FROM journal.entries"),
        ("ledger", "UPDATE journal.attachments SET salt = ''"),
        ("roster", "UPDATE journal.entries SET sealed = false"),
        ("roster", "DELETE FROM journal.entries"),
        ("roster", "SELECT * FROM journal.attachments"),
        ("roster", "SELECT * FROM quorum.proposals"),
    ],
)
async def test_a_services_role_cannot_rewrite_history_or_touch_anothers_tables(home, service, statement):
    db = await asyncpg.connect(home.endpoints().postgres, **login(home, service))
    with pytest.raises(asyncpg.InsufficientPrivilegeError):
        await db.execute(statement)
    await db.close()


async def test_a_schema_from_a_later_release_is_refused(bare, servers):
    await migrate(bare.endpoints.postgres, servers.root.database_passwords())
    await bare.sql("INSERT INTO public.migrations VALUES (9999)")

    with refused("bad_settings", "newer"):
        await bare.start_services("quorum")
    with refused("bad_settings", "newer"):
        await migrate(bare.endpoints.postgres, {})


async def test_a_command_is_never_answered_from_a_read_that_began_before_it_came(bare):
    class SlowStore(CounterStore):
        def to_load(self, wants, directory):
            return [("(SELECT n FROM public.counter, pg_advisory_xact_lock_shared(7))", ())]

    def look(state):
        return state["n"]

    slow, other = await open_journal(bare, SlowStore()), await open_journal(bare)
    gate = await asyncpg.connect(bare.endpoints.postgres)
    await gate.execute("SELECT pg_advisory_lock(7)")
    early = slow.submit(None, look)
    await eventually(lambda: bare.sql("SELECT FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"))

    assert await other.submit(None, count) == 1
    late = slow.submit(None, look)
    await gate.close()

    assert (await early, await late) == (0, 1)


async def test_a_batch_that_took_too_long_can_be_retried_and_shows_postgres_no_entry(bare, monkeypatch):
    class StaleStore(CounterStore):
        def state(self, batch, loaded):
            batch.now -= timedelta(seconds=6)
            return super().state(batch, loaded)

    complaints = []
    execute = asyncpg.Connection._execute

    async def overhear(*args, **kwargs):
        try:
            return await execute(*args, **kwargs)
        except asyncpg.PostgresError as error:
            complaints.append(str(error))
            raise

    await (await open_journal(bare)).submit(None, count)
    monkeypatch.setattr(asyncpg.Connection, "_execute", overhear)

    with refused("busy"):
        await (await open_journal(bare, StaleStore())).submit(None, count)

    # Postgres writes these to its own log, where the kind and topic of a sealed entry must not stand.
    assert complaints
    assert "policy" not in str(complaints)
    assert len(await bare.events()) == 1
