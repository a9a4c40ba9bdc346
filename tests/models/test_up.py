"""From `ayenay.toml` to a verdict, as the real processes that a user starts."""

import pytest

from ayenay.client.home import Home
from ayenay_services.local.processes import Processes
from tests.platform.test_tracing import receiver, spans  # noqa: F401
from tests.support.deployment import Deployment, cli, eventually
from tests.support.models import agent_table, fails, votes
from tests.support.stacks import kill, pids, stopped_afterwards, survivors, up

KEY = "sk-not-a-real-key"


@pytest.fixture
async def fresh(tmp_path):
    async with stopped_afterwards(Home(tmp_path / "home")) as home:
        yield home


async def test_up_enrols_starts_and_supervises_the_configured_agents(fresh, server, receiver, tmp_path):  # noqa: F811
    def keyed(call):
        right = call.headers.get("authorization") == f"Bearer {KEY}"
        return votes("approve", "A private reason.") if right else fails(401)

    server.script("m", keyed)
    (config := tmp_path / "ayenay.toml").write_text(
        'log_level = "debug"\n'
        + agent_table("ash", server.url, model="m", key_env="M_KEY", family="one")
        + agent_table("birch", server.url, model="m", key_env="M_KEY", councils=["ops"])
    )
    collector = f"http://127.0.0.1:{receiver.server_port}"
    env = {"M_KEY": KEY, "OTEL_EXPORTER_OTLP_ENDPOINT": collector}

    agents = (await up(fresh, "--config", config, env=env))["agents"]

    assert (agents["ash"], agents["birch"]["code"]) == (None, "unknown_council")
    async with Deployment(fresh) as deployment:
        await kill(fresh, "agent-ash")
        await deployment.admin.apply_policy(
            'default_council = "default"\n[councils.default]\n[councils.ops]\n'
            '[[rules]]\naction = "db.*"\ncouncil = "ops"'
        )
        first = await cli(fresh, "propose", "fs.delete", "--rationale", "A private aim.", "--wait", "60s", env=env)

        async def birch_runs():
            return "agent-birch" in pids(fresh)

        await eventually(birch_runs)
        second = await deployment.admin.propose("db.drop", wait=60)
        members = {each.name: (each.family, each.councils) for each in await deployment.admin.members()}

        async def birch_is_given_up():
            return "agent birch: not started: it was revoked" in (fresh.logs / "up.log").read_text()

        await deployment.admin.revoke("birch")
        await eventually(birch_is_given_up)
        assert [name for name in Processes(fresh).marks() if name.startswith("agent-")] == ["agent-ash"]
    assert (first.code, second.state) == (0, "approved")
    assert (members["ash"], members["birch"]) == (("one", ("default",)), (None, ("ops",)))

    await cli(fresh, "down")

    assert survivors(fresh) == []
    [span] = [span for span in spans(receiver) if span.name == "chat m"][:1]
    counts = {each.key: each.value.int_value for each in span.attributes}
    assert (counts["gen_ai.usage.input_tokens"], counts["gen_ai.usage.output_tokens"]) == (100, 20)
    written = b"".join([*receiver.bodies, *(log.read_bytes() for log in fresh.logs.glob("agent-*"))])
    assert KEY.encode() not in written and b"A private" not in written


async def test_a_missing_key_or_an_unknown_agent_is_refused_before_anything_starts(fresh, server, tmp_path):
    (config := tmp_path / "ayenay.toml").write_text(agent_table("ash", server.url, key_env="UNSET_KEY"))

    keyless = await cli(fresh, "up", "--detach", "--config", config)
    misspelt = await cli(fresh, "agent", "asj", "--config", config)

    assert (keyless.code, "UNSET_KEY" in keyless.err, pids(fresh)) == (1, True, {})
    assert (misspelt.code, "did you mean 'ash'" in misspelt.err) == (1, True)
