from decimal import Decimal

from ayenay.core import limits
from ayenay.wire.entries import ProposalOpened
from ayenay.wire.quorum import Propose
from tests.support.deployment import refused

NO_VOTE = '[[rules]]\naction = "docs.*"\nprocedure = "none"\n'


async def test_a_key_finds_the_same_decision_and_other_content_is_a_conflict(deployment):
    ash, birch, _ = await deployment.council()
    bot, other = await deployment.member("bot"), await deployment.member("other")
    first = await bot.propose("db.drop", {"a": 1, "b": 2}, key="INC-42", rationale="why")
    for voter in (ash, birch):
        await voter.vote(first.id, "reject")

    again = await bot.propose("db.drop", {"b": 2, "a": 1.0}, key="INC-42", rationale="why")

    assert (again.id, again.state) == (first.id, "rejected")
    with refused("conflict", "arguments"):
        await bot.propose("db.drop", {"a": True, "b": 2}, key="INC-42", rationale="why")
    with refused("conflict", "rationale"):
        await bot.propose("db.drop", {"a": 1, "b": 2}, key="INC-42")
    with refused("conflict", "action"):
        await bot.propose("db.keep", {"a": 1, "b": 2}, key="INC-42", rationale="why")
    assert (await other.propose("db.drop", key="INC-42")).id != first.id


async def test_with_no_key_an_identical_proposal_is_joined_only_while_it_is_live(deployment):
    await deployment.admin.apply_policy(NO_VOTE)
    bot = await deployment.member("bot")
    first = await bot.propose("docs.edit", {"page": 1})

    assert (await bot.propose("docs.edit", {"page": 2})).id != first.id
    assert (await bot.propose("docs.edit", {"page": 1})).id == first.id
    await bot.claim(first.id, {"page": 1})
    running = await bot.propose("docs.edit", {"page": 1})
    assert (running.id, running.claimable) == (first.id, False)
    await bot.outcome(first.id, "succeeded")
    assert (await bot.propose("docs.edit", {"page": 1})).id != first.id


async def test_with_no_key_a_retry_after_the_rejection_finds_it_and_a_new_request_does_not(deployment):
    ash, birch, _ = await deployment.council()
    bot, other, request = await deployment.member("bot"), await deployment.member("other"), Propose("db.drop")
    first = await bot.link.call(request)
    for voter in (ash, birch):
        await voter.vote(first.id, "reject")

    again = await bot.link.call(request)

    assert (again.id, again.state, len(await deployment.events(ProposalOpened))) == (first.id, "rejected", 1)
    assert (await other.link.call(request)).state == "pending"
    assert (await bot.propose("db.drop", key=request.nonce)).state == "pending"
    assert (await bot.propose("db.drop")).state == "pending"


async def test_no_vote_and_denial_are_recorded_as_resting_on_policy(deployment):
    await deployment.admin.apply_policy(NO_VOTE + '[[rules]]\naction = "db.*"\nprocedure = "deny"')

    allowed, denied = await deployment.admin.propose("docs.edit"), await deployment.admin.propose("db.drop")

    assert (allowed.state, allowed.basis, allowed.votes) == ("approved", "policy", [])
    assert (denied.state, denied.basis, denied.claimable) == ("rejected", "policy", False)


async def test_a_proposal_that_could_never_pass_is_refused_and_nothing_is_written(deployment):
    await deployment.admin.apply_policy(
        '[[rules]]\naction = "human"\nhumans = 1\n'
        '[[rules]]\naction = "families"\nfamilies = 2\n'
        '[[rules]]\naction = "veto"\nveto = ["nobody"]\n'
    )
    with refused("cannot_pass", "has no members"):
        await deployment.admin.propose("any")
    [ash] = await deployment.council(names=["ash"])
    with refused("cannot_pass", "other than the proposer"):
        await ash.propose("any")
    for action, cause in (("human", "1 human"), ("families", "2 model families"), ("veto", "nobody")):
        with refused("cannot_pass", cause):
            await deployment.admin.propose(action)

    assert await deployment.events(ProposalOpened) == []


async def test_arguments_keep_their_value_for_voters_readers_and_the_claim(deployment):
    ash, birch, _ = await deployment.council()
    args = {"é\x00": "naïve\x00\u202e", "big": 2**80 + 1, "long": Decimal("0.12345678901234567890123"), "f": 0.1}
    asked = await ash.propose("db.drop", args, undo=("db.restore", args), facts={"reversible": True})

    [ballot] = await birch.inbox()
    assert ballot.args == ballot.undo.args == asked.args == args
    await birch.vote(asked.id, "approve")
    with refused("args_changed"):
        await ash.claim(asked.id, args | {"big": 2**80})
    assert (await ash.claim(asked.id, args)).execution == "claimed"


async def test_the_proposer_or_an_admin_withdraws(deployment):
    ash, birch, cedar = await deployment.council()
    asked = await ash.propose("db.drop")

    with refused("forbidden"):
        await birch.withdraw(asked.id)
    assert (await ash.withdraw(asked.id)).state == "withdrawn"
    assert (await deployment.admin.withdraw(asked.id)).state == "withdrawn"

    assert await cedar.inbox() == []
    assert (await birch.vote(asked.id, "approve")).state == "withdrawn"
    with refused("withdrawn"):
        await ash.claim(asked.id, {})


async def test_a_member_has_only_so_many_open_proposals(deployment, monkeypatch):
    monkeypatch.setattr(limits, "OPEN_PROPOSALS", 2)
    ash, birch, _ = await deployment.council()
    first, _ = [await ash.propose("db.drop", {"n": n}) for n in range(2)]

    with refused("too_many_open", "limit of 2"):
        await ash.propose("db.drop", {"n": 2})
    await birch.propose("db.drop")
    await ash.withdraw(first.id)
    assert (await ash.propose("db.drop", {"n": 2})).state == "pending"


async def test_the_inbox_and_the_log_come_whole_over_several_pages(deployment, monkeypatch):
    monkeypatch.setattr(limits, "PAGE_ROWS", 3)
    ash, birch, _ = await deployment.council()
    ids = [(await ash.propose("db.drop" if n % 2 else "db_drop", {"n": n})).id for n in range(10)]

    assert [ballot.id for ballot in await birch.inbox()] == ids
    assert [decision.id for decision in await birch.log(limit=8)] == ids[:1:-1]
    assert [decision.id for decision in await birch.log(action="db_*")] == ids[-2::-2]
