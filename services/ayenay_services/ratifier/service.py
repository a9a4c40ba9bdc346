"""Runs the windows down, and asks quorum to end them and to offer undos. Quorum checks each step again."""

from functools import partial

from ayenay.wire.degraded import EndWindow, OfferUndo
from ayenay.wire.errors import Code, Error
from ayenay_services.platform.runtime import Runtime
from ayenay_services.ratifier import rules, store


async def wire_up(runtime: Runtime) -> None:
    runtime.poll(rules.TICK_S, partial(_tick, runtime))


async def _tick(runtime: Runtime) -> None:
    async with runtime.reads.connection() as db:
        if not await store.has_work(db):
            return
    runtime.activity.stir()
    can_vote = await _quorum_answers(runtime)
    async with runtime.reading() as (db, directory), db.transaction():
        unsettled, now = await store.lock_and_read(db)
        left_s = {
            each.id: rules.left_s(each, directory, now, can_vote)
            for each in unsettled
            if each.waits_for in ("council", "silence")
        }
        await store.save_windows(db, left_s, now)
    ended = [EndWindow(id) for id, seconds in left_s.items() if seconds <= 0]
    for request in [*ended, *map(OfferUndo, rules.next_undos(unsettled, directory, now))] if can_vote else ():
        try:
            await runtime.bus.link.call(request)
        except Error as error:
            # A vote, another replica or a new outage came first.
            if error.code != Code.WRONG_STATE:
                raise


async def _quorum_answers(runtime: Runtime) -> bool:
    try:
        await runtime.bus.link.ping("quorum", timeout_s=rules.TICK_S)
    except Error:
        return False
    return True
