"""The client's calls on the ledger."""

import asyncio
from bisect import bisect_left
from collections.abc import AsyncGenerator, Callable, Iterable
from typing import TYPE_CHECKING, Any

import msgspec

from ayenay.client.broker import Headers
from ayenay.client.link import Link
from ayenay.client.serving import REREAD_S, listening, set_within
from ayenay.core.checkpoints import Checkpoint
from ayenay.core.names import WHOLE_ID
from ayenay.wire import ledger, subjects
from ayenay.wire.consult import ShowConsultation
from ayenay.wire.errors import Code, Error
from ayenay.wire.intent import ShowIntent
from ayenay.wire.ledger import FeedEvent, Head, Inclusion, Receipt
from ayenay.wire.quorum import ShowDecision
from ayenay.wire.request import Request
from ayenay.wire.tone import ShowMessage

if TYPE_CHECKING:
    from _typeshed import SupportsWrite

_PUSHES_IN_HAND = 4096
_EXPORT_PATIENCE_S = 60

_decode_event = msgspec.json.Decoder(FeedEvent).decode
# Those that are erased as one part, by its name.
_RECORDS: dict[str, Callable[[str], Request[Any]]] = {
    "message": ShowMessage,
    "consultation": ShowConsultation,
    "intent": ShowIntent,
}


class Auditing:
    link: Link

    async def ledger_keys(self) -> list[str]:
        """The ledger's verifier keys. The last is the one in use."""
        return await self.link.call(ledger.ShowKeys())

    async def checkpoint(self, *, since: int | None = None) -> Head:
        """The latest checkpoint, with the proof that it extends the tree of `since` entries."""
        return await self.link.call(ledger.ShowHead(since))

    async def prove(self, seq: int) -> Inclusion:
        return await self.link.call(ledger.ProveEntry(seq))

    async def receipt(self, id: str, *, since: int | None = None) -> Receipt:
        return await self.link.call(ledger.MakeReceipt(await self._whole_id(id), since))

    async def export(self, file: "SupportsWrite[bytes]", progress: Callable[[int, int], object] | None = None) -> int:
        """Write the ledger as JSON Lines, with all that is committed by now. Gives the number of entries."""
        manifest = await self.link.call(ledger.BeginExport())
        size, sealed, done = Checkpoint.unchecked(manifest.head.checkpoint).size, manifest.sealed, 0
        file.write(msgspec.json.encode(manifest) + b"\n")
        while done < size:
            ahead = sealed[bisect_left(sealed, done) : bisect_left(sealed, done + ledger.PAGE_ENTRIES)]
            lines = await self.link.call(ledger.ReadLines(done, size, tuple(ahead)), _EXPORT_PATIENCE_S)
            if not lines:
                raise Error(Code.ROLLBACK, f"entry {done} is gone from the ledger, though its checkpoint covers it")
            file.write(b"\n".join([*lines, b""]))
            done += len(lines)
            if progress:
                progress(done, size)
        return size

    async def erase(self, id: str, parts: Iterable[str]) -> list[str]:
        """Remove free text for good: "args", "rationale", "undo", "facts", "reason:NAME", "outcome" or "all".

        A message, consultation or intent has one part, of that name.
        """
        names = [parts] if isinstance(parts, str) else list(parts)
        show = _RECORDS.get(" ".join(names))
        whole = (await self.link.call(show(id))).id if show else await self._whole_id(id)
        return await self.link.call(ledger.Erase(whole, names))

    async def rotate_ledger_key(self) -> str:
        return await self.link.call(ledger.RotateLogKey())

    async def events(self, start: int | None = None, *, follow: bool = True) -> AsyncGenerator[FeedEvent]:
        """Every entry from number `start` on, or from now, with no gap or repeat, through any outage.

        To resume later, pass the last `seq` that you handled, plus one.
        """
        pushed: dict[int, FeedEvent] = {}
        wake = asyncio.Event()

        def receive(_subject: str, _reply: str, data: bytes, _headers: Headers) -> None:
            event = _decode_event(data)
            if len(pushed) < _PUSHES_IN_HAND and event.seq >= (start or 0):
                pushed[event.seq] = event
            wake.set()

        async with listening(self.link, subjects.EVENTS, receive):
            while True:
                try:
                    page = await self.link.call(ledger.ReadFeed(start))
                except Error as error:
                    if error.passing and follow:
                        continue
                    raise
                start = page.size if start is None else start
                for raw in page.events:
                    yield _decode_event(raw)
                    start += 1
                if start >= page.size and not follow:
                    return
                # Pushes are taken for as long as they follow on. A gap or a silence sends us back to the ledger.
                while start >= page.size:
                    for seq in [seq for seq in pushed if seq < start]:
                        del pushed[seq]
                    while start in pushed:
                        yield pushed.pop(start)
                        start += 1
                    wake.clear()
                    if pushed or not await set_within(wake, REREAD_S):
                        pushed.clear()
                        break

    async def _whole_id(self, id: str) -> str:
        return id if WHOLE_ID.fullmatch(id) else (await self.link.call(ShowDecision(id))).id
