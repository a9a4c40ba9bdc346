"""A batch that skips its read comes to the same as one that makes it."""

import asyncio
import itertools
import time
from types import SimpleNamespace

import pytest

from ayenay.core import limits
from ayenay.wire.entries import ProposalOpened, VoteCast
from ayenay_services.platform import foresight, journal
from ayenay_services.quorum import memory
from ayenay_services.quorum.proposals import rules
from ayenay_services.quorum.store import QuorumStore
from tests.support.deployment import Deployment, eventually, refused
from tests.support.journals import open_journal


@pytest.fixture
async def scene(home, monkeypatch):
    """A quorum that guesses whenever it can, and has just made a whole decision with no read."""
    for name, seconds in (("_AFTER_COMPANY_S", -600), ("_AFTER_A_MISS_S", -600), ("_CLOCK_S", 600)):
        monkeypatch.setattr(foresight, name, seconds)
    monkeypatch.setattr(foresight, "_UNCHANGED", foresight._UNCHANGED.replace("250 ms", "3 s"))
    monkeypatch.setattr(journal, "_QUICK_READ_S", 600)
    scene, numbers = SimpleNamespace(reads=0, misses=0), itertools.count()

    def count(method, name):
        original = getattr(foresight.Foresight, method)

        def counted(*args):
            setattr(scene, name, getattr(scene, name) + 1)
            original(*args)

        monkeypatch.setattr(foresight.Foresight, method, counted)

    async def decided_unread():
        scene.reads = scene.misses = 0
        asked = await scene.bot.propose("warm", {"n": next(numbers)})
        for voter in scene.voters[:2]:
            await voter.vote(asked.id, "approve")
        return not scene.reads

    count("note_read", "reads")
    count("note_miss", "misses")
    async with Deployment(home) as scene.deployment:
        await scene.deployment.start_services("roster", "quorum")
        scene.voters, scene.bot = await scene.deployment.council(), await scene.deployment.member("bot")
        await eventually(decided_unread)
        yield scene


@pytest.fixture(params=[0, 1], ids=["remembered", "forgotten"])
def missed(request, monkeypatch):
    """How many wrong guesses it takes to find an earlier proposal."""
    if request.param:
        monkeypatch.setattr(memory, "_NAMES", 0)
    return request.param


@pytest.mark.parametrize("drift_s", [-4, 4])
async def test_a_clock_that_has_drifted_from_the_databases_dates_no_entry(scene, monkeypatch, drift_s):
    monkeypatch.setattr(foresight, "time", SimpleNamespace(monotonic=lambda: time.monotonic() + drift_s))
    [(before,)] = await scene.deployment.sql("SELECT now()")

    asked = await scene.bot.propose("db.drop")

    [(after,)] = await scene.deployment.sql("SELECT now()")
    assert (before <= asked.opened_at <= after, scene.misses) == (True, 1)


async def test_of_racing_claims_on_a_remembered_grant_one_wins(scene):
    asked = await scene.bot.propose("db.drop", {"n": 1})
    await asyncio.gather(*(voter.vote(asked.id, "approve") for voter in scene.voters))

    claims = await asyncio.gather(*(scene.bot.claim(asked.id, {"n": 1}) for _ in range(5)), return_exceptions=True)

    assert sorted(getattr(each, "code", "won") for each in claims) == [*["already_claimed"] * 4, "won"]
    assert await scene.deployment.sql("SELECT FROM quorum.undecided WHERE count <> 0") == []


@pytest.mark.parametrize("key", ["once", None])
async def test_a_proposal_that_was_taken_for_new_still_finds_the_earlier_one(scene, key, missed):
    first, again = [await scene.bot.propose("db.drop", key=key) for _ in range(2)]

    assert (again.id, scene.misses) == (first.id, missed)
    assert [each.action for each in await scene.deployment.events(ProposalOpened)].count("db.drop") == 1


async def test_an_objection_on_record_is_not_overlooked(scene, missed):
    first = await scene.bot.propose("db.drop")
    for voter in scene.voters[:2]:
        await voter.vote(first.id, "reject")

    assert ((await scene.bot.propose("db.drop")).objected_to, scene.misses) == ((first.id,), missed)


async def test_a_voter_that_fell_silent_with_no_entry_is_recorded(scene):
    await scene.deployment.sql(
        "INSERT INTO health.watches (council, fresh_until, quorum, silent, record)"
        " VALUES ('default', now(), true, '{cedar}', '')"
    )

    await scene.bot.propose("db.drop")

    assert ((await scene.deployment.events(ProposalOpened))[-1].silent, scene.misses) == (("cedar",), 1)


async def test_what_another_replica_wrote_is_not_overwritten(scene):
    ash, birch, _ = scene.voters
    asked = await scene.bot.propose("db.drop")
    await ash.vote(asked.id, "approve")

    def withdraw(docket):
        case = docket.case(asked.id)
        docket.record(case, rules.withdraw(case.proposal, docket.directory, "bot"))

    await (await open_journal(scene.deployment, QuorumStore())).submit(asked.id, withdraw)

    assert ((await birch.vote(asked.id, "approve")).state, scene.misses) == ("withdrawn", 1)


async def test_a_failover_that_lost_the_last_commit_leaves_no_gap(scene):
    ash, birch, _ = scene.voters
    asked = await scene.bot.propose("db.drop")
    [(record,)] = await scene.deployment.sql("SELECT record FROM quorum.proposals WHERE id = $1", asked.id)
    await ash.vote(asked.id, "approve")
    await scene.deployment.sql("DELETE FROM journal.entries WHERE seq > $1", asked.seq)
    await scene.deployment.sql("UPDATE quorum.proposals SET record = $2 WHERE id = $1", asked.id, record)

    assert (await birch.vote(asked.id, "approve")).state == "pending"

    assert [vote.member for vote in await scene.deployment.events(VoteCast) if vote.id == asked.id] == ["birch"]
    assert await scene.deployment.sql("SELECT FROM journal.entries HAVING max(seq) = count(*) - 1")


async def test_a_freeze_holds_for_the_very_next_proposal(scene):
    await scene.deployment.admin.freeze("db.*", 600)

    with refused("frozen"):
        await scene.bot.propose("db.drop")


async def test_nothing_is_written_into_the_schema_of_a_later_release(scene):
    before = await scene.deployment.events()
    await scene.deployment.sql("INSERT INTO public.migrations VALUES (9999)")

    with refused("unavailable", "newer"):
        await (await scene.deployment.connect("bot", timeout=3)).propose("db.drop")

    assert await scene.deployment.events() == before


async def test_the_limit_on_open_proposals_counts_those_that_were_never_read(scene, monkeypatch):
    monkeypatch.setattr(limits, "OPEN_PROPOSALS", 3)
    opened = await asyncio.gather(*(scene.bot.propose("job", {"n": n}) for n in range(2)))
    await scene.bot.propose("job", {"n": 2})

    # A refusal by itself would be checked by a read, so it has company that writes.
    refusal, _ = await asyncio.gather(
        scene.bot.propose("job", {"n": 3}), scene.bot.withdraw(opened[0].id), return_exceptions=True
    )

    assert refusal.code == "too_many_open"
    assert (await scene.bot.propose("job", {"n": 3})).state == "pending"
