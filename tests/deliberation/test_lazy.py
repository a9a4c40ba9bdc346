import pytest

from ayenay import CannotJudge, Vote
from ayenay.core.policy.document import parse_policy
from ayenay.wire.quorum import Propose
from tests.support import outage
from tests.support.deployment import eventually, refused

LAZY = 'procedure = "lazy"\nclass = "routine"\nwindow = "100ms"'
QUICK = '[councils.default.health]\nprobe_every = "100ms"'


async def test_silence_approves_only_once_every_ballot_is_delivered_and_quorum_is_up(chamber):
    *served, fir = await chamber.convene(LAZY, QUICK)
    tasks = [chamber.deployment.serve(member, vote=lambda _: None) for member in served]
    asked = await chamber.bot.propose("job")
    await served[0].vote(asked.id, "abstain")

    assert (await chamber.bot.decision(asked.id, wait=1.5)).state == "pending"
    for task in tasks:
        task.cancel()
    await outage.Triad(chamber.deployment, "default").settles(lambda health: len(health.unreachable) == 5)
    assert [ballot.purpose for ballot in await fir.inbox()] == ["lazy"]
    assert (await chamber.bot.decision(asked.id, wait=1.5)).state == "pending"

    for member in served:
        chamber.deployment.serve(member, vote=lambda _: None)
    decision = await chamber.until(asked.id, state="approved")
    assert (decision.basis, decision.claimable) == ("silence", True)


@pytest.mark.parametrize("answer", [Vote("request_changes", "not so"), CannotJudge("wrong key")])
async def test_an_objection_or_a_failure_to_judge_makes_it_an_active_vote(chamber, answer):
    ash, *others = await chamber.convene(LAZY.replace("100ms", "1m") + "\nescalate = true", QUICK)

    def judge(ballot):
        if isinstance(answer, Exception):
            raise answer
        return answer if ballot.purpose == "lazy" else None

    for member in others:
        chamber.deployment.serve(member, vote=lambda _: None)
    chamber.deployment.serve(ash, vote=judge)

    asked = await chamber.until((await chamber.bot.propose("job")).id, round=2)
    await chamber.skip(minutes=1)

    assert "ash" in asked.why
    assert (await chamber.bot.decision(asked.id, wait=1)).state == "pending"
    assert [ballot.purpose for ballot in await eventually(others[0].inbox)] == ["vote"]
    assert (await chamber.round(asked.id, "-aaa-")).basis == "votes"


async def test_the_window_runs_though_the_proposer_crashed_before_signing_its_own_vote(chamber):
    ash, *others = await chamber.convene(LAZY, QUICK)
    for member in others:
        chamber.deployment.serve(member, vote=lambda _: None)

    asked = await ash.link.call(Propose("job"))

    decision = await chamber.until(asked.id, state="approved")
    assert (decision.basis, decision.votes) == ("silence", [])


async def test_enough_approvals_need_not_wait_for_the_window(chamber):
    await chamber.convene('procedure = "lazy"\nclass = "consensus"')

    decision = await chamber.decide("aaa--")

    assert (decision.state, decision.basis, decision.rule.window_s) == ("approved", "votes", 86_400)


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ('procedure = "lazy"', "refused for a critical action"),
        (LAZY + "\nhumans = 1", "silence could not meet it"),
        ('window = "1h"', "an active vote has a deadline"),
        ("rounds = 6", "<= 5"),
        ('rounds = 2\ndeadline = "2h"', "at most 1h"),
        ("proof = true", "rounds of 2 or more"),
        ("rounds = 2\nmin_rounds = 3", "more than rounds"),
    ],
)
def test_a_rule_past_a_bound_is_refused(rule, cause):
    with refused("bad_policy", cause):
        parse_policy(f'[[rules]]\naction = "*"\n{rule}')
