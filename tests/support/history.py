"""A history that holds every kind of entry."""

from ayenay import Credentials
from ayenay.wire import entries
from ayenay_services.local.provision import add_log_key
from tests.support.deployment import eventually

POLICY = """
[[rules]]
action = "quick"
procedure = "none"
grant = "100ms"

[[rules]]
action = "hard"
escalate = true
"""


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
    await eventually(lambda: deployment.events(entries.LeaseLapsed))
    await bot.outcome(id, "succeeded", detail="done")
    await admin.erase(id, "reason:birch")
    add_log_key(deployment.home.secrets)
    await admin.rotate_ledger_key()
    return id
