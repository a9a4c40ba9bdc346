"""Verify passes an honest outage at any moment, and no authority that the ledger's own operator has made up."""

import json

import msgspec

from tests.support import outage
from tests.support.deployment import refused
from tests.support.ledgers import changed, event, export, recount, sign_anew, verify, with_entry


def instead(line, **fields):
    return with_entry(line, json.loads(line["entry"]) | {"event": fields})


async def test_a_round_that_is_open_in_an_outage_stays_sealed_and_verifies(deployment, triad):
    admin = deployment.admin
    await admin.apply_policy(outage.council() + '[[rules]]\naction = "edit"\nclass = "routine"\nhumans = 1')
    await triad.degrade()
    waiting = await triad.proposer.propose("edit")

    assert (waiting.state, (await admin.decision(waiting.id)).votes) == ("pending", [])
    assert (await recount(deployment)).sealed == 2  # The vote and the self-review.
    [key] = await admin.ledger_keys()
    assert verify(json.loads(msgspec.json.encode(await admin.receipt(waiting.id))), key).decision["votes"] == []
    await admin.vote(waiting.id, "approve")
    await triad.until(waiting.id, state="provisional")
    await recount(deployment)


async def test_a_validly_signed_ledger_fails_if_it_goes_beyond_the_limits(deployment, triad):
    me, admin = triad.proposer, deployment.admin
    await admin.apply_policy(outage.council(decisions=1) + '[triggers]\noff = ["quorum"]\n' + outage.CLASSES)
    await triad.degrade()
    done = await triad.act("routine", {})
    over, critical, forced = [await me.propose(action, {"n": 1}) for action in ("routine", "db.drop", "db.wipe")]
    await admin.break_glass(forced.id, "it cannot wait")
    for each in (over, critical):
        await me.withdraw(each.id)
    await triad.restore()
    await triad.until(done.id, round=2)
    for member in triad.others:
        await member.ballot(done.id)
    await triad.others[0].ratify(done.id)
    [key], (_, *lines) = await admin.ledger_keys(), await export(admin)

    def up_to(kind, decision):
        """The lines before an entry, and that entry."""
        seq = next(
            n for n, line in enumerate(lines) if (event(line)["kind"], event(line).get("id")) == (kind, decision.id)
        )
        return lines[:seq], lines[seq]

    def fails(cause, before, *forged):
        with refused("unverified", cause):
            verify(sign_anew(deployment.home, [*before, *forged]), key)

    assert verify(sign_anew(deployment.home, lines), key).verdicts["provisional"] == 1
    before, grant = up_to("provisional_granted", done)
    unreviewed = [line for line in before if event(line)["kind"] != "self_reviewed"]
    # A filler keeps the number of the proposal's entry, which its votes sign.
    filler = {"kind": "alert_raised", "alert": "activation", "council": "ops", "text": ""}
    in_standard_mode = [
        instead(each, **filler) if event(each)["kind"] == "mode_changed" else each for each in unreviewed
    ]
    fails("do not yet decide", in_standard_mode, grant)
    fails("records provisional_granted", before, changed(grant, spent=0))
    fails("give self_reviewed", unreviewed)

    before, deferral = up_to("proposal_deferred", over)
    fails("has used its budget", before, instead(deferral, **event(grant) | {"id": over.id, "spent": 2}))
    fails("grant 2, not 1", before, instead(deferral, **event(grant) | {"id": over.id}))

    before, deferral = up_to("proposal_deferred", critical)
    fails("a critical action waits", before, instead(deferral, **event(grant) | {"id": critical.id, "spent": 0}))

    before, glass = up_to("glass_broken", forced)
    fails("signature", before, changed(glass, id=critical.id))
    fails("only an approver", before, changed(glass, by="ash"))

    before, conclusion = up_to("review_concluded", done)
    fails("has not run out", before[:-1], changed(conclusion, basis="silence", ratifiers=[], tally={}))
    fails("cannot follow", lines, instead(lines[-1], kind="undo_offered", id=done.id))
