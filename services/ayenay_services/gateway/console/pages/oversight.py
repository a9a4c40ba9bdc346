"""Councils and freezes, ratifications, and held messages."""

import asyncio

from ayenay.core.durations import parse_duration
from ayenay.wire.errors import Code, Error
from ayenay.wire.words import Audit
from ayenay_services.gateway.console.visits import Context, Page, Visit, if_available


async def councils(visit: Visit) -> Context:
    """A freeze may be needed just when the health service is down."""
    me = visit.me
    policy, health, oversight = await asyncio.gather(me.policy(), if_available(me.health()), me.oversight())
    return {"policy": policy, "health": health or {}, "oversight": oversight}


async def freeze(visit: Visit) -> None:
    try:
        seconds = parse_duration(visit.field("for", str))
    except ValueError as error:
        raise Error(Code.MALFORMED, str(error)) from None
    if not seconds:
        raise Error(Code.MALFORMED, "a freeze must last longer than no time")
    await visit.me.freeze(visit.field("pattern", str).strip(), seconds, note=visit.text("note"))


async def lift(visit: Visit) -> None:
    await visit.me.freeze(visit.field("pattern", str), 0)


async def ratifications(visit: Visit) -> Context:
    oversight, recent = await asyncio.gather(visit.me.oversight(), visit.me.log(audit=Audit.DEGRADED_PROVISIONAL))
    waiting = {each.id for each in oversight.unsettled}
    return {"unsettled": oversight.unsettled, "settled": [each for each in recent if each.id not in waiting]}


async def held(visit: Visit) -> Context:
    return {"messages": await visit.me.held()}


async def release(visit: Visit) -> None:
    await visit.me.release(visit.field("message", str))


async def discard(visit: Visit) -> None:
    await visit.me.discard(visit.field("message", str))


PAGES = [
    Page("/councils", "councils", councils, {"freeze": freeze, "lift": lift}),
    Page("/ratifications", "ratifications", ratifications),
    Page("/held", "held", held, {"release": release, "discard": discard}),
]
