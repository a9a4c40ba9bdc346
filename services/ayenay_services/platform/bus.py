"""Serves a service's requests: who sent them, whose turn it is, error mapping and a drain."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AbstractContextManager, suppress
from functools import partial
from typing import Any, TypeVar

import msgspec
import nats.errors
import structlog
from nats.aio.subscription import Subscription

from ayenay.client import tracing
from ayenay.client.broker import UNREADABLE, Headers
from ayenay.client.link import Link
from ayenay.core import limits
from ayenay.core.names import GATEWAY, NAME, suggestion
from ayenay.wire import subjects
from ayenay.wire.errors import Code, Error
from ayenay.wire.request import Request
from ayenay_services.platform.batch import VIA
from ayenay_services.platform.bodies import UNFORESEEN, encode, read_body, refusal_body
from ayenay_services.platform.metrics import Metrics
from ayenay_services.platform.rates import Rates
from ayenay_services.platform.turns import LITTLE, REQUEST_WEIGHT, Company, Lane

log = structlog.get_logger()

_MEMBER_WEIGHT = 32 * 1024 * limits.KIB
_TOTAL_WEIGHT = 4 * _MEMBER_WEIGHT
# The broker closes a connection whose protocol line is too long.
_INBOX_LENGTH = 256
# Tokens of printable ASCII, with no wildcard.
_INBOX = re.compile(r"_INBOX(?:\.[^\x00-\x20.*>\x7f-\U0010ffff]+)+")
_DRAIN_S = 10
# Only a larger message waits for the broker to take what was sent before it.
_SMALL_BYTES = 16 * limits.KIB
_BACKED_UP_S = 0.002
# Any request is a sign of life, which the health service hears of this often at most.
_TELL_EVERY_S = 0.5
# Everyone can see who is reachable, and must not see who has voted. A vote counts as signed work instead.
_UNTOLD = frozenset({"quorum.ballot", "quorum.vote", "quorum.votes", "quorum.show"})
# These come as members work through a sealed round, so a count of them would tell how it stands.
_UNCOUNTED = _UNTOLD | {
    *("quorum.inbox", "quorum.failure"),
    *("consult.inbox", "consult.question", "consult.answer"),
    *("intent.inbox", "intent.task", "intent.report"),
}
# A client sends these by itself, now and then, so they do not show that its member is waiting for anything.
_ROUTINE = _UNCOUNTED | {"quorum.undos", "quorum.renew", "ledger.events", "health.status"}
# A vote is work that others have asked for, and a message waits for a model, so a rest would only hold these up.
_UNPACED = frozenset({"quorum.vote", "quorum.votes", "tone.send", "tone.review"})
# Any other code is a refusal, which is the service working as it should.
_FAULTS = (Code.INTERNAL, Code.UNAVAILABLE, Code.BUSY)

AnyRequest = TypeVar("AnyRequest", bound=Request[Any])
Handler = Callable[[str, Any], Awaitable[Any]]


class Tally(msgspec.Struct):
    """One verb's requests since the service started. `last_error` is a code, since a message may quote a member."""

    requests: int = 0
    errors: int = 0
    last_error: str = ""
    took_ns: int = 0


class _Origin(msgspec.Struct, frozen=True):
    """What a request's subject says."""

    sender: str
    via: bool
    verb: str
    # What its reply subject must start with.
    replies: str
    lane: Lane
    awaited: bool
    counts_as: Callable[[int], int]


class Bus:
    def __init__(
        self, link: Link, service: str, rates: Rates, company: Company, metrics: Metrics | None = None
    ) -> None:
        self.link = link
        self.company = company
        # Each verb, and the wildcard that follows it in its subject, if any does.
        self.verbs: dict[str, str] = {}
        self.tallies: dict[str, Tally] = {}
        self._metrics = metrics
        self._loop = asyncio.get_running_loop()
        self._service = service
        self._rates = rates
        self._routes: dict[str, tuple[Callable[[bytes], Any], Handler]] = {}
        self._tailed: dict[str, tuple[Callable[[bytes], Any], Callable[[str, Any, str], Awaitable[Any]]]] = {}
        self._counts_as: dict[str, Callable[[int], int]] = {}
        self._subscriptions: list[Subscription] = []
        self._tasks: set[asyncio.Task[None]] = set()
        self._origins: dict[str, _Origin] = {}
        self._lanes: dict[tuple[str, bool], Lane] = {}
        self._refusals: list[tuple[str, bytes]] = []
        self._weight = 0
        self._tell_at: dict[str, float] = {}

    def route(
        self, request: type[AnyRequest], handler: Callable[[str, AnyRequest], Awaitable[Any]], verb: str = ""
    ) -> None:
        """`handler(sender, request)` returns the reply or raises `Error`. The broker vouches for the sender."""
        self._routes[verb or request.verb] = (msgspec.json.Decoder(request).decode, handler)
        self._counts_as[verb or request.verb] = request.counts_as
        self._list(verb or request.verb, "")

    def route_under(self, request: type[AnyRequest], handler: Callable[[str, AnyRequest, str], Awaitable[Any]]) -> None:
        """For a subject that goes on past its verb. The handler is also given the rest of it."""
        self._tailed[request.verb] = (msgspec.json.Decoder(request).decode, handler)
        self._list(request.verb, ".>")

    async def listen(self) -> None:
        """Replicas share the requests."""
        for subject in (way("*", f"{self._service}.>") for way in (subjects.request, subjects.via_gateway)):
            self._subscriptions.append(await self.link.nats.listen(subject, self._receive, queue=self._service))
        await self.link.nats.flush()

    async def drain(self) -> None:
        """Take no more requests, and finish those in hand."""
        with suppress(TimeoutError, nats.errors.Error):
            async with asyncio.timeout(_DRAIN_S):
                for subscription in self._subscriptions if self.link.nats.is_connected else ():
                    await subscription.drain()  # type: ignore[no-untyped-call]
                while self._tasks:
                    await asyncio.wait(self._tasks)

    async def push(self, member: str, topic: str, payload: bytes) -> None:
        """A hint, which may be lost. One too large for a message goes empty, and means "ask"."""
        await self.publish(subjects.to(member, topic), payload if len(payload) <= self.link.nats.room else b"")

    async def publish(self, subject: str, payload: bytes, header: str | None = None) -> None:
        """What cannot be sent now is dropped: the other side retries or rereads."""
        nats = self.link.nats
        while len(payload) > _SMALL_BYTES and nats.is_connected and nats.backed_up:
            await asyncio.sleep(_BACKED_UP_S)
        if len(payload) > nats.room:
            log.warning("could not publish", error="the message is over the broker's max_payload")
        elif nats.is_connected:
            nats.send(subject, payload, header=header)

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        """Work that a drain waits for."""
        task = self._loop.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def _list(self, verb: str, tail: str) -> None:
        self.verbs[verb] = tail
        if verb not in _UNCOUNTED:
            self.tallies[verb] = Tally()

    def _count(self, verb: str, took_ns: int, code: str | None) -> None:
        if tally := self.tallies.get(verb):
            tally.requests += 1
            tally.took_ns += took_ns
            if code:
                tally.errors, tally.last_error = tally.errors + 1, str(code)
            if self._metrics:
                labels = {"ayenay.service": self._service, "verb": verb, "code": str(code or "ok")}
                self._metrics.requests.record(took_ns / 1e9, labels)

    def _read_subject(self, subject: str) -> _Origin | None:
        _, _, way, sender, verb = subject.split(".", 4)
        # The gateway speaks for members, and never for a service.
        if via := way == "via":
            sender, verb = verb.split(".", 1)
        if not NAME.fullmatch(sender if via else sender.removeprefix("_")):
            return None
        paced = verb not in _UNPACED
        if (sender, paced) not in self._lanes:
            self._lanes[sender, paced] = Lane(sender, self.company, self.spawn, paced)
        known = verb in self._routes
        awaited = known and verb not in _ROUTINE and not verb.endswith(".ping") and not sender.startswith("_")
        replies = subjects.replies(GATEWAY if via else sender)
        counts_as = self._counts_as.get(verb, Request.counts_as)
        origin = _Origin(sender, via, verb, replies, self._lanes[sender, paced], awaited, counts_as)
        # A member can make up any number of other subjects.
        if known:
            self._origins[subject] = origin
        return origin

    def _receive(self, subject: str, inbox: str, data: bytes, headers: Headers) -> None:
        if not (origin := self._origins.get(subject) or self._read_subject(subject)):
            return
        count = origin.counts_as(len(data))
        sender, lane, weight = origin.sender, origin.lane, count * REQUEST_WEIGHT + len(data)
        if origin.verb not in _UNTOLD and (now := self._loop.time()) >= self._tell_at.get(sender, 0):
            self._tell_at[sender] = now + _TELL_EVERY_S
            self.spawn(self.publish(subjects.SEEN, sender.encode()))
        try:
            self._admit(origin, inbox, len(data), headers, weight, count)
        except Error as error:
            self._refuse(origin, inbox, error)
            return
        self._weight += weight
        if not lane.enter(weight):
            lane.wait(weight, partial(self._start, origin, inbox, data, headers, weight))
            return
        if origin.awaited:
            self.company.note_request(sender)
        self.spawn(self._serve(origin, inbox, data, headers, weight))

    def _admit(self, origin: _Origin, inbox: str, size: int, headers: Headers, weight: int, count: int) -> None:
        """No byte of the body is read for a refusal."""
        # The broker does not check a reply subject, so a member could have us publish as another.
        if not _is_under(origin.replies, inbox):
            raise Error(
                Code.FOREIGN_REPLY,
                f"a request's reply subject must lie under {origin.replies}>, in at most {_INBOX_LENGTH}"
                " printable ASCII characters, with no wildcard or empty token",
            )
        if headers is UNREADABLE:
            form = f"a NATS/1.0 block in UTF-8, of at most {limits.HEADER_BYTES // limits.KIB} KiB"
            raise Error(Code.MALFORMED, f"the request's headers must be {form}")
        limits.check_size("the request", size, limits.REQUEST_BYTES)
        self._rates.admit(origin.sender, count)
        # However much others have sent, there is room for a member that has little in hand.
        held = origin.lane.weight
        if held >= LITTLE and (held + weight > _MEMBER_WEIGHT or self._weight + weight > _TOTAL_WEIGHT):
            raise Error(Code.BUSY, f"{self._service} has too many requests in hand")

    def _refuse(self, origin: _Origin, inbox: str, error: Error) -> None:
        """Refusals that come together share one task."""
        self._count(origin.verb, 0, error.code)
        if error.code == Code.FOREIGN_REPLY:
            inbox = subjects.to(origin.sender, "refused")
        if not self._refusals:
            self.spawn(self._send_refusals())
        self._refusals.append((inbox, refusal_body(error)))

    async def _send_refusals(self) -> None:
        refusals, self._refusals = self._refusals, []
        for inbox, refusal in refusals:
            await self.publish(inbox, refusal)

    def _start(self, origin: _Origin, inbox: str, data: bytes, headers: Headers, weight: int, in_time: bool) -> None:
        if in_time:
            self.spawn(self._serve(origin, inbox, data, headers, weight))
            return
        self._weight -= weight
        origin.lane.leave(weight)
        why = f"{origin.sender} has sent more than {self._service} can take from one member just now"
        self._refuse(origin, inbox, Error(Code.BUSY, why))

    async def _serve(self, origin: _Origin, inbox: str, data: bytes, headers: Headers, weight: int) -> None:
        if origin.via:
            VIA.set("gateway")
        reply = b""
        try:
            if headers and (parent := headers.get(subjects.TRACE_HEADER)):
                with self._span(origin.verb, origin.via, parent):
                    reply = await self._handle(origin.sender, origin.verb, data)
            else:
                reply = await self._handle(origin.sender, origin.verb, data)
            fits = len(reply) <= self.link.nats.room
            await (self.publish(inbox, reply) if fits else self._reply_in_parts(inbox, reply))
        finally:
            self._weight -= weight
            origin.lane.leave(weight, len(data) + len(reply))

    def _span(self, verb: str, via: bool, parent: str) -> AbstractContextManager[Any]:
        """The subject names the sender, who may be a voter, so only its template is given."""
        if not (verb in self._routes or _head(verb) in self._tailed):
            return tracing.span("unknown verb", "SERVER", parent)
        way = subjects.via_gateway if via else subjects.request
        attributes = {
            "messaging.system.name": "nats",
            "messaging.operation.name": "process",
            "messaging.operation.type": "process",
            "messaging.destination.template": way("{member}", _head(verb)),
            "messaging.consumer.group.name": self._service,
        }
        return tracing.span(_head(verb), "SERVER", parent, attributes)

    async def _handle(self, sender: str, verb: str, data: bytes) -> bytes:
        started_ns, code = time.perf_counter_ns(), None
        try:
            if verb in self._routes:
                decode, handler = self._routes[verb]
                return encode(await handler(sender, read_body(decode, data)))
            if (head := _head(verb)) in self._tailed:
                decode, tailed = self._tailed[head]
                return encode(await tailed(sender, read_body(decode, data), verb[len(head) + 1 :]))
            raise Error(Code.UNKNOWN_VERB, f"there is no verb {verb[:80]!r}; {suggestion(verb, self._routes)}")
        except Error as error:
            code = error.code
            return refusal_body(error)
        except Exception:
            code = Code.INTERNAL
            # Who has voted is sealed, so the sender stays out of the log.
            log.exception("a request failed", verb=verb)
            return refusal_body(Error(Code.INTERNAL, UNFORESEEN))
        finally:
            self._count(verb, time.perf_counter_ns() - started_ns, code)
            if code in _FAULTS:
                tracing.fail(str(code))

    async def _reply_in_parts(self, inbox: str, reply: bytes) -> None:
        room = self.link.nats.room
        starts = range(0, len(reply), room)
        for number, start in enumerate(starts, 1):
            await self.publish(inbox, reply[start : start + room], f"{subjects.PART_HEADER}: {number}/{len(starts)}")


def is_inbox_of(name: str, inbox: str) -> bool:
    return _is_under(subjects.replies(name), inbox)


def _is_under(replies: str, inbox: str) -> bool:
    return inbox.startswith(replies) and len(inbox) <= _INBOX_LENGTH and bool(_INBOX.fullmatch(inbox))


def _head(verb: str) -> str:
    return ".".join(verb.split(".")[:2])
