"""NATS: one broker or, where links can be cut, a cluster of three."""

import subprocess
from contextlib import suppress
from pathlib import Path

import httpx2

from tests.chaos.network import LAN, ROUTES
from tests.support.deployment import clean_environment, eventually

PORT, ROUTE_PORT, _MONITOR_PORT = 14222, 16222, 18222


class Brokers:
    def __init__(self, cluster):
        self._cluster = cluster
        self.names = [f"nats-{letter}" for letter in ("abc" if cluster.network.can_cut else "a")]
        self.addresses = {name: cluster.network.add_host(name) for name in self.names}
        self.url = ",".join(f"nats://{each[LAN]}:{PORT}" for each in self.addresses.values())

    async def start(self):
        self._web = await self._cluster.exits.enter_async_context(httpx2.AsyncClient(trust_env=False))
        version = subprocess.check_output([self._cluster.programs.nats, "--version"], text=True)
        for name in self.names:
            if self._cluster.network.can_cut and "v2.9." in version:
                # As docs/deploy.md demands: 2.9 sends no ping on a route that it is writing to, however dead.
                with self._cluster.network.on(name):
                    Path("/proc/sys/net/ipv4/tcp_retries2").write_text("3")
            self.launch(name)
        await self.whole()

    def launch(self, name):
        own, root = self.addresses[name], self._cluster.root
        routes = [f"nats://{each[ROUTES]}:{ROUTE_PORT}" for each in self.addresses.values() if each is not own]
        peers = {
            "name": root.deployment,
            "listen": f"{own[ROUTES]}:{ROUTE_PORT}",
            "no_advertise": True,
            "routes": routes,
        }
        config = root.broker_config(f"{own[LAN]}:{PORT}", self._cluster.folder / name, None, peers if routes else None)
        (file := self._cluster.home.secrets / f"{name}.conf").write_text(
            f'{config}http: "{own[LAN]}:{_MONITOR_PORT}"\n'
        )
        words = [self._cluster.programs.nats, "--config", file]
        self._cluster.launch(name, words, host=name, env=clean_environment(GOMAXPROCS=1))

    async def whole(self):
        """Wait until each has a route to every other."""

        async def probe():
            with suppress(httpx2.TransportError):
                pages = [await self._page(name, "routez") for name in self.names]
                return all(len({each["remote_id"] for each in page["routes"]}) == len(pages) - 1 for page in pages)

        await eventually(probe)

    async def attached(self, name):
        """The names of the members and services that are connected to it. A service's starts with `_`."""
        return {each.get("name", "") for each in (await self._page(name, "connz"))["connections"]} - {""}

    async def _page(self, name, page):
        return (await self._web.get(f"http://{self.addresses[name][LAN]}:{_MONITOR_PORT}/{page}")).json()
