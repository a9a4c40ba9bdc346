"""Whole local stacks and command lines, as the real processes that a user starts."""

import asyncio
import os
import signal
from contextlib import asynccontextmanager, suppress

import psutil

from ayenay_services.local import stack
from ayenay_services.local.processes import Processes
from tests.support.deployment import cli, eventually


def heed_ctrl_c():
    """For `preexec_fn`. A shell has its background jobs ignore SIGINT, and the tests may be one."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


async def up(home, *words, **options):
    started = await cli(home, "up", "--detach", "--json", *words, **options)
    assert started.code == 0, started
    return started.json


@asynccontextmanager
async def stopped_afterwards(home):
    try:
        yield home
    finally:
        await asyncio.to_thread(stack.stop, home)


def pids(home):
    return {name: mark.pid for name, mark in Processes(home).marks().items() if mark.alive()}


def survivors(home):
    """Whatever runs with this home in its environment or its working folder, written down or not."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            ours = process.environ().get("AYENAY_HOME") == str(home.path) or process.cwd().startswith(str(home.path))
            if ours and process.pid != os.getpid() and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


async def kill(home, *names):
    """SIGKILL, and wait until they are dead."""
    marks = [Processes(home).marks()[name] for name in names]
    for mark in marks:
        os.kill(mark.pid, signal.SIGKILL)

    async def dead():
        return not any(mark.alive() for mark in marks)

    await eventually(dead)
