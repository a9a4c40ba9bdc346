import asyncio
from collections import Counter

from ayenay import Vote
from ayenay.wire.entries import ProposalOpened, VerdictReached, VoteCast


async def test_two_replicas_never_disagree(deployment):
    await deployment.start_services("quorum")
    await deployment.admin.apply_policy('[councils.default]\nthreshold = "3/5"')
    for bit, voter in enumerate(await deployment.council(names=["v0", "v1", "v2", "v3", "v4"])):

        async def judge(ballot, bit=bit):
            return Vote("approve" if ballot.args["n"] >> bit & 1 else "reject")

        deployment.serve(voter, vote=judge)
    bot = await deployment.member("bot")

    # Each is sent twice at once, so that the two replicas race to open it.
    asked = [bot.propose("job", {"n": n // 2}, key=f"job-{n // 2}", wait=60) for n in range(256)]
    decisions = await asyncio.gather(*asked)

    for n, (one, twin) in enumerate(zip(decisions[::2], decisions[1::2], strict=True)):
        expected = "approved" if (n % 32).bit_count() >= 3 else "rejected"
        assert (twin.id, twin.state, one.state) == (one.id, expected, expected)
    once_each = Counter(decision.id for decision in decisions[::2])
    assert Counter(event.id for event in await deployment.events(ProposalOpened)) == once_each
    assert Counter(event.id for event in await deployment.events(VerdictReached)) == once_each
    assert max(Counter((vote.id, vote.member) for vote in await deployment.events(VoteCast)).values()) == 1
    [(count, last)] = await deployment.sql("SELECT count(*), max(seq) FROM journal.entries")
    assert last == count - 1
    assert await deployment.sql("SELECT FROM quorum.undecided WHERE count <> 0") == []
