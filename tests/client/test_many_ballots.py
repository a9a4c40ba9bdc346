"""A voter, and quorum's timer, while one proposer has far more open than the others."""

import asyncio

import asyncpg
import pytest

from ayenay import Vote
from ayenay.client import serving, voter
from ayenay.core import limits
from ayenay.wire.quorum import ReadInbox
from ayenay_services.quorum import queries
from tests.support.deployment import eventually

MANY = 30


@pytest.fixture
async def trio(deployment, monkeypatch):
    """A council of one, a proposer with many open, and another."""
    monkeypatch.setattr(limits, "PAGE_ROWS", 4)
    monkeypatch.setattr(voter, "_BACKLOG", 5)
    monkeypatch.setattr(serving, "REREAD_S", 600)
    ash, bot, birch = await deployment.member("ash", "default"), *[await deployment.member(n) for n in ("bot", "birch")]
    for number in range(MANY):
        await bot.propose("noise", {"number": number})
    return ash, bot, birch


async def until(condition):
    async def probe():
        return condition()

    await eventually(probe)


@pytest.mark.parametrize("pushed", [True, False])
async def test_the_judges_next_free_slot_goes_to_another_proposer(trio, pushed):
    ash, _, birch = trio
    judged, go_on = [], asyncio.Event()

    async def judge(ballot):
        judged.append(ballot.args["number"])
        await go_on.wait()
        return Vote("approve")

    if not pushed:
        await birch.propose("wanted", {"number": "wanted"})
    running = asyncio.create_task((serve := voter.Voter(ash.link, judge, 2)).run())
    await until(lambda: len(judged) == 2)
    await birch.propose("wanted", {"number": "wanted"})
    await until(lambda: len(serve._tasks) == 3)
    go_on.set()

    await until(lambda: len(judged) == MANY + 1)
    running.cancel()
    assert judged == [0, 1, "wanted", *range(2, MANY)]


async def test_ballots_that_the_judge_has_left_alone_are_not_all_read_again_to_find_a_new_one(trio, monkeypatch):
    ash, _, birch = trio
    judged, pages, call = [], [], ash.link.call

    async def judge(ballot):
        judged.append(ballot.proposer)

    async def counted(request, *rest):
        pages.append(request)
        return await call(request, *rest)

    serve = voter.Voter(ash.link, judge, 2)
    await serve._reread()
    await until(lambda: len(judged) == MANY and not serve._lines["bot"].sweep)
    await birch.propose("wanted")
    monkeypatch.setattr(ash.link, "call", counted)

    for _ in range(3):
        await serve._reread()

    await until(lambda: len(judged) > MANY)
    serve._lines["bot"].sweep.cancel()
    assert judged[MANY:] == ["birch"]
    assert sum("bot" not in page.without for page in pages) == 2


async def test_a_voter_forgets_a_crowd_of_ballots_once_they_are_closed(trio, monkeypatch):
    ash, bot, _ = trio
    monkeypatch.setattr(serving, "REREAD_S", 0.01)
    judged = []

    async def judge(ballot):
        judged.append(ballot.id)

    running = asyncio.create_task((serve := voter.Voter(ash.link, judge, 2)).run())
    await until(lambda: len(judged) == MANY)
    for id in judged[10:]:
        await bot.withdraw(id)

    await until(lambda: {id for id, _ in serve._lines["bot"].progress} == set(judged[:10]))
    running.cancel()
    assert len(judged) == MANY


async def test_an_inbox_can_be_read_for_one_proposer_or_without_some(trio):
    ash, _, birch = trio
    wanted = await birch.propose("wanted")

    for query in (ReadInbox(proposer="birch"), ReadInbox(without=("bot", "cedar"))):
        assert [paper.id for paper in (await ash.link.call(query)).ballots] == [wanted.id]


async def test_the_timer_takes_each_proposers_first_before_anyones_second(deployment, trio):
    *_, birch = trio
    wanted = await birch.propose("wanted")
    db = await asyncpg.connect(deployment.endpoints.postgres)
    # It is never committed, so the running timer sees none of it.
    await db.execute("BEGIN; UPDATE quorum.proposals SET due_at = opened_at")

    ids, _ = await queries.overdue(db, 3)

    await db.close()
    assert ids[1:2] == [wanted.id]
