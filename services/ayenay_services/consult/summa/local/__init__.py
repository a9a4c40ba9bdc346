"""Finds topics with three small models, which run in a child process so that they weigh on no service."""

import asyncio
import os
import sys
from asyncio.subprocess import PIPE, Process
from contextlib import suppress
from pathlib import Path

import msgspec

from ayenay.wire.errors import Code, Error, Failure
from ayenay.wire.summa import Panel
from ayenay_services.consult.summa.topics import Topic

IDLE_S = 300.0
_LONGEST_REPLY_BYTES = 64 << 20
_decode_reply = msgspec.json.Decoder(list[Topic] | Failure).decode


class LocalSynthesizer:
    """Reads the models from `folder`, or else from the cache, which it fills on first use. One panel at a time."""

    def __init__(self, folder: Path | None = None, *, idle_s: float = IDLE_S) -> None:
        self._command = [sys.executable, "-P", "-m", f"{__name__}.child", str(idle_s)]
        if folder is not None:
            self._command.append(os.fspath(folder.expanduser().absolute()))
        self._child: Process | None = None
        self._turn = asyncio.Lock()

    async def find(self, panel: Panel) -> list[Topic]:
        request = msgspec.json.encode(panel) + b"\n"
        async with self._turn:
            # A child can die or go idle just as it is asked, so a second one gets the same request.
            for _ in range(2):
                line, status = await self._ask(request)
                if status is None:
                    break
            else:
                raise Error(
                    Code.UNAVAILABLE,
                    f"The local synthesizer ended twice in a row, last with status {status}. "
                    "Check that the machine has 1 GB of memory free.",
                )
        reply = _decode_reply(line)
        if isinstance(reply, Failure):
            raise Error.of(reply.error)
        return reply

    async def warm(self) -> None:
        """Download and load the models now, so that the next `find` need not."""
        await self.find(Panel("", ()))

    async def close(self) -> None:
        await self._end_child()

    async def _ask(self, request: bytes) -> tuple[bytes, int | None]:
        """The reply, or the status with which the child ended instead."""
        if self._child is None:
            self._child = await asyncio.create_subprocess_exec(
                *self._command, stdin=PIPE, stdout=PIPE, limit=_LONGEST_REPLY_BYTES, start_new_session=True
            )
        child = self._child
        assert child.stdin is not None and child.stdout is not None
        try:
            with suppress(ConnectionError):
                if not child.stdin.is_closing():
                    child.stdin.write(request)
                    await child.stdin.drain()
            line = await child.stdout.readline()
        except BaseException:
            # Its late reply would be taken for the next panel's.
            await self._end_child()
            raise
        if line.endswith(b"\n"):
            return line, None
        status = await child.wait()
        if self._child is not child:
            raise Error(Code.UNAVAILABLE, "The local synthesizer was closed while it worked.")
        await self._end_child()
        return b"", status

    async def _end_child(self) -> None:
        child, self._child = self._child, None
        if child is not None:
            with suppress(ProcessLookupError):
                child.kill()
            await child.communicate(b"")
