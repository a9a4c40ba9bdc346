"""A history that holds every kind of entry."""

from datetime import UTC, datetime

from ayenay import Credentials, Vote
from ayenay.wire import entries
from ayenay_services.local.provision import add_log_key
from ayenay_services.quorum.store import QuorumStore
from tests.support import outage, pools
from tests.support.deployment import eventually
from tests.support.journals import open_journal, skip

POLICY = f"""
default_council = "default"
[councils.default]
{outage.council("triad", window="1m", decisions=1)}
[[rules]]
action = "quick"
procedure = "none"
grant = "100ms"

[[rules]]
action = "hard"
escalate = true

[[rules]]
action = "job"
procedure = "none"
performers = ["ash", "birch"]

[[rules]]
action = "talk"
rounds = 2

[[rules]]
action = "edit"
council = "triad"
class = "routine"

[[rules]]
action = "drop"
council = "triad"
"""
VERDICTS = {
    "approved": 4,
    "provisional": 2,
    "overturned on appeal": 1,
    "rejected on review, by votes": 1,
    "ratified on review, by human": 1,
}


async def play(deployment):
    """Gives the id of a decision that has dissent, a late vote, a lapsed lease, an outcome and an erasure."""
    admin = deployment.admin
    await admin.apply_policy(POLICY)
    ash, birch, cedar = await deployment.council()
    bot, _ = await deployment.member("bot"), await deployment.member("spare")
    await admin.update_member("spare", family="oak")
    await admin.rotate("spare", Credentials.generate().keys)
    await admin.revoke("spare")
    await bot.propose("quick")
    await _an_outage(deployment)
    await bot.withdraw((await bot.propose("second.thoughts")).id)

    args = {"table": "naïve", "n": 2**60}
    id = (await bot.propose("hard", args, rationale="why", undo=("back", {}), facts={"reversible": True})).id
    await ash.vote(id, "reject", reason="too risky", confidence=0.9)
    await birch.vote(id, "request_changes", reason="holds a name")
    await cedar.vote(id, "approve")
    await admin.vote(id, "approve", reason="needed")
    executor = await deployment.connect("bot")
    await executor.claim(id, args, lease=1)
    await eventually(lambda: deployment.events(entries.LeaseRenewed))
    await executor.close()
    await skip(deployment, seconds=1)
    await eventually(lambda: deployment.events(entries.LeaseLapsed))
    await bot.outcome(id, "succeeded", detail="done")
    await admin.judge(id, "good")
    await admin.erase(id, "reason:birch")
    await _a_deliberation(deployment, bot, ash, birch, cedar)
    await _some_messages(bot, admin)
    await _a_restore(deployment, bot)
    await _an_intent(deployment, bot, ash, birch)
    await _a_consultation(bot, admin, ash, birch)
    await deployment.start_gateway()
    await bot.revoke_token((await bot.create_token())[1].id)
    add_log_key(deployment.home.secrets)
    await admin.rotate_ledger_key()
    return id


async def _an_outage(deployment):
    triad = await outage.Triad(deployment, "triad", ("oak", "pine", "yew")).start()
    me, admin = triad.proposer, deployment.admin
    await triad.degrade()
    undone = await triad.act("edit", {"n": 1}, undo=("edit", {"n": 0}), facts={"reversible": True})
    unused = await me.propose("edit", {"n": 2})
    await admin.extend_budget("triad", decisions=1)
    await triad.until(unused.id, state="provisional")
    forced = await me.propose("drop")
    await admin.break_glass(forced.id, "it cannot wait")
    await me.claim(forced.id, {})
    await me.outcome(forced.id, "succeeded")
    await admin.freeze("nothing.*", 60, note="a drill")

    def judge(ballot):
        if ballot.id == forced.id:
            raise TimeoutError
        return Vote("reject") if ballot.id == undone.id else None

    await triad.restore(judge)
    await triad.until(undone.id, undo_state="done")
    await eventually(lambda: deployment.events(entries.JudgingFailed))
    await me.withdraw(unused.id)
    await admin.apply_policy(POLICY.replace("[councils.triad.health]", '[councils.triad.health]\naudit_every = "1ms"'))
    await eventually(lambda: deployment.events(entries.UnityAudited))
    await admin.apply_policy(POLICY)
    await skip(deployment, minutes=1)
    await triad.until(forced.id, ratification="overdue")
    await admin.ratify(forced.id)


async def _a_deliberation(deployment, bot, ash, birch, cedar):
    id = (await bot.propose("talk", {"n": 2}, amends=(await bot.propose("talk", {"n": 1})).id)).id
    for voter, vote in ((ash, "approve"), (birch, "reject"), (cedar, "abstain")):
        await voter.vote(id, vote, reason=f"so says {voter.name}", review_at=datetime.now(UTC))
    for voter in (ash, cedar):
        await voter.vote(id, "approve", replies=dict.fromkeys((await voter.ballot(id)).points, "noted"))
    for voter in (ash, birch):
        await voter.vote(id, "reject")
    await birch.appeal(id, "we would not approve it today")
    for voter in (ash, birch):
        await voter.vote(id, "reject")


async def _a_restore(deployment, bot):
    id = (await bot.propose("lost")).id
    journal = await open_journal(deployment, QuorumStore())
    await journal.submit(id, lambda docket: docket.record(docket.as_stored(id), entries.RestoreRecorded(id)))


async def _some_messages(bot, admin):
    await bot.send("team", "The backup has finished.")
    await admin.release((await bot.send("team", "It is in /var/backups/db.tar.gz")).id)
    discarded = await bot.discard((await bot.send("team", "Run `rm -rf /tmp/x` now.")).id)
    await admin.erase(discarded.id, "message")


async def _a_consultation(bot, admin, ash, birch):
    id = (await bot.consult("Is the index needed?", ["ash", "birch"], wait=0)).id
    await ash.answer(id, "The index is needed.")
    await birch.answer(id, None)
    await bot.consultation(id, wait=120)
    await bot.withdraw((await bot.propose("index", cites=id)).id)
    await admin.erase(id, "consultation")


async def _an_intent(deployment, bot, ash, birch):
    serving = deployment.serve(ash, perform=lambda _: "done"), deployment.serve(birch, verify=lambda _: False)
    await pools.listening(ash, birch)
    id = (await bot.intent("job")).id
    await deployment.admin.settle_intent(id, "reject")
    await bot.show_intent(id, wait=60)
    for task in serving:
        task.cancel()
