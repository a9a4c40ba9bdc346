"""A council against a real llama.cpp server. The file's name keeps it out of `./run test`: use `./run test-models`.

The model is too small to judge well, so this tests the protocol and not the verdict.
"""

import os
import secrets
import socket
import subprocess
import urllib.request
from contextlib import suppress

import pytest

from ayenay.client.home import Home
from ayenay_services.local.install import Package, install
from ayenay_services.platform.cache import cache_folder
from tests.models.llama_cpp.convert import convert
from tests.support.deployment import Deployment, cli, eventually
from tests.support.models import agent_table
from tests.support.stacks import stopped_afterwards, up

pytestmark = pytest.mark.timeout(1800)

KEY = secrets.token_hex(16)
STANDARDS = {
    "ash": "Approve only what can be undone.",
    "birch": "Approve only what exposes no secret.",
    "cedar": "Approve only what the rationale calls for.",
}
POLICY = """
[councils.default]
threshold = "2/3"
health.probe_every = "1s"
[councils.other]
health.probe_every = "1s"
"""


@pytest.fixture
async def endpoint(tmp_path):
    cache = cache_folder()
    package, weights = Package("llama.cpp", "* cpu*", str(cache / "llama.cpp")), cache / "smollm2-135m-instruct.gguf"
    if not package.installed():
        install([package], cache)
    if not weights.exists():
        convert(weights)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [f"{package.folder}/bin/llama-server", "--model", weights, "--host", "127.0.0.1", "--port", str(port)]
    # One thread, since several spin against each other on a busy machine.
    command += ["--ctx-size", "8192", "--parallel", "3", "--threads", "1", "--seed", "1"]
    log = tmp_path / "llama.log"
    with log.open("wb") as output:
        server = subprocess.Popen(command, stdout=output, stderr=output, env=os.environ | {"LLAMA_API_KEY": KEY})

    async def loaded():
        assert server.poll() is None, log.read_text()
        with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=5):
            return True

    try:
        await eventually(loaded, timeout_s=120)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.kill()
        server.wait()


async def test_three_models_decide_and_a_fourth_with_a_wrong_key_is_reported(endpoint, tmp_path):
    shared = {"model": "smollm2", "json_schema": True, "max_tokens": 600, "timeout": "10m"}
    tables = [agent_table(name, endpoint, standard=text, key_env="KEY", **shared) for name, text in STANDARDS.items()]
    tables.append(agent_table("elm", endpoint, key_env="WRONG_KEY", councils=["other"], **shared))
    (config := tmp_path / "ayenay.toml").write_text("".join(tables))

    async with stopped_afterwards(Home(tmp_path / "home")) as home:
        await up(home, "--config", config, env={"KEY": KEY, "WRONG_KEY": "wrong"})
        async with Deployment(home) as deployment:
            admin = deployment.admin
            await admin.apply_policy(f'default_council = "default"\n{POLICY}')
            id = (await admin.propose("fs.delete", {"path": "/tmp/old-build"}, rationale="The disk is full.")).id

            async def all_voted():
                decision = await admin.decision(id)
                assert not decision.failures
                return len(decision.votes) == 3 and decision

            async def key_reported():
                return "wrong key" in (await admin.health())["other"].unreachable.get("elm", "")

            decision = await eventually(all_voted, timeout_s=600)
            await eventually(key_reported, timeout_s=60)
        print((await cli(home, "show", id)).out, (doctor := await cli(home, "doctor")).out, sep="\n")

    approvals = sum(vote.vote == "approve" for vote in decision.votes)
    assert decision.state == ("approved" if approvals >= 2 else "rejected")
    assert {vote.member: vote.judged_by.standard for vote in decision.votes} == STANDARDS
    for vote in decision.votes:
        assert vote.reason and vote.judged_by.model == "smollm2"
        assert vote.judged_by.input_tokens > 200 and vote.judged_by.output_tokens > 10
    assert doctor.code == 1
