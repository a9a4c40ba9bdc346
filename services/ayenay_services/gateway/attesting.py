"""Puts the key with which the gateway attests votes on the ledger, where quorum and `verify` look for it."""

import asyncio
from collections.abc import Sequence
from typing import Any

import msgspec
import structlog

from ayenay.core.directory import Directory
from ayenay.wire.entries import GatewayKeySet
from ayenay_services.platform.batch import Batch
from ayenay_services.platform.runtime import Runtime
from ayenay_services.platform.statements import Piece

_SAVE = """
INSERT INTO gateway.key (seq, record) VALUES ($1, $2)
ON CONFLICT (only_row) DO UPDATE SET seq = excluded.seq, record = excluded.record
"""
_FOUNDING_S = 1.0

log = structlog.get_logger()


class _KeyStore:
    def to_load(self, wants: list[None], directory: Directory) -> list[Piece]:
        return []

    def state(self, batch: Batch, loaded: Sequence[Any]) -> Batch:
        return batch

    def to_save(self, state: Batch) -> list[Piece]:
        [(entry, _)] = state.entries
        return [(_SAVE, [entry.seq, msgspec.json.encode(entry.event)])]


async def publish_key(runtime: Runtime) -> None:
    """A deployment that never serves HTTP has no such key, and so no attested vote."""
    key, journal = runtime.bus.link.credentials.keys.ballot, runtime.journal(_KeyStore())

    def publish(batch: Batch) -> bool:
        founded = batch.next_seq > 0
        if founded and batch.directory.gateway_key != key:
            batch.append(GatewayKeySet(key))
        return founded

    while not await journal.submit(None, publish):
        log.info("waiting for the roster to found the ledger")
        await asyncio.sleep(_FOUNDING_S)
