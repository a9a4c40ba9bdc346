"""Replays in several processes. Each is given every member and policy, and its own share of the proposals."""

import gc
import multiprocessing
import signal
import threading
from collections import deque
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from typing import Self
from zlib import crc32

import msgspec

from ayenay.verify.findings import BadEntry
from ayenay.verify.replay import Replay, Totals
from ayenay.wire.words import Attachment

Dealt = tuple[int, bytes, tuple[Attachment, ...]]

_PARCEL_BYTES = 256 * 1024
_PARCELS_IN_FLIGHT = 8

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(list[Dealt]).decode


class _Shard(threading.local):
    """The replay of this thread or process. It stops at its first bad entry."""

    replay: Replay
    fault: BadEntry | None = None


_shard = _Shard()


def _shard_of(id: str, shards: int) -> int:
    return crc32(id.encode()) % shards


def _start(deployment: str, number: int, shards: int) -> None:
    if threading.current_thread() is threading.main_thread():
        # A process of its own. Ctrl-C is for the parent, which then stops it, and a replay makes no cycles.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        gc.disable()
    _shard.replay = Replay(deployment, lambda id: _shard_of(id, shards) == number)


def _take(parcel: bytes) -> BadEntry | None:
    feed = _shard.replay.feed
    try:
        for seq, body, attachments in () if _shard.fault else _decode(parcel):
            feed(seq, body, attachments)
    except BadEntry as fault:
        _shard.fault = fault
    return _shard.fault


def _finish(complete: bool) -> Totals | BadEntry:
    try:
        return _shard.fault or (_shard.replay.finish() if complete else _shard.replay.totals)
    except BadEntry as fault:
        return fault


class _Lane:
    """The way to one shard: in a process of its own, or else in a thread of this one."""

    def __init__(self, deployment: str, number: int, shards: int) -> None:
        self.parcel: list[Dealt] = []
        self.size = 0
        self.sent: deque[Future[BadEntry | None]] = deque()
        self.executor = (
            ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start, (deployment, number, shards))
            if shards > 1
            else ThreadPoolExecutor(1, "verify", _start, (deployment, number, shards))
        )

    def send(self) -> None:
        self.sent.append(self.executor.submit(_take, _encode(self.parcel)))
        self.parcel, self.size = [], 0


class Shards:
    def __init__(self, deployment: str, processes: int) -> None:
        self._lanes = [_Lane(deployment, number, processes) for number in range(processes)]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for lane in self._lanes:
            lane.executor.shutdown(cancel_futures=True)

    def deal(self, id: str | None, seq: int, body: bytes, attachments: tuple[Attachment, ...]) -> None:
        """Raises once a shard has found a fault."""
        lanes = self._lanes
        for lane in lanes if id is None else (lanes[_shard_of(id, len(lanes))],):
            lane.parcel.append((seq, body, attachments))
            lane.size += len(body)
            for attachment in attachments:
                lane.size += len(attachment.text)
            if lane.size >= _PARCEL_BYTES:
                lane.send()
                if len(lane.sent) > _PARCELS_IN_FLIGHT and (fault := lane.sent.popleft().result()):
                    raise fault

    def finish(self, complete: bool) -> list[Totals]:
        """Raises the earliest fault that any shard has found. `complete` says that the whole file was dealt."""
        for lane in self._lanes:
            lane.send()
        ends = [future.result() for future in [lane.executor.submit(_finish, complete) for lane in self._lanes]]
        if faults := [end for end in ends if isinstance(end, BadEntry)]:
            raise min(faults, key=lambda fault: fault.seq)
        return [end for end in ends if isinstance(end, Totals)]
