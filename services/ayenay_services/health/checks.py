"""A member's extra checks, from the service's own settings: a URL that answers, or a command that exits 0."""

import asyncio
import os
import signal
import subprocess
import urllib.request
from contextlib import suppress
from http.client import HTTPException

from ayenay_services.platform.settings import Check


async def any_passes(checks: tuple[Check, ...], timeout_s: float) -> bool:
    return any(await asyncio.gather(*(_passes(check, timeout_s) for check in checks)))


async def _passes(check: Check, timeout_s: float) -> bool:
    try:
        async with asyncio.timeout(timeout_s):
            return await (asyncio.to_thread(_fetch, check.url, timeout_s) if check.url else _run(check.command))
    except (OSError, HTTPException):
        return False


def _fetch(url: str, timeout_s: float) -> bool:
    """urlopen raises for an error status."""
    with urllib.request.urlopen(url, timeout=timeout_s):
        return True


async def _run(command: tuple[str, ...]) -> bool:
    quiet = subprocess.DEVNULL
    child = await asyncio.create_subprocess_exec(
        *command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True
    )
    try:
        return await child.wait() == 0
    finally:
        if child.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            await child.wait()
