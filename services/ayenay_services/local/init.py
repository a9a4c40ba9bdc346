"""A deployment's secrets, as one folder for each container that needs any."""

import base64
import hmac
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

import msgspec

from ayenay.client.credentials import Credentials, write_private
from ayenay.core.names import check_name
from ayenay.wire.errors import Code, Error
from ayenay_services.local.catalog import SERVICES
from ayenay_services.local.certificates import issue
from ayenay_services.local.migration import MIGRATION_FILE, Migration
from ayenay_services.local.provision import Root, add_log_key, provision

# No running container is given `root`, and neither it nor `admin` becomes a Kubernetes Secret.
FOLDERS = ("root", "admin", "migrate", "nats", "postgres", "redis", "grafana", *SERVICES)
ADMIN_FILE = "admin/admin.creds"
SECRETS_FILE = "secrets.json"
# Where each container finds its own folder.
_MOUNT = "/run/ayenay"
_CERT, _KEY, _CA = (f"{_MOUNT}/{name}" for name in ("server.pem", "server.key", "ca.pem"))
_BROKERS = [f"nats-{number}.nats-routes" for number in range(3)]

Files = dict[str, bytes]


class Managed(msgspec.Struct, frozen=True, omit_defaults=True):
    """Servers that somebody else runs. They are remembered, so that a later `init` cannot drop one by omission."""

    postgres: str | None = None
    redis: str | None = None
    ca: str | None = None


class Plan(msgspec.Struct, frozen=True, kw_only=True):
    admin: str = "admin"
    # The names by which members reach the broker and the gateway. The last one goes into credentials.
    hosts: tuple[str, ...] = ()
    port: int = 4222
    tls: bool = False
    namespace: str | None = None
    # The names by which services reach the deployment's own servers.
    nats: str = "nats"
    postgres: str = "postgres"
    redis: str = "redis"
    managed: Managed = Managed()
    new_ledger_key: bool = False


def initialise(folder: Path, plan: Plan) -> Root:
    """Keys and passwords are made once. Certificates and configuration are written anew each time."""
    check_name("member", plan.admin)
    root_folder = folder / "root"
    managed = _with_remembered(plan.managed, root_folder / "managed.json")
    if not (root_folder / "root.json").exists() and (folder / "migrate" / MIGRATION_FILE).exists():
        raise Error(
            Code.BAD_SETTINGS,
            f"{root_folder / 'root.json'} is missing, and new keys would not open the data; restore it from a backup",
        )
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        root = provision(root_folder, folder / "admin", plan.admin)
    except msgspec.DecodeError as error:
        raise Error(Code.BAD_SETTINGS, f"{root_folder / 'root.json'} is damaged ({error})") from None
    if plan.new_ledger_key:
        add_log_key(root_folder)
    write_private(root_folder / "managed.json", msgspec.json.encode(managed))
    shares = _shares(root, root_folder, plan, managed)
    _equip_admin(root, folder, plan)
    for name, files in shares.items():
        (folder / name).mkdir(mode=0o700, exist_ok=True)
        for file, content in files.items():
            write_private(folder / name / file, content)
    if plan.namespace:
        write_private(folder / SECRETS_FILE, _kubernetes_secrets(shares, plan.namespace))
    return root


def _with_remembered(given: Managed, file: Path) -> Managed:
    if given.postgres:
        url = urlsplit(given.postgres)
        if url.scheme not in ("postgresql", "postgres") or not (url.hostname and url.username and url.path[1:]):
            raise Error(Code.BAD_SETTINGS, "a managed Postgres is named as postgresql://OWNER:PASSWORD@HOST/DATABASE")
    if given.redis and not given.redis.startswith(("redis://", "rediss://")):
        raise Error(Code.BAD_SETTINGS, "a managed Redis is named as rediss://:PASSWORD@HOST:PORT")
    old = msgspec.json.decode(file.read_bytes(), type=Managed) if file.exists() else Managed()
    return Managed(given.postgres or old.postgres, given.redis or old.redis, given.ca or old.ca)


def _shares(root: Root, root_folder: Path, plan: Plan, managed: Managed) -> dict[str, Files]:
    def certificate(*hosts: str) -> Files:
        """Each server has a key of its own, so that none can pose as another."""
        issue(root_folder, [*hosts, "localhost", "127.0.0.1"])
        files = {name: (root_folder / name).read_bytes() for name in ("ca.pem", "server.pem", "server.key")}
        for name in ("server.pem", "server.key"):
            (root_folder / name).unlink()
        return files

    shares = {"nats": certificate(*_names(plan.nats, plan), *plan.hosts, *(_BROKERS if plan.namespace else ()))}
    shares["nats"]["nats.conf"] = _broker_config(root, plan).encode()
    if not managed.postgres:
        shares["postgres"] = certificate(plan.postgres)
        shares["postgres"] |= {"postgresql.conf": _POSTGRES.encode(), "password": root.postgres_password.encode()}
    if not managed.redis:
        shares["redis"] = certificate(plan.redis)
        shares["redis"]["redis.conf"] = f"{_REDIS}requirepass {root.redis_password}\n".encode()
    if not plan.namespace:
        shares["grafana"] = {"password": _password(root, "grafana").encode()}

    owner, anonymous = _database_urls(
        managed.postgres or f"postgresql://ayenay:{root.postgres_password}@{plan.postgres}:5432/ayenay"
    )
    # For `backup`, `restore` and `recover`.
    write_private(root_folder / "postgres.url", owner.encode())
    trusted = {"ca.pem": shares["nats"]["ca.pem"] + (managed.ca or "").encode()}
    migration = Migration(root.deployment, owner, root.database_passwords())
    shares["migrate"] = {MIGRATION_FILE: msgspec.json.encode(migration), **trusted}
    for service in SERVICES:
        shares[service] = {
            f"{service}.json": (root_folder / f"{service}.json").read_bytes(),
            "postgres.url": anonymous.encode(),
            "redis.url": (managed.redis or f"rediss://:{root.redis_password}@{plan.redis}:6379").encode(),
            **trusted,
        }
    shares["gateway"] = certificate(*_names("gateway", plan), *plan.hosts) | shares["gateway"]
    return shares


def _names(service: str, plan: Plan) -> list[str]:
    if not plan.namespace:
        return [service]
    return [service, *(f"{service}.{plan.namespace}{domain}" for domain in ("", ".svc", ".svc.cluster.local"))]


def _database_urls(given: str) -> tuple[str, str]:
    """The owner's URL, and the same for services, which log in as themselves. By default both demand TLS."""
    url = urlsplit(given)
    query = {"sslmode": "verify-full", **dict(parse_qsl(url.query))}
    shared = {name: value for name, value in query.items() if name not in ("user", "password")}
    anonymous = url._replace(netloc=url.netloc.rpartition("@")[2], query=urlencode(shared))
    return url._replace(query=urlencode(query)).geturl(), anonymous.geturl()


def _password(root: Root, purpose: str) -> str:
    return hmac.new(root.operator.encode(), purpose.encode(), "sha256").hexdigest()[:48]


def _broker_config(root: Root, plan: Plan) -> str:
    cluster = None
    if plan.namespace:
        password = _password(root, "routes")
        cluster = {
            "name": root.deployment,
            "listen": "0.0.0.0:6222",
            # Members cannot reach a pod's own address, and no certificate lists it.
            "no_advertise": True,
            "authorization": {"user": "route", "password": password, "timeout": 5},
            "tls": {"cert_file": _CERT, "key_file": _KEY, "ca_file": _CA, "timeout": 5},
            "routes": [f"nats://route:{password}@{broker}:6222" for broker in _BROKERS],
        }
    # Its pages list who is connected. Only a kubelet needs them from outside.
    monitor = "0.0.0.0" if plan.namespace else "127.0.0.1"
    tls = (_CERT, _KEY) if plan.tls else None
    return (
        root.broker_config("0.0.0.0:4222", Path("/var/lib/nats/accounts"), tls, cluster) + f'http: "{monitor}:8222"\n'
    )


def _equip_admin(root: Root, folder: Path, plan: Plan) -> None:
    """The file says where the broker is, and whom to trust. Its keys are the admin's to rotate or to take away."""
    file, ca = folder / ADMIN_FILE, (folder / "root" / "ca.pem").read_text()
    if (founded := file.with_stem(root.founder.name)).exists() and not file.exists():
        founded.rename(file)
    write_private(file.with_name("ca.pem"), ca.encode())
    if file.exists():
        host = plan.hosts[-1] if plan.hosts else "localhost"
        url = f"{'tls' if plan.tls else 'nats'}://{f'[{host}]' if ':' in host else host}:{plan.port}"
        Credentials.read(file).reaching(url, ca if plan.tls else None).write(file)


def _kubernetes_secrets(shares: dict[str, Files], namespace: str) -> bytes:
    secrets = [
        {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": f"ayenay-{name}", "namespace": namespace},
            "data": {file: base64.b64encode(content).decode() for file, content in files.items()},
        }
        for name, files in shares.items()
    ]
    return msgspec.json.format(msgspec.json.encode({"apiVersion": "v1", "kind": "List", "items": secrets}))


_POSTGRES = f"""\
listen_addresses = '0.0.0.0'
max_connections = 300
shared_buffers = 256MB
ssl = on
ssl_cert_file = '{_CERT}'
ssl_key_file = '{_KEY}'
"""
_REDIS = f"""\
bind 0.0.0.0
port 0
tls-port 6379
tls-cert-file {_CERT}
tls-key-file {_KEY}
tls-auth-clients no
stop-writes-on-bgsave-error no
"""
