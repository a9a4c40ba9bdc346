import asyncio
import logging
import socket
import threading
import time
import traceback
from types import SimpleNamespace

import pytest

from ayenay.core.durations import Duration
from ayenay_services.platform.models import breaker
from ayenay_services.platform.models import client as model_client
from ayenay_services.platform.models.client import ModelClient
from ayenay_services.platform.models.failures import Cause, ModelFailure
from ayenay_services.platform.settings import Model
from tests.support.deployment import eventually, refused
from tests.support.models import Response, fails, says

HELLO = [{"role": "user", "content": "Hello."}]
KEY = "sk-not-a-real-key"


def client_of(server, **settings):
    return ModelClient(Model(**{"endpoint": server.url, "model": "m", "retries": 0} | settings))


async def failure_of(client):
    with pytest.raises(ModelFailure) as caught:
        await client.complete(HELLO)
    return caught.value


async def test_a_completion_has_its_text_and_token_counts(server, monkeypatch):
    monkeypatch.setenv("M_KEY", f"{KEY}\n")
    server.script("m", says([{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "Hi."}]))

    async with client_of(server, key_env="M_KEY", max_tokens=50, parameters={"temperature": 0.2}) as client:
        completion = await client.complete(HELLO, {"type": "object"})

    [call] = server.calls["m"]
    assert (completion.text, completion.input_tokens, completion.output_tokens) == ("Hi.", 100, 20)
    assert call.body == {"model": "m", "messages": HELLO, "max_tokens": 50, "temperature": 0.2}
    assert call.headers["authorization"] == f"Bearer {KEY}"


async def test_nothing_from_openai_variables_reaches_an_endpoint(server, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Proxy-Key: {KEY}\nAuthorization: Bearer {KEY}")
    server.script("m", says("Hi."))

    async with client_of(server) as client:
        await client.complete(HELLO)

    [call] = server.calls["m"]
    assert KEY not in str(call.headers)
    assert "authorization" not in call.headers


@pytest.mark.parametrize("value", ["", f"{KEY}\nmore", f"{KEY}é"])
def test_a_missing_or_garbled_key_is_refused_by_its_variables_name(server, monkeypatch, value):
    monkeypatch.setenv("M_KEY", value)

    with refused("bad_settings", "M_KEY") as caught:
        client_of(server, key_env="M_KEY")

    assert KEY not in caught.value.message


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (fails(401, f"Incorrect API key provided: {KEY}"), Cause.WRONG_KEY),
        (fails(400, "API key not valid. Please pass a valid API key."), Cause.WRONG_KEY),
        (fails(403), Cause.NO_ACCESS),
        (fails(404, "model 'llama3.2' not found"), Cause.UNKNOWN_MODEL),
        (fails(400, "Invalid model: m"), Cause.UNKNOWN_MODEL),
        (Response(404, b"Not Found"), Cause.NOT_FOUND),
        (fails(429), Cause.RATE_LIMIT),
        (fails(429, code="insufficient_quota"), Cause.NO_CREDIT),
        (fails(500), Cause.SERVER_ERROR),
        (fails(400, code="context_length_exceeded"), Cause.TOO_LONG),
        (fails(400), Cause.REFUSED),
        (fails(307, location="/elsewhere"), Cause.NOT_THE_PROTOCOL),
        (Response(200, b"<html>\xff"), Cause.NOT_THE_PROTOCOL),
        (Response(200, {"error": {"message": KEY}}), Cause.NOT_THE_PROTOCOL),
        (says("Late.", delay_s=30), Cause.TIME_OUT),
        (says("Never.", trickle=True), Cause.TIME_OUT),
    ],
)
async def test_each_failure_is_named_in_words_that_never_hold_the_key(server, monkeypatch, caplog, response, cause):
    monkeypatch.setenv("M_KEY", KEY)
    caplog.set_level(logging.DEBUG)
    server.script("m", response)

    async with client_of(server, key_env="M_KEY", timeout=Duration(0.3 if cause is Cause.TIME_OUT else 30)) as client:
        failure = await failure_of(client)

    assert failure.cause is cause
    assert KEY not in "".join(traceback.format_exception(failure)) + caplog.text


async def test_an_endpoint_that_does_not_listen_is_unreachable_and_costs_nothing(server):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        async with client_of(server, endpoint=f"http://127.0.0.1:{held.getsockname()[1]}/v1") as client:
            failure = await failure_of(client)

    assert (failure.cause, failure.billable) == (Cause.UNREACHABLE, False)


async def test_a_retry_comes_no_sooner_than_retry_after(server):
    server.script("m", fails(429, retry_after="1"), says("Hi."))

    async with client_of(server, retries=1) as client:
        assert (await client.complete(HELLO)).text == "Hi."

    first, second = server.calls["m"]
    assert second.at - first.at >= 1


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (fails(429, retry_after="60"), Cause.RATE_LIMIT),
        (fails(429, retry_after="Fri, 01 Jan 2100 00:00:00 GMT"), Cause.RATE_LIMIT),
        (fails(503, retry_after="60"), Cause.SERVER_ERROR),
    ],
)
async def test_a_retry_after_past_the_time_out_fails_as_itself_and_holds_back_later_calls(server, response, cause):
    server.script("m", response, says("Hi."))

    async with client_of(server, retries=2, timeout=Duration(5)) as client:
        assert [(await failure_of(client)).cause for _ in range(2)] == [cause, cause]

    assert len(server.calls["m"]) == 1


async def test_the_breaker_stops_calls_to_a_failing_endpoint_and_recovers_by_itself(server, monkeypatch):
    monkeypatch.setattr(breaker, "_FIRST_PAUSE_S", 60)
    server.script("m", fails(500))
    async with client_of(server) as client:
        assert {(await failure_of(client)).cause for _ in range(10)} == {Cause.SERVER_ERROR}
        assert (len(server.calls["m"]), client.problem) == (3, Cause.SERVER_ERROR)

        async def mended():
            return client.problem is None

        server.script("m", says("Hi."))
        monkeypatch.setattr(model_client, "time", SimpleNamespace(monotonic=lambda: time.monotonic() + 60))
        checking = asyncio.create_task(client.keep_checking())
        await eventually(mended)
        checking.cancel()

        assert (await client.complete(HELLO)).text == "Hi."


def test_an_open_breaker_admits_one_trial_at_a_time_after_ever_longer_pauses():
    fuse, admitted = breaker.Breaker(), []
    for now in range(200):
        try:
            fuse.admit(now, timeout_s=10)
        except ModelFailure:
            continue
        if admitted:
            with pytest.raises(ModelFailure):
                fuse.admit(now, timeout_s=10)
        admitted.append(now)
        fuse.failed(ModelFailure(Cause.WRONG_KEY), now)

    assert admitted == [0, 1, 3, 7, 15, 31, 63, 123, 183]


async def test_prompts_that_are_too_long_do_not_take_the_model_away(server):
    server.script("m", *[fails(400, code="context_length_exceeded")] * 5, says("Hi."))

    async with client_of(server) as client:
        for _ in range(5):
            await failure_of(client)

        assert client.problem is None
        assert (await client.complete(HELLO)).text == "Hi."


async def test_no_more_calls_run_at_once_than_concurrency_allows(server):
    together = threading.Barrier(3, timeout=30)
    server.script("m", lambda _: says(f"Hi, {together.wait()}.", delay_s=0.1))

    async with client_of(server, concurrency=3) as client:
        await asyncio.gather(*(client.complete(HELLO) for _ in range(9)))

    assert server.most_at_once == 3


async def test_a_model_that_refuses_max_tokens_and_low_limits_passes_its_check(server):
    def reasoning_model(call):
        if "max_tokens" in call.body:
            return fails(400, code="unsupported_parameter", param="max_tokens")
        return says("OK") if call.body["max_completion_tokens"] > 100 else fails(400, "The output limit was reached.")

    server.script("m", reasoning_model)

    async with client_of(server) as client:
        await client.check()

    assert client.problem is None
    assert [call.body.get("max_completion_tokens") for call in server.calls["m"]] == [None, 16, 4096]
