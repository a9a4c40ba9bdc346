"""What the parts of `serve` share: rereading what the service holds for us, and calling the user's functions."""

import asyncio
import contextvars
import inspect
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import Executor
from contextlib import asynccontextmanager, suppress
from typing import Any, NoReturn, TypeVar

from ayenay.client.broker import Receiver, log
from ayenay.client.link import Link
from ayenay.wire import subjects
from ayenay.wire.errors import Code, Error

REREAD_S = 4.0
# A result is kept and sent again for this long, rather than worked out again.
DELIVERY_S = 300.0

Seen = TypeVar("Seen")


@asynccontextmanager
async def listening(link: Link, subject: str, receiver: Receiver, queue: str = "") -> AsyncIterator[None]:
    subscription = await link.nats.listen(subject, receiver, queue)
    try:
        yield
    finally:
        if not link.nats.is_closed:
            await subscription.unsubscribe()


async def keep_reading(
    link: Link,
    topic: str,
    pushed: Receiver,
    stale: asyncio.Event,
    reread: Callable[[], Awaitable[None]],
    sooner: Callable[[], bool] = lambda: False,
) -> NoReturn:
    """Reread now and then, on reconnecting, and when `stale` is set. It ends if the member is revoked."""
    link.on_reconnect.add(stale.set)
    try:
        async with listening(link, subjects.to(link.name, topic), pushed, queue="serve"):
            while True:
                stale.clear()
                try:
                    await reread()
                except Error as error:
                    if error.code in (Code.REVOKED, Code.UNKNOWN_MEMBER):
                        raise
                    log.warning("%s cannot read what waits for it, and will try again: %s", link.name, error)
                await set_within(stale, REREAD_S / 2 if sooner() else REREAD_S)
    finally:
        link.on_reconnect.discard(stale.set)


async def watch(
    link: Link, topic: str, id: str, look: Callable[[], Awaitable[Seen]], ready: Callable[[Seen], bool], wait_s: float
) -> Seen:
    """Look at a record whenever there is news of it, and now and then, until it is ready or the time is up."""
    give_up_at, moved = time.monotonic() + wait_s, asyncio.Event()

    def pushed(subject: str, *_: object) -> None:
        if subject.rpartition(".")[2].startswith(id):
            moved.set()

    async with listening(link, subjects.to(link.name, f"{topic}.*"), pushed):
        while not ready(seen := await look()) and (left_s := give_up_at - time.monotonic()) > 0:
            await set_within(moved, min(left_s, REREAD_S / 2))
            moved.clear()
    return seen


async def set_within(event: asyncio.Event, seconds: float) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()


def as_async(function: Callable[..., Any], threads: Executor | None = None) -> Callable[..., Awaitable[Any]]:
    """A plain function runs in a thread, so that it cannot hold up the connection."""
    if inspect.iscoroutinefunction(function):
        return function

    async def in_a_thread(*args: Any) -> Any:
        run = contextvars.copy_context().run
        result = await asyncio.get_running_loop().run_in_executor(threads, run, function, *args)
        return await result if inspect.isawaitable(result) else result

    return in_a_thread
