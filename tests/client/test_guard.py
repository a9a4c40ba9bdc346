import asyncio
from pathlib import Path

import pytest

import ayenay
from ayenay import Vote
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
