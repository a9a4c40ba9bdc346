"""Probes members over the bus, and listens for other signs of life."""

import asyncio
import secrets
import time
from collections.abc import Callable, Collection, Mapping
from math import inf

import msgspec
import nats.errors

from ayenay.client.broker import Headers
from ayenay.client.link import Link
from ayenay.client.serving import set_within
from ayenay.wire import subjects
from ayenay.wire.errors import Code, Error
from ayenay.wire.health import CANNOT_JUDGE, PROBE_TOPIC, ProbeReply
from ayenay_services.health import checks
from ayenay_services.health.watch import Finding
from ayenay_services.platform.settings import Check

_LONGEST_WAIT_S = 2.0
_LONGEST_CHECK_S = 5.0
_REPLY_BYTES = 4096
# For this long, a member's word that it is down outweighs its other signs of life, unless it takes that back.
_DOWN_STANDS_S = 120.0

_decode = msgspec.json.Decoder(ProbeReply).decode


class _Round:
    def __init__(self, agents: Collection[str]) -> None:
        self.agents = set(agents)
        self.replies: dict[str, ProbeReply] = {}
        self.complete = asyncio.Event()


class Prober:
    def __init__(self, link: Link, extra: Mapping[str, tuple[Check, ...]], heard: Callable[[str], None]) -> None:
        self._link = link
        # No two members' names differ only in case.
        self._extra = {name.lower(): each for name, each in extra.items()}
        self._heard = heard
        # A member answers under its own request prefix, so the broker vouches for who it is.
        self._verb = f"{PROBE_TOPIC}.{secrets.token_hex(8)}"
        self._rounds: set[_Round] = set()
        self._seen_at: dict[str, float] = {}
        # Finding out that a model is down often takes longer than a round waits, so late answers count too.
        self._late_ok_at: dict[str, float] = {}
        self._said_down: dict[str, tuple[float, ProbeReply]] = {}

    async def listen(self) -> None:
        await self._link.nats.listen(subjects.request("*", self._verb), self._replied)
        await self._link.nats.listen(subjects.SEEN, self._seen)

    async def probe(self, agents: Collection[str], every_s: float, signs_since: float) -> dict[str, Finding]:
        """Raises if our own bus fails meanwhile, since silence then says nothing about the members."""
        broker, round = self._link.nats, _Round(agents)
        reconnects = broker.stats["reconnects"]
        self._rounds.add(round)
        try:
            for name in agents if broker.is_connected else ():
                await broker.publish(subjects.to(name, PROBE_TOPIC), b"", subjects.request(name, self._verb))
            await set_within(round.complete, min(_LONGEST_WAIT_S, every_s / 2) if agents else 0)
            # The broker answers this after all that it has for us, so no reply is still on its way.
            if broker.is_connected:
                await broker.flush(int(_LONGEST_WAIT_S))
        except (OSError, nats.errors.Error) as error:
            raise Error(Code.UNAVAILABLE, f"the prober's own bus is not sound: {error}") from None
        finally:
            self._rounds.discard(round)
        if not broker.is_connected or broker.stats["reconnects"] != reconnects:
            raise Error(Code.UNAVAILABLE, "the prober's own bus is not sound")
        findings = {name: self._finding(name, round.replies.get(name), signs_since) for name in agents}
        doubtful = [name for name, finding in findings.items() if finding.fault and name.lower() in self._extra]
        timeout_s = min(_LONGEST_CHECK_S, every_s / 2)
        passed = await asyncio.gather(*(checks.any_passes(self._extra[name.lower()], timeout_s) for name in doubtful))
        for name, alive in zip(doubtful, passed, strict=True):
            fault = None if alive else f"{findings[name].fault}, and fails its other checks"
            findings[name] = Finding(fault, findings[name].reply)
        return findings

    def _finding(self, name: str, reply: ProbeReply | None, signs_since: float) -> Finding:
        if (reply and reply.state == "ok") or self._late_ok_at.get(name, -inf) >= signs_since:
            return Finding(None, reply, said_ok=True)
        if not reply and self._seen_at.get(name, -inf) < signs_since:
            return Finding("does not answer")
        said_at, said = self._said_down.get(name, (-inf, None))
        reply = reply or (said if time.monotonic() - said_at < _DOWN_STANDS_S else None)
        return Finding(": ".join(filter(None, [CANNOT_JUDGE, reply.problem])) if reply else None, reply)

    def _replied(self, subject: str, _reply: str, data: bytes, _headers: Headers) -> None:
        # An empty message is the broker's word that nobody listens, and no member's.
        if not data:
            return
        name = subject.split(".")[3]
        try:
            reply = _decode(data[:_REPLY_BYTES])
        except (msgspec.DecodeError, RecursionError, UnicodeError):
            reply = ProbeReply()
        waiting = [round for round in self._rounds if name in round.agents]
        for round in waiting:
            # Of a member's several processes, one that can judge is enough.
            if name not in round.replies or reply.state == "ok":
                round.replies[name] = reply
            if len(round.replies) == len(round.agents):
                round.complete.set()
        if reply.state == "down":
            self._said_down[name] = time.monotonic(), reply
        else:
            self._said_down.pop(name, None)
            if not waiting:
                self._late_ok_at[name] = time.monotonic()

    def _seen(self, _subject: str, _reply: str, data: bytes, _headers: Headers) -> None:
        self._seen_at[name := data.decode()] = time.monotonic()
        self._heard(name)
