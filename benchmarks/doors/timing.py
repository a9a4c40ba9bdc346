"""Times one call through a door, and checks what came of it."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from typing import Any

import msgspec

from benchmarks.doors.trials import Trial


async def timed_ms(name: str, call: Callable[..., Awaitable[Any]], trial: Trial, blocks: bool = False) -> float:
    """A call that `blocks` is timed within a thread, since this loop serves the voters."""

    async def run() -> tuple[Any, float]:
        started = time.perf_counter()
        return await call(*trial.given), time.perf_counter() - started

    reply, taken_s = await (asyncio.to_thread(asyncio.run, run()) if blocks else run())
    text = (reply if isinstance(reply, bytes) else msgspec.json.encode(reply)).decode()
    if missing := [pattern for pattern in trial.says if not re.search(pattern, text)]:
        raise RuntimeError(f"{name}: the reply lacks {missing}: {text[:2000]}")
    if trial.on_record and not await trial.on_record():
        raise RuntimeError(f"{name}: it is not on record, and the reply was: {text[:2000]}")
    if trial.tidy:
        await trial.tidy()
    return taken_s * 1000
