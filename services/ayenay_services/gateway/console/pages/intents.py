"""Intents, and a person's last word on one."""

from ayenay.wire.intent import ListIntents, Settle
from ayenay.wire.words import Seq
from ayenay_services.gateway.console.visits import Context, Page, Visit


async def listing(visit: Visit) -> Context:
    return {"page": await visit.me.link.call(ListIntents(visit.field("before", Seq | None)))}


async def read(visit: Visit) -> Context:
    return {"seen": await visit.me.show_intent(visit.id)}


async def settle(visit: Visit) -> None:
    """`ruling` is `reject`, `retry`, or the number of the result to accept."""
    ruling, shown = visit.field("ruling", str), visit.field("proposal", str | None)
    if ruling in ("reject", "retry"):
        await visit.me.link.call(Settle(visit.id, ruling, None, shown))
    else:
        await visit.me.link.call(Settle(visit.id, "approve", visit.field("ruling", Seq), shown))


PAGES = [Page("/intents", "intents", listing), Page("/intents/{id:str}", "intent", read, {"settle": settle})]
