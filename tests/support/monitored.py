"""Services in a process of their own, with a monitor on loopback."""

import asyncio
import socket
from contextlib import suppress

import httpx2
from prometheus_client.parser import text_string_to_metric_families

from tests.support.deployment import eventually, start_cli


def reserve_address(deployment):
    """Nothing listens there, and nobody is given the port by chance."""
    reserved = deployment.exits.enter_context(socket.socket())
    reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reserved.bind(("127.0.0.1", 0))
    return f"127.0.0.1:{reserved.getsockname()[1]}"


class Monitored:
    def __init__(self, deployment):
        self.deployment = deployment
        self.address = reserve_address(deployment)

    async def start(self, *words, **env):
        env["AYENAY_MONITOR"] = self.address
        self.process = await start_cli(self.deployment.home, "serve", *words, env=env, stderr=None)
        self.deployment.exits.push_async_callback(self._stop)
        await self.until("ready")
        return self

    async def get(self, path, method="GET"):
        async with httpx2.AsyncClient(trust_env=False, verify=False, timeout=30) as http:
            return await http.request(method, f"http://{self.address}{path}")

    async def until(self, words):
        """The first answer of /readyz that starts with these words."""

        async def probe():
            assert self.process.returncode is None
            with suppress(httpx2.ConnectError):
                return (answer := await self.get("/readyz")).text.startswith(words) and answer

        return await eventually(probe)

    async def samples(self):
        families = text_string_to_metric_families((await self.get("/metrics")).text)
        return [sample for family in families for sample in family.samples]

    async def values(self, name, **labels):
        samples = await self.samples()
        return [each.value for each in samples if each.name == name and labels.items() <= each.labels.items()]

    async def shows(self, name, condition, **labels):
        async def probe():
            return (values := await self.values(name, **labels)) and all(map(condition, values))

        await eventually(probe)

    async def _stop(self):
        if self.process.returncode is None:
            self.process.terminate()
        await asyncio.wait_for(self.process.wait(), 60)
