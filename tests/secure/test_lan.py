"""An agent on another machine, which is here another network namespace."""

import asyncio
import os
import secrets
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ayenay import Credentials
from ayenay.client.home import Home
from ayenay_services.local import lan
from ayenay_services.local.stack import AYENAY
from tests.support.deployment import clean_environment, finish, refused
from tests.support.stacks import pids

SERVER, AGENT = "10.77.0.1", "10.77.0.2"
FETCH = """
import ssl, sys, urllib.request as web
tls = web.HTTPSHandler(context=ssl.create_default_context(cafile=sys.argv[2]))
print(web.build_opener(web.ProxyHandler({}), tls).open(sys.argv[1]).status)
"""


@pytest.fixture
def machines():
    """Two namespaces, joined by a cable and to nothing else."""
    if os.geteuid() or not shutil.which("ip"):
        pytest.skip("network namespaces need root and iproute2")
    server, agent = names = [f"ayenay-{secrets.token_hex(4)}" for _ in range(2)]
    if (made := subprocess.run(["ip", "netns", "add", server], capture_output=True, text=True)).returncode:
        pytest.skip(f"no network namespace can be made here: {made.stderr.strip()}")
    try:
        steps = [f"netns add {agent}", f"link add lan netns {server} type veth peer name lan netns {agent}"]
        for name, address in zip(names, (SERVER, AGENT), strict=True):
            steps += [
                f"-n {name} {each}" for each in (f"addr add {address}/24 dev lan", "link set lan up", "link set lo up")
            ]
        for step in steps:
            subprocess.run(["ip", *step.split()], check=True)
        yield names
    finally:
        for name in names:
            subprocess.run(["ip", "netns", "delete", name])


async def on(machine, home, *command, **variables):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
    environment = clean_environment(AYENAY_HOME=home.path, **variables)
    words = ["ip", "netns", "exec", machine, *map(str, command)]
    return await finish(await asyncio.create_subprocess_exec(*words, env=environment, **pipes))


def beyond_loopback(home):
    """The ports that listen on anything else, in the namespace of the stack."""
    with Path(f"/proc/{pids(home)['nats']}/net/tcp").open() as table:
        listening = [row[1].split(":") for line in table if (row := line.split())[3] == "0A"]
    return {int(port, 16) for address, port in listening if address != "0100007F"}


@pytest.mark.slow
async def test_one_file_is_all_that_an_agent_on_another_machine_needs(machines, fresh, tmp_path):
    server, agent = machines
    creds, elsewhere = tmp_path / "bot.creds", Home(tmp_path / "elsewhere")

    async def here(*words):
        return await on(server, fresh, *AYENAY, *words, "--json")

    async def there(*words, **variables):
        return await on(agent, elsewhere, *AYENAY, *words, "--json", AYENAY_CREDS=creds, **variables)

    started = await here("up", "-d", "--listen", SERVER)
    assert started.json.get("public_nats") == f"tls://{SERVER}:4222", started
    assert beyond_loopback(fresh) == {4222, 8443}
    added = await here("member", "add", "bot", "--out", creds)
    assert (added.code, added.err) == (0, "")
    assert (await there("member", "rotate", "bot")).code == 0
    assert Credentials.read(creds).url == f"tls://{SERVER}:4222"
    page = f"{started.json['public_http']}/openapi.json"
    assert (await on(agent, elsewhere, sys.executable, "-c", FETCH, page, fresh.ca_file())).out == "200\n"
    assert (await here("up", "-d", "--local")).json["error"]["code"] == "conflict"

    await here("down")
    assert (await here("up", "-d")).json["public_nats"] == f"tls://{SERVER}:4222"
    assert "bot" in {each["name"] for each in (await there("member", "list")).json}

    await here("down")
    assert "public_nats" not in (await here("up", "-d", "--local")).json
    assert beyond_loopback(fresh) == set()
    assert (await here("member", "list")).code == 0


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("0.0.0.0", None, None, None), "--public-host"),
        (("10.0.0.1:4222", None, None, None), "with no port"),
        (("10.0.0.1", "https://a", None, None), "--public-host"),
        (("10.0.0.1", None, 9, 9), "cannot share"),
        ((None, "a", None, None), "need --listen"),
    ],
)
def test_a_way_to_listen_that_cannot_work_is_refused(options, words):
    with refused("bad_settings", words):
        lan.choose(None, *options)


def test_a_new_address_keeps_the_name_and_the_ports():
    named, unnamed = lan.Lan("10.0.0.1", "oak", 1, 2), lan.Lan("10.0.0.1", "10.0.0.1", 1, 2)
    assert lan.choose(named, "10.0.0.2", None, None, None) == lan.Lan("10.0.0.2", "oak", 1, 2)
    assert lan.choose(unnamed, "10.0.0.2", None, None, None).host == "10.0.0.2"
