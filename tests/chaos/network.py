"""Where the servers live: on loopback addresses, or in network namespaces whose links can be cut."""

import ctypes
import os
import secrets
import subprocess
from contextlib import ExitStack, contextmanager, nullcontext

from tests.deploy.containers import loopback_addresses

# Members and services reach servers over the first. Brokers reach each other over the second.
LAN, ROUTES = "lan", "routes"
_SUBNETS = {LAN: "10.0.0", ROUTES: "10.0.1"}


class Loopback:
    can_cut = False

    def __init__(self):
        self._free = loopback_addresses()
        self.here = next(self._free)

    def add_host(self, _name):
        return dict.fromkeys(_SUBNETS, next(self._free))

    def on(self, _name):
        return nullcontext()


class Namespaces:
    """A namespace for each host, joined by two bridges in one more, which this process enters.

    The machine's own network is never touched, and nothing in here can reach it.
    """

    can_cut = True
    here = f"{_SUBNETS[LAN]}.1"

    def __init__(self):
        self._prefix = f"ayenay-chaos-{secrets.token_hex(4)}"
        self._exits = ExitStack()
        self._hosts = 1

    def __enter__(self):
        with self._exits as exits:
            self._make("hub")
            for bridge, subnet in _SUBNETS.items():
                self._ip("hub", f"link add {bridge} up type bridge", f"address add {subnet}.1/24 dev {bridge}")
            exits.enter_context(self.on("hub"))
            self._exits = exits.pop_all()
        return self

    def __exit__(self, *_):
        self._exits.close()

    def add_host(self, name):
        """Gives its address on each bridge."""
        self._make(name)
        self._hosts += 1
        addresses = {bridge: f"{subnet}.{self._hosts}" for bridge, subnet in _SUBNETS.items()}
        for bridge, address in addresses.items():
            peer = f"peer name {bridge} netns {self._prefix}-{name}"
            self._ip("hub", f"link add {name}-{bridge} up master {bridge} type veth {peer}")
            self._ip(name, f"address add {address}/24 dev {bridge}", f"link set {bridge} up")
        return addresses

    @contextmanager
    def on(self, name):
        """The processes and sockets that this thread makes meanwhile belong to that host. Do not await in it."""
        with open("/proc/thread-self/ns/net") as before, open(f"/run/netns/{self._prefix}-{name}") as there:  # noqa: PTH123
            _enter(there)
            try:
                yield
            finally:
                _enter(before)

    @contextmanager
    def cut(self, name, *bridges):
        """Packets vanish, and neither end is told."""
        self._ip("hub", *(f"link set {name}-{bridge} nomaster" for bridge in bridges))
        try:
            yield
        finally:
            self._ip("hub", *(f"link set {name}-{bridge} master {bridge}" for bridge in bridges))

    def _make(self, name):
        namespace = f"{self._prefix}-{name}"
        self._exits.callback(subprocess.run, ["ip", "netns", "delete", namespace], start_new_session=True)
        subprocess.run(["ip", "netns", "add", namespace], check=True)
        self._ip(name, "link set lo up")

    def _ip(self, name, *commands):
        words = ["ip", "-netns", f"{self._prefix}-{name}", "-batch", "-"]
        subprocess.run(words, input="\n".join(commands), text=True, check=True)


def _enter(namespace):
    """`os.setns` needs Python 3.12."""
    if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), 0):
        raise OSError(number := ctypes.get_errno(), os.strerror(number))
