"""Each server is believed only under the right CA and the right name. pgbouncer stands in front of Postgres."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import nats
import pytest
from msgspec.structs import replace

import ayenay
from ayenay.client.home import locate
from ayenay.client.tls import read_ca
from ayenay_services.local.catalog import SERVICES
from ayenay_services.local.certificates import issue
from ayenay_services.local.programs import as_postgres, find_programs
from ayenay_services.platform.database import connect, with_sslmode
from ayenay_services.platform.identity import Identity, database_role
from ayenay_services.platform.redis import check_certificate, open_redis
from ayenay_services.platform.settings import Channel
from tests.support import history
from tests.support.deployment import Deployment, eventually, refused
from tests.support.ledgers import recount

WRONG_CA, WRONG_HOST = "set AYENAY_CA", "a name that the certificate lists"


class Secured:
    """Servers whose certificate names 127.0.0.1, and not localhost."""

    def __init__(self, folder, exits):
        self.folder, self._exits = folder, exits
        issue(folder / "other", ["127.0.0.1"])
        issue(folder, ["127.0.0.1"])
        self.cert, self.key = folder / "server.pem", folder / "server.key"
        self.ca, self.other_ca = read_ca(folder / "ca.pem"), read_ca(folder / "other" / "ca.pem")

    async def start(self, program, config, **options):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        (file := self.folder / f"{port}.conf").write_text(config(port))
        server = self._exits.enter_context(subprocess.Popen([*program, file], cwd=self.folder, **options))
        self._exits.callback(server.kill)

        async def listens():
            assert server.poll() is None
            with socket.socket() as knock:
                return knock.connect_ex(("127.0.0.1", port)) == 0

        await eventually(listens)
        return port


@pytest.fixture
def secured():
    # pgbouncer runs as another user under root, who cannot enter pytest's folders.
    with tempfile.TemporaryDirectory() as folder, ExitStack() as exits:
        yield Secured(Path(folder), exits)


@pytest.fixture
async def pooled(secured, servers, home):
    """The URL of the test's database, through pgbouncer in transaction mode."""
    if not (program := shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")):
        pytest.skip("pgbouncer is not installed")
    direct = urlsplit(home.endpoints().postgres)
    passwords = {database_role(name): each for name, each in servers.root.database_passwords().items()}
    users = passwords | {direct.username: direct.password}
    (secured.folder / "users").write_text("".join(f'"{name}" "{each}"\n' for name, each in users.items()))
    if user := as_postgres().get("user"):
        for path in (secured.folder, secured.key):
            os.chown(path, user, -1)

    def config(port):
        return f"""
[databases]
* = host={direct.hostname} port={direct.port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users
pool_mode = transaction
default_pool_size = 3
server_round_robin = 1
client_tls_sslmode = require
client_tls_cert_file = {secured.cert}
client_tls_key_file = {secured.key}
"""

    port = await secured.start([program, "--quiet"], config, **as_postgres())
    return f"postgresql://{direct.username}:{direct.password}@127.0.0.1:{port}{direct.path}?sslmode=verify-full"


async def test_the_broker_is_verified(secured, servers, monkeypatch):
    def config(port):
        return servers.root.broker_config(f"127.0.0.1:{port}", Path("accounts"), (secured.cert, secured.key))

    url = f"tls://127.0.0.1:{await secured.start([find_programs().nats, '--config'], config)}"
    bare = servers.home.credentials(servers.endpoints.admin)
    bare.reaching(url, secured.ca).write(file := secured.folder / "admin.creds")
    for name in ("AYENAY_URL", "AYENAY_CA"):
        monkeypatch.delenv(name, raising=False)
    async with ayenay.connect(creds=file) as me:
        assert me.link.nats.is_connected
    for wrong_url, ca, words in (
        (url, secured.other_ca, WRONG_CA),
        (url, None, WRONG_CA),
        (url.replace("127.0.0.1", "localhost"), secured.ca, WRONG_HOST),
        (url.replace("tls:", "nats:"), secured.ca, "starts with tls://"),
        (servers.endpoints.nats.replace("nats:", "tls:"), secured.ca, "offers no TLS"),
    ):
        with refused("bad_settings", words):
            await ayenay.connect(wrong_url, bare.reaching(None, ca))
    monkeypatch.setenv("AYENAY_CA", str(secured.folder / "ca.pem"))
    async with ayenay.connect(url, bare) as me:
        assert me.link.nats.is_connected
    with refused("bad_credentials"):
        locate(url, None, None)

    plain_client = await nats.connect(servers.endpoints.nats, user_credentials=str(file))
    assert plain_client.is_connected
    await plain_client.close()


async def test_redis_is_verified(secured):
    def config(port):
        files = f"tls-cert-file {secured.cert}\ntls-key-file {secured.key}"
        return f'bind 127.0.0.1\nport 0\ntls-port {port}\ntls-auth-clients no\nsave ""\n{files}\n'

    port = await secured.start([find_programs().redis], config)

    async def ping(host, ca):
        async with open_redis(f"rediss://{host}:{port}?socket_connect_timeout=60&socket_timeout=60", ca) as redis:
            await check_certificate(redis)
            return await redis.ping()

    assert await ping("127.0.0.1", secured.ca)
    with refused("bad_settings", WRONG_CA):
        await ping("127.0.0.1", secured.other_ca)
    with refused("bad_settings", WRONG_HOST):
        await ping("localhost", secured.ca)


async def test_postgres_is_verified(secured, pooled, home, monkeypatch):
    monkeypatch.delenv("PGSSLMODE")
    for url, ca, words in (
        (pooled, secured.other_ca, WRONG_CA),
        (pooled.replace("verify-full", "require"), secured.other_ca, WRONG_CA),
        (pooled.replace("127.0.0.1", "localhost"), secured.ca, WRONG_HOST),
        # This reaches loopback, and is not known for its address.
        (pooled.replace("127.0.0.1", "127.1").partition("?")[0], secured.other_ca, WRONG_CA),
        (f"{home.endpoints().postgres}?sslmode=verify-full", secured.ca, "offers no TLS"),
    ):
        with refused("bad_settings", words):
            await connect(url, ca)
    await (await connect(f"{pooled}&sslrootcert={secured.folder / 'ca.pem'}", secured.other_ca)).close()


def test_only_another_machine_is_verified_unasked(monkeypatch):
    for name in ("PGSSLMODE", "PGHOST"):
        monkeypatch.delenv(name, raising=False)
    assert with_sslmode("postgresql://db.example/a") == "postgresql://db.example/a?sslmode=verify-full"
    assert with_sslmode("postgresql:///a?host=db") == "postgresql:///a?host=db&sslmode=verify-full"
    for rest in ("db.example/a?sslmode=disable", "ash:pw@127.0.0.1:5432/a", "[::1]/a", "localhost", "/a", "%2Frun/a"):
        assert with_sslmode(f"postgresql://{rest}") == f"postgresql://{rest}"


async def test_only_a_direct_connection_keeps_prepared_statements(secured, pooled, home):
    for url, kept in ((home.endpoints().postgres, 1), (pooled, 0)):
        db = await connect(url, secured.ca)
        assert await db.fetchval("SELECT count(*) FROM pg_prepared_statements") == kept
        await db.close()


@pytest.mark.slow
async def test_every_kind_of_entry_is_written_through_the_pooler(secured, pooled, home):
    async with Deployment(home) as deployment:
        direct = deployment.endpoints
        deployment.endpoints = replace(direct, postgres=pooled)
        await deployment.start_services(*SERVICES, channels={"team": Channel()}, ca=secured.folder / "ca.pem")
        deployment.endpoints = direct
        await history.play(deployment)
        assert (await recount(deployment)).verdicts.keys() >= history.VERDICTS.keys()
    db = await connect(pooled, secured.ca, user=database_role("quorum"), password=password_of(home, "quorum"))
    assert await db.fetchval("SHOW idle_in_transaction_session_timeout") == "4s"
    await db.close()


def password_of(home, service):
    return Identity.read(home.secrets, service).database_password


async def test_the_gateway_serves_no_https_without_its_certificate(secured, deployment):
    url = deployment.reserve_http().replace("http:", "https:")
    with refused("bad_settings", "AYENAY_TLS_CERT"):
        await deployment.start_services("gateway", http=url)
    with refused("bad_settings", "its key"):
        await deployment.start_services("gateway", http=url, tls_cert=secured.cert, tls_key=secured.folder / "ca.key")
