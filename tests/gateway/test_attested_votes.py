"""The gateway signs the votes that members give it, and everything that shows a vote says so."""

import json

import msgspec
import pytest

from ayenay import Code, Credentials, Vote
from ayenay.wire.entries import GatewayKeySet
from ayenay_services.gateway.members import Members
from tests.support.deployment import refused
from tests.support.ledgers import changed, event, export, recount, sign_anew, verify, with_entry


@pytest.fixture
def on_behalf(gateway, link):
    return Members(link).client


async def test_attested_and_self_signed_votes_count_alike_and_are_told_apart(deployment, on_behalf):
    _, _, cedar = await deployment.council()
    id = (await (await on_behalf("ash")).propose("a.b")).id
    await (await on_behalf("birch")).vote(id, "reject", reason="not today")
    await (await on_behalf("cedar")).link.call((await cedar.ballot(id)).sign(Vote("approve"), cedar.link.credentials))

    expected, decision = {"ash": True, "birch": True, "cedar": False}, await cedar.decision(id)
    assert (decision.state, {vote.member: vote.attested for vote in decision.votes}) == ("approved", expected)
    assert (await deployment.cli("show", id)).out.count("attested by the gateway") == 2
    receipt = json.loads(msgspec.json.encode(await cedar.receipt(id)))
    report = verify(receipt, (await cedar.ledger_keys())[0])
    assert {vote["member"]: vote["attested"] for vote in receipt["decision"]["votes"]} == expected
    assert sum("attested by the gateway" in line for line in report.story) == 2
    assert (report.votes, report.attested, (await recount(deployment)).attested) == (3, 2, 2)


async def test_an_approver_breaks_the_glass_by_way_of_the_gateway(deployment, on_behalf):
    await deployment.council()
    id = (await (await deployment.member("bot")).propose("a.b")).id
    assert (await (await on_behalf(deployment.admin.name)).break_glass(id, "it cannot wait")).state == "provisional"
    assert (await recount(deployment)).attested == 1


async def test_an_attestation_holds_only_for_its_member_its_key_and_its_way(deployment, on_behalf, link):
    ash, _, _ = await deployment.council()
    ballot = await ash.ballot((await deployment.admin.propose("a.b")).id)
    vote = ballot.sign(Vote("approve"), link.credentials.attesting("ash"))
    with refused(Code.BAD_SIGNATURE, "by way of the gateway"):
        await ash.link.call(vote)
    with refused(Code.BAD_SIGNATURE, "does not match"):
        await (await on_behalf("birch")).link.call(vote)
    with refused(Code.BAD_SIGNATURE, "the gateway's current ballot key"):
        await (await on_behalf("ash")).link.call(ballot.sign(Vote("approve"), Credentials.generate().attesting("ash")))
    await (await on_behalf("ash")).link.call(vote)


async def test_the_same_reason_from_two_members_has_two_digests(deployment, link):
    ash, _, _ = await deployment.council()
    ballot = await ash.ballot((await deployment.admin.propose("a.b")).id)
    first, second = (ballot.sign(Vote("reject", "no"), link.credentials.attesting(name)) for name in ("ash", "birch"))
    assert first.reason.salt != second.reason.salt


async def test_a_recount_refuses_an_attestation_that_the_ledger_does_not_bear_out(deployment, on_behalf):
    await deployment.start_gateway()
    assert len(await deployment.events(GatewayKeySet)) == 1
    await deployment.council()
    id = (await deployment.admin.propose("a.b")).id
    for name in "ash", "birch":
        await (await on_behalf(name)).vote(id, "approve")
    lines, [key] = (await export(deployment.admin))[1:], await deployment.admin.ledger_keys()
    forgeries = [
        ("gateway_key_set", lambda line: changed(line, key="A" * 43 + "="), "the gateway's current ballot key"),
        ("vote_cast", lambda line: changed(line, member="cedar"), "signature does not match"),
        ("vote_cast", lambda line: changed(line, attested=False), "ash's current ballot key"),
        ("vote_cast", lambda line: with_entry(line, json.loads(line["entry"]) | {"via": None}), "by way of"),
    ]
    assert verify(sign_anew(deployment.home, lines), key).attested == 2
    for kind, forge, why in forgeries:
        with refused(Code.UNVERIFIED, why):
            verify(sign_anew(deployment.home, [forge(x) if event(x)["kind"] == kind else x for x in lines]), key)
