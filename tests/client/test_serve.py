import asyncio
import threading
import weakref

import pytest
from msgspec.structs import replace

import ayenay
from ayenay import Ballot, Vote
from ayenay.client import serving
from ayenay.wire.quorum import ShowBallot
from tests.support.deployment import eventually, refused


async def approve(ballot):
    return Vote("approve", reason=f"{ballot.action} {ballot.args} {ballot.rationale}")


@pytest.fixture
async def pair(deployment, monkeypatch):
    """A council of one, and a proposer."""
    monkeypatch.setattr(serving, "REREAD_S", 0.1)
    return await deployment.member("ash", "default"), await deployment.member("bot")


async def test_a_judge_answers_ballots_from_before_and_after_it_started(deployment, pair):
    ash, bot = pair
    before = await bot.propose("early", {"n": 1}, rationale="why")

    deployment.serve(ash, vote=approve)

    assert (await bot.decision(before.id, wait=20)).votes[0].reason == "early {'n': 1} why"
    assert (await bot.propose("later", wait=20)).state == "approved"


@pytest.mark.parametrize("fault", [RuntimeError("the model is down"), "approve", True])
async def test_a_judge_that_fails_casts_no_vote_and_is_asked_again(deployment, pair, fault):
    ash, bot = pair
    states = []

    async def judge(ballot):
        states.append((await bot.decision(ballot.id)).state)
        if len(states) > 1:
            return Vote("reject")
        if isinstance(fault, Exception):
            raise fault
        return fault

    deployment.serve(ash, vote=judge)

    assert (await bot.propose("job", wait=20)).state == "rejected"
    assert states == ["pending", "pending"]


async def test_a_judge_that_passes_is_not_asked_again_and_the_ballot_stays_open(deployment, pair):
    ash, bot = pair
    seen, asked = [], asyncio.Event()

    async def judge(ballot):
        seen.append(ballot.id)
        asked.set()

    deployment.serve(ash, vote=judge)
    id = (await bot.propose("job")).id
    await asked.wait()
    decision = await bot.decision(id, wait=0.5)

    assert (decision.state, seen) == ("pending", [decision.id])


async def test_plain_judges_run_side_by_side_in_threads(deployment, pair):
    ash, bot = pair
    together = threading.Barrier(10, timeout=20)
    deployment.serve(ash, vote=lambda ballot: Vote("approve", str(together.wait())))

    decisions = await asyncio.gather(*(bot.propose("job", {"n": n}, wait=30) for n in range(10)))

    assert sorted(decision.votes[0].reason for decision in decisions) == list("0123456789")


async def test_serving_ends_when_the_member_is_revoked(deployment, pair):
    ash, _ = pair
    task = deployment.serve(ash, vote=approve)

    await deployment.admin.revoke("ash")

    with refused("revoked"):
        await asyncio.wait_for(task, 20)


async def test_a_ballot_whose_text_is_not_what_its_digest_names_is_not_shown(pair):
    ash, bot = pair
    paper = await ash.link.call(ShowBallot((await bot.propose("db.drop", {"env": "prod"})).id))

    with refused("malformed", "does not match"):
        Ballot.read(replace(paper, attachments=[replace(paper.attachments[0], text='{"env":"test"}')]))


@pytest.mark.parametrize("fields", [("yes",), ("approve", None, 1.5), ("approve", None, float("nan"))])
def test_a_vote_is_checked_where_it_is_made(fields):
    with refused("malformed"):
        Vote(*fields)


async def test_the_sync_twin_does_the_whole_job(deployment, pair):
    ash, _ = pair
    deployment.serve(ash, vote=approve)

    def job():
        with ayenay.connect(deployment.url, deployment.home.creds_file("bot")) as me:
            decision = me.propose("job", {"n": 1}, wait=20)
            me.claim(decision.id, {"n": 1})
            return me.outcome(decision.id, "succeeded").execution

    assert await asyncio.to_thread(job) == "succeeded"
    assert await eventually(lambda: ash.log(execution="succeeded"))


def test_the_sync_twin_has_every_method():
    def public(kind):
        return {name for name in dir(kind) if not name.startswith("_")}

    assert public(ayenay.Client) - public(ayenay.BlockingClient) == {"open"}


async def test_a_wait_that_has_ended_leaves_nothing_on_the_connection(pair):
    ash, _ = pair

    def receiver(*_):
        pass

    async with serving.listening(ash.link, "ayenay.v1.to.ash.news", receiver):
        kept = weakref.ref(receiver)
    del receiver

    assert kept() is None
