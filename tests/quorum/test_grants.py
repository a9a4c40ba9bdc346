"""An approval covers one action with its exact arguments, once."""

import asyncio

import pytest
from msgspec import Raw

from ayenay import Error
from ayenay.wire.entries import GrantClaimed, LeaseRenewed
from ayenay.wire.quorum import Claim
from tests.support.deployment import eventually, refused
from tests.support.journals import skip

ARGS = {"revision": "a1"}


@pytest.fixture
async def bot(deployment):
    deployment.voters = await deployment.council()
    return await deployment.member("bot")


async def approved(deployment, bot):
    asked = await bot.propose("db.migrate", ARGS)
    for voter in deployment.voters[:2]:
        await voter.vote(asked.id, "approve")
    return asked.id


async def becomes(bot, id, **fields):
    async def probe():
        decision = await bot.decision(id)
        return all(getattr(decision, name) == value for name, value in fields.items())

    await eventually(probe)


async def test_twenty_racing_claims_over_two_replicas_have_one_winner(deployment, bot):
    await deployment.start_services("quorum")
    id = await approved(deployment, bot)
    racers = [await deployment.connect("bot") for _ in range(20)]

    results = await asyncio.gather(*(racer.claim(id, ARGS) for racer in racers), return_exceptions=True)

    codes = sorted(each.code if isinstance(each, Error) else "won" for each in results)
    assert codes == ["already_claimed"] * 19 + ["won"]
    assert len(await deployment.events(GrantClaimed)) == 1


@pytest.mark.parametrize("changed", [{"revision": "a2"}, {}, ARGS | {"force": True}, {"revision": ["a1"]}])
async def test_changed_arguments_are_refused_and_do_not_spend_the_grant(deployment, bot, changed):
    id = await approved(deployment, bot)

    with refused("args_changed"):
        await bot.claim(id, changed)
    assert (await bot.claim(id, ARGS)).execution == "claimed"


async def test_only_the_proposer_claims_and_only_after_the_verdict(deployment, bot):
    asked = await bot.propose("db.migrate", ARGS)
    with refused("undecided"):
        await bot.claim(asked.id, ARGS)
    await approved(deployment, bot)

    with refused("forbidden"):
        await deployment.admin.claim(asked.id, ARGS)
    with refused("wrong_state"):
        await bot.outcome(asked.id, "succeeded")


async def test_a_claim_and_an_outcome_can_be_retried_but_not_changed(deployment, bot):
    id = await approved(deployment, bot)
    claim = Claim(id, Raw(b'{"revision":"a1"}'), "the same key")

    assert await bot.link.call(claim) == await bot.link.call(claim)
    assert await bot.outcome(id, "failed", detail="disk full") == await bot.outcome(id, "failed")

    with refused("conflict"):
        await bot.outcome(id, "succeeded")
    with refused("already_claimed"):
        await bot.link.call(claim)
    assert (await bot.decision(id)).outcome_detail == "disk full"


async def test_a_grant_expires(deployment, bot):
    await deployment.admin.apply_policy('[[rules]]\naction = "*"\ngrant = "300ms"')
    id = await approved(deployment, bot)

    await becomes(bot, id, state="expired")
    with refused("expired", "not claimed in time"):
        await bot.claim(id, ARGS)


async def test_a_lease_is_renewed_and_a_silent_executor_leaves_unknown(deployment, bot):
    id = await approved(deployment, bot)
    executor = await deployment.connect("bot")
    await skip(deployment, minutes=2)
    await executor.claim(id, ARGS, lease=1)
    await eventually(lambda: deployment.events(LeaseRenewed))
    with refused("forbidden"):
        await deployment.admin.outcome(id, "failed")

    await executor.close()
    await skip(deployment, seconds=1)

    await becomes(bot, id, execution="unknown")
    assert (await bot.propose("db.migrate", ARGS)).id == id
    with refused("already_claimed"):
        await bot.claim(id, ARGS)
    with refused("forbidden"):
        await deployment.voters[0].outcome(id, "succeeded")
    assert (await deployment.admin.outcome(id, "succeeded")).execution == "succeeded"


async def test_revoking_a_needed_approver_stops_the_grant_and_asking_again_starts_anew(deployment, bot):
    id = await approved(deployment, bot)
    await deployment.admin.revoke("cedar")
    assert (await bot.decision(id)).claimable

    await deployment.admin.revoke("ash")

    with refused("approver_revoked", "ash"):
        await bot.claim(id, ARGS)
    assert (await bot.propose("db.migrate", ARGS)).state == "pending"
    assert (await bot.decision(id)).state == "expired"


async def test_a_claim_is_refused_if_todays_policy_demands_something_else(deployment, bot):
    id = await approved(deployment, bot)
    await deployment.admin.apply_policy('[[rules]]\naction = "db.*"\nhumans = 1')

    with refused("policy_changed"):
        await bot.claim(id, ARGS)
    assert (await bot.decision(id)).obstacle.code == "policy_changed"

    await deployment.admin.apply_policy('[[rules]]\naction = "docs.*"\nhumans = 1')
    assert (await bot.claim(id, ARGS)).execution == "claimed"
