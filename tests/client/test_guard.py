import asyncio
import functools
import threading
from pathlib import Path

import pytest

import ayenay
from ayenay import Vote
from ayenay.client.client import Client
from tests.support.deployment import refused


@pytest.fixture
async def bot(deployment, monkeypatch):
    """The environment names this member. Its one voter rejects whatever mentions prod."""

    async def judge(ballot):
        return Vote("reject", "not on a Friday") if "prod" in ballot.args.values() else Vote("approve")

    deployment.serve(await deployment.member("ash", "default"), vote=judge)
    bot = await deployment.member("bot")
    monkeypatch.setenv("AYENAY_URL", deployment.url)
    monkeypatch.setenv("AYENAY_CREDS", str(deployment.home.creds_file("bot")))
    return bot


async def test_a_guarded_function_runs_under_a_grant_for_all_its_arguments(bot):
    @ayenay.guard("db.migrate", rationale=lambda revision: f"to {revision}", undo=("db.migrate", {"revision": "a0"}))
    def migrate(revision, env="test", folder=Path("/srv")):
        return f"at {revision}"

    assert await asyncio.to_thread(migrate, "a1") == "at a1"

    [decision] = await bot.log()
    assert decision.args == {"revision": "a1", "env": "test", "folder": "/srv"}
    assert (decision.rationale, decision.undo.args, decision.execution) == ("to a1", {"revision": "a0"}, "succeeded")


async def test_a_rejected_call_does_not_start_and_raises_the_dissent(bot):
    calls = []

    class Migrator:
        @ayenay.guard("db.migrate")
        async def migrate(self, env):
            calls.append(env)

    await Migrator().migrate("test")
    with refused("rejected", "not on a Friday") as caught:
        await Migrator().migrate(env="prod")

    assert calls == ["test"]
    assert caught.value.decision.dissent[0].member == "ash"


async def test_an_exception_is_reported_as_failed_and_raised_unchanged(bot):
    @ayenay.guard("db.migrate")
    async def migrate():
        raise LookupError("holds a secret")

    with pytest.raises(LookupError):
        await migrate()

    [decision] = await bot.log()
    assert (decision.execution, decision.outcome_detail) == ("failed", "raised LookupError")


async def test_a_key_lets_the_function_run_once(bot):
    calls = []

    @ayenay.guard("mail.send", key=lambda to: f"welcome-{to}")
    async def welcome(to):
        calls.append(to)

    await welcome("ash")
    with refused("already_claimed"):
        await welcome("ash")
    assert calls == ["ash"]


async def test_with_no_credentials_or_no_json_nothing_runs(bot, monkeypatch):
    @ayenay.guard("db.migrate")
    async def migrate(value):
        pytest.fail("it ran")

    for value in (object(), float("nan")):
        with refused("malformed", "JSON"):
            await migrate(value)
    monkeypatch.delenv("AYENAY_CREDS")
    with refused("bad_credentials", "AYENAY_CREDS"):
        await migrate(1)


async def test_only_a_methods_first_argument_is_kept_from_the_voters(bot):
    @ayenay.guard("db.drop")
    async def drop(cls):
        pytest.fail("it ran")

    with refused("rejected"):
        await drop("prod")


async def test_a_coroutine_from_a_plain_function_is_not_reported_as_succeeded(bot):
    async def migrate():
        pytest.fail("it ran")

    guarded = ayenay.guard("db.migrate")(functools.wraps(migrate)(lambda: migrate()))

    with pytest.raises(TypeError, match="async def"):
        await asyncio.to_thread(guarded)
    assert (await bot.log())[0].execution == "failed"


async def test_a_call_that_is_cancelled_as_its_claim_is_granted_gives_up_the_lease(bot, monkeypatch):
    loop, claim, cancelled = asyncio.get_running_loop(), Client.claim, threading.Event()

    async def claim_and_be_cancelled(*args):
        standing = await claim(*args)
        loop.call_soon_threadsafe(lambda: (call.cancel(), cancelled.set()))
        cancelled.wait()
        return standing

    @ayenay.guard("db.migrate")
    async def migrate():
        pytest.fail("it ran")

    monkeypatch.setattr(Client, "claim", claim_and_be_cancelled)
    call = asyncio.create_task(migrate())

    with pytest.raises(asyncio.CancelledError):
        await call
    assert (await bot.log())[0].execution == "failed"
