"""Whichever index a filter starts from, the log gives what a plain search of all decisions would."""

from fnmatch import fnmatchcase
from itertools import combinations, product

from ayenay_services.platform.migrations import migrate

POLICY = """
default_council = "default"
[councils.default]
[councils.dns]
threshold = "1/1"

[[rules]]
action = "dns.*"
council = "dns"
"""
PASSES = {
    "state": lambda decision, state: decision.state == state,
    "execution": lambda decision, execution: decision.execution == execution,
    "action": lambda decision, glob: fnmatchcase(decision.action, glob),
    "proposer": lambda decision, name: decision.proposer == name,
    "council": lambda decision, name: decision.rule.council == name,
    "since": lambda decision, moment: decision.opened_at >= moment,
    "audit": lambda decision, result: decision.audit.result == result,
    "dissenter": lambda decision, glob: any(fnmatchcase(vote.member, glob) for vote in decision.dissent),
}


async def test_each_filter_and_each_pair_finds_the_newest_that_pass(deployment, monkeypatch):
    await deployment.admin.apply_policy(POLICY)
    ash, birch = [await deployment.member(name, "default", "dns") for name in ("ash", "birch")]
    bots = [await deployment.member(name) for name in ("bot", "elm")]
    votes = ("approve", "approve"), ("approve", "reject"), ("abstain", "reject")
    for number, (said, action, bot) in enumerate(product(votes, ("db.drop", "db.add", "dns.set"), bots)):
        asked = await bot.propose(action, {"n": number})
        for voter, vote in zip((ash, birch), said, strict=True):
            await voter.vote(asked.id, vote)
        if number < 3:
            await bot.claim(asked.id, asked.args, lease=600)
        if number == 1:
            await bot.outcome(asked.id, "succeeded")
    everything = await ash.log()
    filters = [
        *(("state", "rejected"), ("state", "approved"), ("execution", "claimed"), ("since", everything[8].opened_at)),
        *(("execution", "unclaimed"), ("audit", "proceeded")),
        *(("action", "db.*"), ("action", "none"), ("proposer", "elm"), ("proposer", "nobody"), ("council", "dns")),
        *(("dissenter", "*"), ("dissenter", "ash"), ("dissenter", "*h"), ("dissenter", "nobody")),
    ]
    monkeypatch.setattr("ayenay.core.limits.PAGE_ROWS", 3)

    assert len(everything) == 18
    for given in map(dict, (*combinations(filters, 1), *combinations(filters, 2))):
        passing = [each.id for each in everything if all(PASSES[name](each, value) for name, value in given.items())]
        assert [each.id for each in await ash.log(**given, limit=7)] == passing[:7], given


async def test_dissent_is_found_by_its_decisions_state_after_an_upgrade_and_after_a_change(deployment):
    voters, bot = await deployment.council(), await deployment.member("bot")
    asked = await bot.propose("db.drop")
    for voter, vote in zip(voters, ("reject", "approve", "approve"), strict=True):
        await voter.vote(asked.id, vote)

    async def found():
        return [len(await bot.log(dissenter="*", state=state)) for state in ("approved", "withdrawn")]

    await deployment.sql("ALTER TABLE quorum.dissent DROP state")
    await deployment.sql("DELETE FROM public.migrations WHERE number = 18")
    await migrate(deployment.endpoints.postgres, {})

    assert await found() == [1, 0]
    await bot.withdraw(asked.id)
    assert await found() == [0, 1]
