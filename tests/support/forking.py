"""Commands in processes of their own, forked from one that has done their imports, which are most of their cost."""

import asyncio
import gc
import multiprocessing
import os
import runpy
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

_COMMANDS = """
consulting doctor history intents ledger login members messages outage outbox policy proposing running shadow status
summa tokens tone trust verifying voting
"""
_STREAMS = ("stdin", "stdout", "stderr")

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(
    ["ayenay.client.connecting", "rich.table", "rich.console"]
    + [f"ayenay_services.cli.{name}" for name in _COMMANDS.split()]
)


async def run_forked(words, environment, stdin):
    """The exit code, standard output and standard error of `ayenay WORDS`."""
    with TemporaryDirectory() as folder:
        given, out, err = files = [Path(folder, name) for name in _STREAMS]
        given.write_bytes(stdin)
        process = _context.Process(target=_become_the_command, args=(words, environment, files))
        # The first start waits for the imports, and the test's services must not.
        await asyncio.to_thread(process.start)
        try:
            await asyncio.to_thread(process.join)
        except asyncio.CancelledError:
            process.kill()
            raise
        return process.exitcode, out.read_bytes().decode(), err.read_bytes().decode()


def _become_the_command(words, environment, files):
    # A collection would touch, and so copy, every page that is shared with the parent.
    gc.freeze()
    for number, file in enumerate(files):
        with file.open("ab" if number else "rb") as opened:
            os.dup2(opened.fileno(), number)
    sys.stdin = os.fdopen(0, closefd=False)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv[1:] = words
    runpy.run_module("ayenay_services.cli", run_name="__main__")
