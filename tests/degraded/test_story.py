"""One outage, from the first missed probe to the last undo."""

import json

import msgspec

from ayenay import Vote
from ayenay.wire.entries import AlertRaised, ModeChanged
from tests.support import outage
from tests.support.ledgers import recount, verify

RULES = "".join(f'[[rules]]\naction = "{name}"\nclass = "{name}"\n' for name in ("routine", "consensus", "emergency"))


async def test_work_goes_on_within_limits_and_is_settled_afterwards(deployment):
    await deployment.admin.apply_policy(outage.council(window="3s", decisions=5) + RULES)
    triad = await outage.Triad(deployment).start()
    me, admin = triad.proposer, deployment.admin
    early = await me.propose("routine", {"n": "early"})
    assert early.state == "pending"

    assert (await triad.degrade()).missing == ["birch", "cedar"]

    await triad.until(early.id, state="provisional")
    critical = await me.propose("db.drop")
    good, bad, quiet = [await triad.act("routine", {"n": n}, undo=("routine", {"undo": n})) for n in range(3)]
    ignored = await triad.act("consensus", {})
    over_budget = await me.propose("routine", {"n": "one too many"})
    urgent = await triad.act("emergency", {})
    assert [each.state for each in (critical, good, ignored, over_budget, urgent)] == [
        "deferred",
        "provisional",
        "provisional",
        "deferred",
        "provisional",
    ]
    assert (await admin.oversight()).budgets["ops"].left == {"ash": 0}
    assert [each.id for each in await admin.log(audit="blocked") if not each.automatic] == [over_budget.id, critical.id]

    votes = {good.id: Vote("approve"), bad.id: Vote("reject", "wrong page"), critical.id: Vote("approve")}
    await triad.restore(lambda ballot: votes.get(ballot.id))

    ratified = await triad.until(good.id, ratification="ratified", ratification_basis="votes")
    assert set(ratified.ratifiers) <= {"birch", "cedar"} and ratified.ratifiers
    await triad.until(bad.id, ratification="rejected", undo_state="done")
    assert [(task.action, task.args) for task in triad.undone] == [("routine", {"undo": 1})]
    await triad.until(quiet.id, ratification="ratified", ratification_basis="silence")
    await triad.until(ignored.id, ratification="overdue")
    await triad.until(critical.id, state="approved", basis="votes")
    await triad.until(early.id, state="pending", round=2)
    assert (await admin.ratify(ignored.id)).ratification == "ratified"

    changes = await deployment.events(ModeChanged)
    assert len({(change.mode, change.since) for change in changes}) == 2
    alerts = {each.alert: each.text for each in await deployment.events(AlertRaised)}
    assert "birch does not answer" in alerts["activation"]
    assert f"Back: birch, cedar. Emergencies taken: emergency ({urgent.id[:8]})." in alerts["restoration"]
    assert "await ratification: 5, within 3s" in alerts["restoration"]
    assert (await recount(deployment)).verdicts["provisional"] == 6
    [key] = await admin.ledger_keys()
    for each in (early, critical, good, bad, quiet, ignored, over_budget, urgent):
        assert verify(json.loads(msgspec.json.encode(await admin.receipt(each.id))), key).decision["id"] == each.id
    status = (await deployment.cli("status")).out
    assert "ops  standard" in status and "overdue" in status and "Council ops is restored" in status
