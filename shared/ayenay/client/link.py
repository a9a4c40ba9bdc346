"""One connection to the broker, with requests that are retried until they are answered."""

import asyncio
import random
import secrets
import ssl
import time
from collections.abc import Callable
from functools import cache
from typing import Any, Self
from urllib.parse import urlsplit

import msgspec
import nats.aio.client
import nats.errors

from ayenay.client import tls, tracing
from ayenay.client.broker import Broker, Headers, log
from ayenay.client.credentials import Credentials
from ayenay.core import limits
from ayenay.core.values import exact_float
from ayenay.wire import subjects
from ayenay.wire.errors import Code, Error, Failure
from ayenay.wire.request import Ping, Pong, Reply, Request

TIMEOUT_S = 10.0
_FIRST_ATTEMPT_S = 2.0
_FIRST_PAUSE_S = 0.02
_LONGEST_PAUSE_S = 0.5
_SWEEP_S = 0.1
# All members' requests reach a service on one connection, where these would stand ahead of the others'.
_LARGE_BYTES = 64 * limits.KIB
_UNANSWERED_BYTES = 2 * limits.REQUEST_BYTES

_encode = msgspec.json.Encoder().encode
_decode_failure = msgspec.json.Decoder(Failure).decode


@cache
def _reply_decoder(request: type[Request[Any]]) -> Callable[[bytes], Any]:
    return msgspec.json.Decoder(request.reply_type(), float_hook=exact_float).decode


class _Call(msgspec.Struct):
    """A request, from its first attempt until it is answered, refused or given up."""

    subject: str
    payload: bytes
    header: str | None
    decode: Callable[[bytes], Any]
    answer: asyncio.Future[Any]
    give_up_at: float
    attempt_ends_at: float = 0.0
    retries: int = 0
    # Only silence earns the next attempt more time. The quick failures of an outage would add up to a long stall.
    silences: int = 0
    parts: tuple[bytes, ...] = ()


class Link:
    """Reconnects for as long as it is open. `on_reconnect` holds what to call each time it has."""

    def __init__(self, url: str, credentials: Credentials, timeout_s: float = TIMEOUT_S) -> None:
        self.name = credentials.name
        self.credentials = credentials
        self.nats = Broker()
        self.on_reconnect: set[Callable[[], object]] = set()
        self.url = url
        self._urls = [each.strip() for each in url.split(",")]
        self._timeout_s = timeout_s
        self._inbox = f"{subjects.replies(self.name)}{secrets.token_hex(8)}."
        # By the reply subject of their latest attempt.
        self._waiting: dict[str, _Call] = {}
        self._sweeping = False
        self._turned_away = False
        self._distrusted: ssl.SSLCertVerificationError | None = None

    async def open(self) -> Self:
        """Raises at once if the broker does not answer."""
        try:
            await self.nats.connect(
                self._urls,
                tls=tls.trusting(self.ca()) if tls.is_secure(self.url) else None,
                name=self.name,
                user_credentials=nats.aio.client.RawCredentials(self.credentials.text()),
                inbox_prefix=subjects.replies(self.name).removesuffix("."),
                allow_reconnect=False,
                max_reconnect_attempts=1,
                reconnect_time_wait=0.2,  # type: ignore[arg-type]
                # Every subject is made of checked names, or is a reply subject that the broker has parsed.
                skip_subject_validation=True,
                ping_interval=2,
                max_outstanding_pings=4,
                error_cb=self._failed,
                disconnected_cb=self._disconnected,
                reconnected_cb=self._reconnected,
            )
        except (OSError, TimeoutError, nats.errors.Error) as error:
            await self.nats.close()
            raise self._fault(error, opening=True) from None
        self.nats.options.update(allow_reconnect=True, max_reconnect_attempts=-1)
        await self.nats.listen(self._inbox + "*", self._replied)
        return self

    def ca(self) -> str | None:
        """Who may vouch for the broker: the CA in the credentials, and that of AYENAY_CA."""
        return "".join(dict.fromkeys(filter(None, (self.credentials.ca, tls.read_ca())))) or None

    async def close(self) -> None:
        try:
            await self.nats.close()
        except OSError:
            log.debug("the broker went away first")

    async def ping(self, service: str, timeout_s: float | None = None) -> Pong:
        return await self.call(Ping(), timeout_s, f"{service}.ping")

    async def call(self, request: Request[Reply], timeout_s: float | None = None, verb: str = "") -> Reply:
        """Send a request until it is answered or refused. Every request is safe to repeat."""
        return await self.call_at(subjects.request(self.name, verb or request.verb), request, timeout_s)

    def call_at(self, subject: str, request: Request[Reply], timeout_s: float | None = None) -> asyncio.Future[Reply]:
        try:
            payload = _encode(request)
        except UnicodeError:
            raise Error(Code.MALFORMED, "the request holds text that is not valid Unicode") from None
        limits.check_size("the request", len(payload), limits.REQUEST_BYTES)
        parent, give_up_at = tracing.traceparent(), time.monotonic() + (timeout_s or self._timeout_s)
        header = parent and f"{subjects.TRACE_HEADER}: {parent}"
        self._attempt(
            call := _Call(subject, payload, header, _reply_decoder(type(request)), asyncio.Future(), give_up_at)
        )
        return call.answer

    def _attempt(self, call: _Call) -> None:
        if call.answer.done():
            return
        try:
            # nats-py would keep the request and send it on reconnecting, perhaps after the caller gave up.
            if not self.nats.is_connected:
                raise self._fault(self.nats.last_error)
            limits.check_size("the request, for this broker's max_payload", len(call.payload), self.nats.room)
            if self.nats.backed_up:
                raise Error(Code.BUSY, "the broker takes requests more slowly than this client makes them")
            if len(call.payload) > _LARGE_BYTES and self._unanswered_bytes(call.subject) >= _UNANSWERED_BYTES:
                raise Error(Code.BUSY, "ayenay takes large requests more slowly than this client makes them")
        except Error as error:
            self._try_again(call, error)
            return
        # Every service may publish replies, so one that we have asked must not be able to guess the next subject.
        inbox = f"{self._inbox}{secrets.token_hex(8)}"
        call.attempt_ends_at = min(time.monotonic() + _FIRST_ATTEMPT_S + call.silences, call.give_up_at)
        self._waiting[inbox] = call
        self.nats.send(call.subject, call.payload, inbox, call.header)
        if not self._sweeping:
            self._sweep()

    def _unanswered_bytes(self, subject: str) -> int:
        return sum(len(call.payload) for call in self._waiting.values() if call.subject == subject)

    def _try_again(self, call: _Call, error: Error) -> None:
        if call.answer.done():
            return
        pause_s = min(_FIRST_PAUSE_S * 2 ** min(call.retries, 8), _LONGEST_PAUSE_S)
        if not error.passing or time.monotonic() + 2 * pause_s >= call.give_up_at:
            call.answer.set_exception(error)
            return
        call.retries, call.parts = call.retries + 1, ()
        call.answer.get_loop().call_later(pause_s * random.uniform(0.5, 1), self._attempt, call)

    def _replied(self, inbox: str, _: str, data: bytes, headers: Headers) -> None:
        if (call := self._waiting.get(inbox)) is None:
            return
        if headers and (part := headers.get(subjects.PART_HEADER)):
            number, count = map(int, part.split("/"))
            call.parts += (data,)
            if not number == count == len(call.parts):
                return
            data = b"".join(call.parts)
        if not data:
            self._fail(inbox, "the broker is up, but no service answers; is `ayenay serve` running?")
        elif not self._waiting.pop(inbox).answer.done():
            try:
                if data.startswith(b'{"error":'):
                    self._try_again(call, Error.of(_decode_failure(data).error))
                else:
                    call.answer.set_result(call.decode(data))
            except Exception as error:
                call.answer.set_exception(error)

    def _sweep(self) -> None:
        """One timer serves all requests, and runs only while there are some."""
        now = time.monotonic()
        for inbox in [inbox for inbox, call in self._waiting.items() if call.attempt_ends_at <= now]:
            self._waiting[inbox].silences += 1
            self._fail(inbox, "ayenay did not answer in time")
        self._sweeping = bool(self._waiting)
        if self._sweeping:
            asyncio.get_running_loop().call_later(_SWEEP_S, self._sweep)

    def _fail(self, inbox: str, why: str) -> None:
        self._try_again(self._waiting.pop(inbox), Error(Code.UNAVAILABLE, why))

    def _fault(self, cause: Exception | None, opening: bool = False) -> Error:
        if self._turned_away or _is_refusal(cause):
            return Error(
                Code.REVOKED,
                f"the broker refuses the credentials of {self.name}: they were revoked or rotated, or they"
                " belong to another deployment",
            )
        hosts = ", ".join(urlsplit(url).netloc.rpartition("@")[2] or url for url in self._urls)
        if refused := cause if isinstance(cause, ssl.SSLCertVerificationError) else self._distrusted:
            error = tls.distrust(f"the broker at {hosts}", refused)
            if any(url.startswith("nats://") for url in self._urls):
                return Error(Code.BAD_SETTINGS, f"the broker at {hosts} demands TLS, so its URL starts with tls://")
            # A link that was open goes on trying, since the broker's certificate may yet be put right.
            return error if opening else Error(Code.UNAVAILABLE, error.message)
        if isinstance(cause, nats.errors.SecureConnWantedError):
            return Error(Code.BAD_SETTINGS, f"the broker at {hosts} offers no TLS, which its tls:// URL demands")
        return Error(Code.UNAVAILABLE, f"cannot reach the broker at {hosts}; is `ayenay up` running?")

    async def _failed(self, error: Exception) -> None:
        self._turned_away = _is_refusal(error)
        self._distrusted = error if isinstance(error, ssl.SSLCertVerificationError) else None
        log.debug("the broker connection reports: %s", error)

    async def _disconnected(self) -> None:
        for inbox in list(self._waiting):
            self._fail(inbox, "the connection to the broker was lost")

    async def _reconnected(self) -> None:
        self._turned_away, self._distrusted = False, None
        for callback in list(self.on_reconnect):
            callback()


def _is_refusal(error: Exception | None) -> bool:
    return any(words in str(error).lower() for words in ("authorization violation", "authentication revoked"))
