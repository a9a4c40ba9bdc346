"""Real NATS, Postgres and Redis: in containers where a Docker engine answers, and else the local stack's."""

import asyncio
import hashlib
import hmac
import os
import shutil
from base64 import b64encode
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from ayenay.client.home import Endpoints, Home
from ayenay_services.local.provision import Root, provision
from ayenay_services.local.stack import Stack, make_home
from ayenay_services.platform.identity import database_role
from ayenay_services.platform.migrations import migrate

_MEMORY = Path("/dev/shm")
_ROOM_BYTES = 4 * 1024**3


@dataclass
class Servers:
    """The database of `endpoints` is migrated and empty. Each test works on a clone of it."""

    home: Home
    root: Root
    endpoints: Endpoints

    async def clone(self, db, name):
        """`db` is a connection to another database."""
        # A test makes dozens of connections. This is repeated, since any migration sets the passwords anew.
        passwords = {database_role(name): each for name, each in self.root.database_passwords().items()}
        passwords["ayenay"] = self.root.postgres_password
        await db.execute(";".join(f"ALTER ROLE {role} PASSWORD '{_cheap(each)}'" for role, each in passwords.items()))
        strategy = "STRATEGY file_copy" if db.get_server_version().major >= 15 else ""
        await db.execute(f"CREATE DATABASE {name} TEMPLATE ayenay {strategy}")


def _cheap(password):
    """The password as Postgres stores it for SCRAM (RFC 5803), with one round of hashing and not 4,096."""
    salt = b"sixteen bytes..."
    salted = hashlib.pbkdf2_hmac("sha256", password.encode(), salt, 1)
    client, server = (hmac.digest(salted, side, "sha256") for side in (b"Client Key", b"Server Key"))
    salt, stored, server = (b64encode(each).decode() for each in (salt, hashlib.sha256(client).digest(), server))
    return f"SCRAM-SHA-256$1:{salt}${stored}:{server}"


def scratch_folder():
    """In memory where there is room. No test crashes these servers: those that do have a stack of their own."""
    roomy = os.access(_MEMORY, os.W_OK) and shutil.disk_usage(_MEMORY).free > _ROOM_BYTES
    return TemporaryDirectory(prefix="ayenay-tests-", dir=_MEMORY if roomy else None)


def docker_answers():
    if os.getenv("AYENAY_TEST_SERVERS") == "local":
        return False
    import docker

    try:
        return docker.from_env(timeout=3).ping()
    except (docker.errors.DockerException, OSError):
        return False


@contextmanager
def start_servers(folder):
    home = Home(folder)
    if docker_answers():
        with _containers(home) as servers:
            yield servers
    else:
        with Stack(home, services=()) as stack:
            yield Servers(home, stack.root, stack.endpoints)


@contextmanager
def _containers(home):
    from testcontainers.core.container import DockerContainer
    from testcontainers.core.wait_strategies import LogMessageWaitStrategy

    # The engine may be on another machine, and this Postgres has no TLS.
    os.environ.setdefault("PGSSLMODE", "prefer")
    make_home(home)
    root = provision(home.secrets, home.members)
    config = home.path / "nats.conf"
    config.write_text(root.broker_config("0.0.0.0:4222", Path("/tmp/accounts")))
    nats = DockerContainer("nats:2.11", command="--config /nats.conf").with_volume_mapping(config, "/nats.conf")
    postgres = DockerContainer("postgres:18").with_envs(
        POSTGRES_USER="ayenay", POSTGRES_PASSWORD=root.postgres_password
    )
    redis = DockerContainer("redis:8", command=f"redis-server --requirepass {root.redis_password}")
    with ExitStack() as exits:

        def address(container, port, ready):
            exits.enter_context(container.with_exposed_ports(port).waiting_for(ready))
            return f"{container.get_container_host_ip()}:{container.get_exposed_port(port)}"

        # The image starts Postgres twice: once to set it up, and then for good.
        postgres_ready = LogMessageWaitStrategy("ready to accept connections", times=2)
        endpoints = Endpoints(
            nats=f"nats://{address(nats, 4222, LogMessageWaitStrategy('Server is ready'))}",
            postgres=f"postgresql://ayenay:{root.postgres_password}@{address(postgres, 5432, postgres_ready)}/ayenay",
            redis=f"redis://:{root.redis_password}@{address(redis, 6379, LogMessageWaitStrategy('Ready to accept'))}",
            admin=root.founder.name,
        )
        asyncio.run(migrate(endpoints.postgres, root.database_passwords()))
        yield Servers(home, root, endpoints)
