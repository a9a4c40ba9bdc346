"""A service finds the primary among the hosts of its URL, and takes no standby for it."""

import asyncio
import socket
import sys
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

import asyncpg
import pytest

from ayenay_services.platform.database import Database, connect, with_sslmode
from tests.support.deployment import refused


def _message(letter, body):
    return letter + (len(body) + 4).to_bytes(4) + body


@asynccontextmanager
async def standby(url, promoted):
    """The real server, made to say that it is a standby until `promoted()`."""
    upstream = urlsplit(url)

    async def carry(reader, writer, change):
        try:
            while data := await reader.read(65536):
                writer.write(change(data))
        finally:
            writer.close()

    async def relay(reader, writer):
        before, after = (_message(b"S", b"in_hot_standby\0%b\0" % word) for word in (b"off", b"on"))
        as_told = bytes if promoted() else lambda data: data.replace(before, after)
        back_reader, back_writer = await asyncio.open_connection(upstream.hostname, upstream.port)
        await asyncio.gather(
            carry(reader, back_writer, bytes), carry(back_reader, writer, as_told), return_exceptions=True
        )

    server = await asyncio.start_server(relay, "127.0.0.1", 0)
    try:
        yield address_of(server.sockets[0])
    finally:
        server.close()


@pytest.fixture
def silent():
    """A host that takes a connection and never says a word."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield address_of(listener)


def address_of(listener):
    return f"127.0.0.1:{listener.getsockname()[1]}"


def with_hosts(url, *hosts):
    return url.replace(urlsplit(url).netloc.rpartition("@")[2], ",".join(hosts))


async def test_the_primary_is_found_behind_a_silent_host_and_a_standby(servers, silent):
    url = servers.endpoints.postgres
    async with standby(url, lambda: False) as other:
        db = await connect(with_hosts(url, silent, other, urlsplit(url).netloc.rpartition("@")[2]))

        assert db.get_settings().in_hot_standby == "off"
        await db.close()


async def test_a_standby_is_asked_again_while_the_old_primary_is_silent(servers, silent):
    url, answers = servers.endpoints.postgres, iter([False, False, True])
    async with standby(url, answers.__next__) as other:
        db = await connect(with_hosts(url, silent, other))

        assert db.get_settings().in_hot_standby == "off"
        assert not list(answers)
        await db.close()


async def test_a_service_does_not_read_from_a_standby(servers):
    url = servers.endpoints.postgres
    async with standby(url, lambda: False) as other:
        database = await Database(with_hosts(url, other), None, None, 1).open()

        with refused("unavailable", "only a standby answers"):
            await database.connection().__aenter__()
        database.close()


async def test_a_refused_password_is_named_rather_than_the_host_that_is_down(servers):
    url = servers.endpoints.postgres
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        hosts = address_of(closed), urlsplit(url).netloc.rpartition("@")[2]

        with pytest.raises(asyncpg.InvalidPasswordError):
            await connect(with_hosts(url, *hosts), password="wrong")


@pytest.mark.parametrize(
    "url", ["postgresql://localhost:5432,db.example:5432/a", "postgresql:///a?host=/run,db.example"]
)
def test_a_local_first_host_does_not_spare_the_others_their_certificate(url):
    assert with_sslmode(url).endswith("sslmode=verify-full")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the option")
async def test_the_kernel_is_to_drop_a_silent_postgres_or_broker(deployment):
    db = await connect(deployment.endpoints.postgres)

    for transport in (db._transport, deployment.admin.link.nats._transport._io_writer):
        connection = transport.get_extra_info("socket")
        assert connection.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
        assert 0 < connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT) < 5000
    await db.close()
