"""How a local stack is open to other machines. It is kept in the home, since their agents rely on it."""

import re
import socket
from ipaddress import ip_address

import msgspec

from ayenay.client.credentials import write_private
from ayenay.client.home import Home
from ayenay.wire.errors import Code, Error

NATS_PORT, HTTP_PORT = 4222, 8443


class Lan(msgspec.Struct, frozen=True):
    """`address` is where the broker and the gateway listen, and `host` is what other machines call this one."""

    address: str
    host: str
    nats_port: int
    http_port: int

    @property
    def from_here(self) -> str:
        """The address by which this machine reaches them."""
        return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.address, self.address)

    def check_ports(self) -> None:
        """Other machines know these ports, so no others will do."""
        family = socket.AF_INET6 if ":" in self.address else socket.AF_INET
        for port in (self.nats_port, self.http_port):
            try:
                socket.create_server((self.address, port), family=family).close()
            except OSError as error:
                raise Error(
                    Code.STACK_FAILED,
                    f"cannot listen on {host_port(self.address, port)}: {error.strerror}. Choose with --listen,"
                    " --nats-port and --http-port, or go back to loopback with --local.",
                ) from None


def choose(last: Lan | None, listen: str | None, host: str | None, nats_port: int | None, http_port: int | None) -> Lan:
    """What is not given stays as it was."""
    if listen is None and last is None:
        raise Error(Code.BAD_SETTINGS, "a public host and fixed ports need --listen")
    try:
        address = ip_address(last.address if last and listen is None else str(listen).strip("[]"))
    except ValueError:
        raise Error(
            Code.BAD_SETTINGS,
            f"--listen takes one of this machine's IP addresses, with no port, and {listen!r} is none;"
            " a name goes in --public-host",
        ) from None
    named = last.host if last and last.host != last.address else None
    host = (host or named or str(address)).strip("[]")
    if not _is_host(host):
        raise Error(Code.BAD_SETTINGS, f"other machines cannot connect to {host!r}; name this one with --public-host")
    nats_port = nats_port or (last.nats_port if last else NATS_PORT)
    http_port = http_port or (last.http_port if last else HTTP_PORT)
    if nats_port == http_port:
        raise Error(Code.BAD_SETTINGS, f"the broker and the gateway cannot share port {nats_port}")
    return Lan(str(address), host, nats_port, http_port)


def recall(home: Home) -> Lan | None:
    file = home.path / "lan.json"
    try:
        return msgspec.json.decode(file.read_bytes(), type=Lan) if file.exists() else None
    except msgspec.DecodeError as error:
        raise Error(Code.BAD_SETTINGS, f"{file} is damaged ({error}); `ayenay up --local` removes it") from None


def remember(home: Home, lan: Lan | None) -> None:
    if lan:
        write_private(home.path / "lan.json", msgspec.json.encode(lan))
    else:
        (home.path / "lan.json").unlink(missing_ok=True)


def host_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _is_host(text: str) -> bool:
    try:
        return not ip_address(text).is_unspecified
    except ValueError:
        return bool(re.fullmatch(r"[A-Za-z0-9_-]{1,63}(\.[A-Za-z0-9_-]{1,63})*", text))
