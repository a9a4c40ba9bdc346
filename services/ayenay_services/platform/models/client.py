"""Calls one model, with a time-out, retries, a breaker and bounded concurrency."""

import asyncio
import math
import os
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NoReturn, Self, TypedDict
from urllib.parse import urlsplit

from ayenay.client import tracing
from ayenay.wire.errors import Code, Error
from ayenay_services.platform.models.breaker import Breaker
from ayenay_services.platform.models.completions import Completion, read_completion
from ayenay_services.platform.models.failures import OF_THE_REQUEST, Cause, ModelFailure, cause_of
from ayenay_services.platform.settings import Model

if TYPE_CHECKING:
    import httpx2
    import openai

_HEADERS_SENT = {"host", "accept", "accept-encoding", "connection", "content-type", "content-length", "user-agent"}
_CONNECT_S = 5.0
_CHECK_TOKENS = 16
_WATCH_S = 0.25
_LONGEST_RECHECK_S = 30.0


class Message(TypedDict):
    role: Literal["system", "user", "assistant"]
    content: str


def read_key(model: Model) -> str | None:
    if model.key_env is None:
        return None
    key = os.environ.get(model.key_env, "").strip()
    if not key:
        raise Error(Code.BAD_SETTINGS, f"{model.key_env}, which should hold the key for {model.model}, is not set")
    # The HTTP library would refuse it too, and quote it.
    if not (key.isascii() and key.isprintable()):
        raise Error(Code.BAD_SETTINGS, f"{model.key_env} holds a line break or another character that no key has")
    return key


class ModelClient:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._key = read_key(model)
        self._slots = asyncio.Semaphore(model.concurrency)
        self._breaker = Breaker()
        self._limit_name = "max_tokens"
        self._answered_at = -math.inf
        # What is wrong with the endpoint, as of the latest call. No one prompt can set it for longer than a check.
        self.problem: Cause | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if "_sdk" in vars(self):
            await self._sdk.close()

    async def complete(
        self,
        messages: Sequence[Message],
        schema: Mapping[str, Any] | None = None,
        max_tokens: int | None = None,
        within_s: float = math.inf,
    ) -> Completion:
        """Raises ModelFailure. The time-out covers the retries, but not the wait for a turn.

        `within_s` can shorten it. The endpoint is held to `schema` only if the settings say that it can be.
        """
        body = {**self._model.parameters, "model": self._model.model, "messages": messages}
        if schema and self._model.json_schema:
            body["response_format"] = {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}
        async with self._slots:
            timeout_s = min(self._model.timeout, within_s)
            self._breaker.admit(time.monotonic(), timeout_s)
            try:
                completion = await self._traced(body, max_tokens or self._model.max_tokens, timeout_s)
            except ModelFailure as failure:
                if failure.cause in OF_THE_REQUEST:
                    self._breaker.answered()
                else:
                    self._breaker.failed(failure, time.monotonic())
                    self.problem = failure.cause
                raise
            self._breaker.answered()
            self.problem, self._answered_at = None, time.monotonic()
            return completion

    async def check(self) -> None:
        """Bring `problem` up to date with a call of a few tokens. A list of models would not test the model."""
        # A model that reasons may refuse so low a limit.
        for max_tokens in (_CHECK_TOKENS, None):
            try:
                await self.complete([{"role": "user", "content": "Say OK."}], max_tokens=max_tokens)
            except ModelFailure as failure:
                if max_tokens and failure.cause is Cause.REFUSED:
                    continue
                self.problem = failure.cause
            return

    async def keep_checking(self) -> NoReturn:
        """Check a model that has failed or has long been idle, so that `problem` comes and goes with no other call."""
        pause_s = _WATCH_S
        while True:
            await asyncio.sleep(pause_s)
            if self.problem or time.monotonic() - self._answered_at > self._model.check_every:
                await self.check()
            pause_s = min(2 * pause_s, _LONGEST_RECHECK_S) if self.problem else _WATCH_S

    async def _traced(self, body: dict[str, Any], max_tokens: int, timeout_s: float) -> Completion:
        attributes = {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": "openai",
            "gen_ai.request.model": self._model.model,
            "server.address": urlsplit(self._model.endpoint).hostname or "",
        }
        with tracing.span_within(tracing.traceparent(), f"chat {self._model.model}", "CLIENT", attributes) as span:
            try:
                completion = await self._call(body, max_tokens, timeout_s)
            except ModelFailure as failure:
                if span:
                    tracing.fail(failure.cause.name.lower())
                raise
            if span:
                found = {
                    "gen_ai.request.max_tokens": max_tokens,
                    "gen_ai.response.model": completion.model,
                    "gen_ai.response.finish_reasons": completion.finish_reason and [completion.finish_reason],
                    "gen_ai.usage.input_tokens": completion.input_tokens,
                    "gen_ai.usage.output_tokens": completion.output_tokens,
                }
                span.set_attributes({name: value for name, value in found.items() if value is not None})
            return completion

    async def _call(self, body: dict[str, Any], max_tokens: int, timeout_s: float) -> Completion:
        import anyio
        import httpx2
        import openai

        sdk, limit_name = self._sdk, self._limit_name
        try:
            # The SDK's own time-out is for each read, which an endpoint that trickles would never meet.
            with anyio.fail_after(timeout_s):
                response = await sdk.post(
                    "/chat/completions", body=body | {limit_name: max_tokens}, cast_to=httpx2.Response
                )
            return read_completion(response.content)
        except TimeoutError:
            failure = ModelFailure(Cause.TIME_OUT, billable=True)
        except openai.APIConnectionError as error:
            connected = not isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout)
            failure = ModelFailure(Cause.UNREACHABLE, billable=connected)
        except openai.APIStatusError as error:
            # Some models know the limit only by its newer name, and some endpoints ignore that one.
            if (error.code, error.param, limit_name) == ("unsupported_parameter", "max_tokens", "max_tokens"):
                self._limit_name = "max_completion_tokens"
                return await self._call(body, max_tokens, timeout_s)
            cause = cause_of(error.status_code, error.response.text)
            billable = error.status_code >= 500 and error.status_code != 503
            failure = ModelFailure(cause, billable=billable, retry_after_s=_retry_after_s(error.response))
        # Out here it has no context, so that no traceback quotes the endpoint.
        raise failure

    @cached_property
    def _sdk(self) -> "openai.AsyncOpenAI":
        """It retries 408, 409, 429, 5xx and lost connections, after Retry-After or else a growing pause."""
        import openai

        hooks: dict[str, list[Any]] = {"request": [self._set_headers], "response": [_give_up_if_the_wait_is_too_long]}
        return openai.AsyncOpenAI(
            base_url=self._model.endpoint,
            api_key="set by the hook",
            max_retries=self._model.retries,
            timeout=openai.Timeout(None, connect=_CONNECT_S),
            http_client=openai.DefaultAsyncHttpxClient(event_hooks=hooks, follow_redirects=False),
        )

    async def _set_headers(self, request: "httpx2.Request") -> None:
        """The SDK adds headers from OPENAI_* variables, which were not meant for this endpoint."""
        for name in set(request.headers) - _HEADERS_SENT:
            del request.headers[name]
        if self._key:
            request.headers["authorization"] = f"Bearer {self._key}"


async def _give_up_if_the_wait_is_too_long(response: "httpx2.Response") -> None:
    """The SDK does so for a 429 alone. After a 503 it would sleep into the time-out, and the cause would be lost."""
    import anyio

    if _retry_after_s(response) >= anyio.current_effective_deadline() - anyio.current_time():
        response.headers["x-should-retry"] = "false"


def _retry_after_s(response: "httpx2.Response") -> float:
    header = response.headers.get("retry-after", "")
    with suppress(ValueError):
        return max(0.0, float(header))
    with suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(header).timestamp() - time.time())
    return 0.0
