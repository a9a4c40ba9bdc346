"""Only the gateway speaks for members, and the ledger shows when it did."""

from ayenay import Code
from ayenay.wire import subjects
from ayenay.wire.entries import decode_entry
from ayenay.wire.quorum import Propose
from ayenay_services.gateway.members import Members
from tests.support.deployment import refused
from tests.support.ledgers import recount


async def test_a_request_by_way_of_the_gateway_is_the_members_and_is_recorded_so(deployment, link):
    await deployment.council()
    bot, members = await deployment.member("bot"), Members(link)

    assert (await (await members.client("bot")).propose("a.b")).proposer == "bot"
    await bot.propose("c.d")
    with refused(Code.UNKNOWN_MEMBER):
        await (await members.client("nobody")).propose("a.b")
    for sender, name in (bot.link, "ash"), (bot.link, "bot"), (link, "_trigger"):
        with refused(Code.UNAVAILABLE):
            await sender.call_at(subjects.via_gateway(name, Propose.verb), Propose("e.f"), 0.3)

    rows = await deployment.sql("SELECT body FROM journal.entries WHERE kind = 'proposal_opened' ORDER BY seq")
    assert [decode_entry(body).via for (body,) in rows] == ["gateway", None]
    await recount(deployment)
