"""`./run test-deploy`: three brokers, from the configuration that `ayenay init --kubernetes` writes."""

import asyncio
import re
import subprocess
from contextlib import AsyncExitStack

import httpx2

from ayenay import Credentials
from ayenay.client.link import Link
from ayenay.wire import subjects
from ayenay_services.local.init import ADMIN_FILE, Plan, initialise
from ayenay_services.local.programs import find_programs
from tests.deploy.containers import loopback_addresses
from tests.support.deployment import eventually


async def test_three_brokers_pass_messages_on_and_admit_no_route_without_the_password(tmp_path):
    free = loopback_addresses()
    *nodes, stray = addresses = [next(free) for _ in range(4)]
    root = initialise(tmp_path, Plan(tls=True, namespace="ayenay", hosts=tuple(addresses)))
    config = (tmp_path / "nats/nats.conf").read_text().replace("/run/ayenay", str(tmp_path / "nats"))
    config = re.sub(r"nats-(\d)\.nats-routes", lambda found: nodes[int(found[1])], config)
    admin = Credentials.read(tmp_path / ADMIN_FILE)

    async with AsyncExitStack() as exits:
        web = await exits.enter_async_context(httpx2.AsyncClient(trust_env=False))
        for address in addresses:
            own = config.replace("0.0.0.0", address).replace("/var/lib/nats", str(tmp_path / address))
            (file := tmp_path / f"{address}.conf").write_text(
                own.replace("//route:", "//route:wrong") if address == stray else own
            )
            words = [find_programs().nats, "--config", file, "--log", tmp_path / f"{address}.log"]
            exits.callback(exits.enter_context(subprocess.Popen(words)).kill)

        async def peers(address):
            try:
                routes = (await web.get(f"http://{address}:8222/routez")).json()["routes"]
            except httpx2.ConnectError:
                return None
            return len({route["remote_id"] for route in routes})

        async def formed_without_the_stray():
            log = tmp_path / f"{stray}.log"
            refused = log.exists() and "Authorization Violation" in log.read_text()
            return refused and [await peers(address) for address in addresses] == [2, 2, 2, 0]

        await eventually(formed_without_the_stray)
        ledger = Credentials.parse(root.identity("ledger").creds).reaching(None, admin.ca)
        near = await Link(f"tls://{nodes[0]}:4222", admin).open()
        far = await Link(f"tls://{nodes[2]}:4222", ledger).open()
        for link in (near, far):
            exits.push_async_callback(link.close)
        heard = asyncio.Event()
        await near.nats.listen(subjects.EVENTS, lambda *_: heard.set())

        async def crosses():
            await far.nats.publish(subjects.event("checkpoint"), b"{}")
            return heard.is_set()

        await eventually(crosses)
