"""Keeps the broker's list of revoked keys equal to the roster's."""

import asyncio
import time

import msgspec
import nats.errors

from ayenay.client.link import Link
from ayenay.wire.errors import Code, Error
from ayenay_services.platform.authority import ACCOUNT_UPDATE, Authority
from ayenay_services.platform.database import Database
from ayenay_services.roster import store

# A broker node that was cut off misses an update, so the list is sent again even if nothing changed.
_RESEND_S = 60


class Revocations:
    def __init__(self, link: Link, authority: Authority, reads: Database) -> None:
        self._link = link
        self._authority = authority
        self._reads = reads
        self._sent: list[str] = []
        self._resend_at = 0.0
        self._one_at_a_time = asyncio.Lock()
        link.on_reconnect.add(self._forget)

    async def reconcile(self) -> None:
        async with self._one_at_a_time:
            async with self._reads.connection() as db:
                retired = await store.retired_keys(db)
            if retired != self._sent or time.monotonic() >= self._resend_at:
                await self._send(retired)
                self._sent, self._resend_at = retired, time.monotonic() + _RESEND_S

    async def _send(self, retired: list[str]) -> None:
        jwt = self._authority.account_jwt(retired).encode()
        try:
            reply = await self._link.nats.request(ACCOUNT_UPDATE, jwt, timeout=1)
        except nats.errors.Error as error:
            raise Error(Code.UNAVAILABLE, f"the broker has not yet taken the revoked keys: {error}") from None
        if problem := msgspec.json.decode(reply.data).get("error"):
            raise Error(Code.INTERNAL, f"the broker refuses the list of revoked keys: {problem}")

    def _forget(self) -> None:
        self._resend_at = 0.0
