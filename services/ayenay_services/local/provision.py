"""Makes a deployment's keys and passwords, each service's share of them, and the broker's configuration."""

import getpass
import json
import re
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Self

import msgspec
import nkeys

from ayenay.client.credentials import Credentials, write_private
from ayenay.wire import subjects
from ayenay_services.local.catalog import SERVICES
from ayenay_services.platform.authority import (
    ACCOUNT_UPDATE,
    Authority,
    account_limits,
    issue,
    new_seed,
    permissions,
    public_key,
)
from ayenay_services.platform.identity import Founder, Identity, broker_name

# Room for the largest ballot, whose JSON holds other JSON as escaped text.
_MAX_PAYLOAD = 4 * 1024 * 1024


class ServiceSecrets(msgspec.Struct, frozen=True):
    seed: str
    database_password: str


class Root(msgspec.Struct):
    """`root.json`: all that a deployment's other secrets are made from. No service is given it."""

    deployment: str
    operator: str
    account_signer: str
    system: str
    account: str
    member_signer: str
    updater: str
    postgres_password: str
    redis_password: str
    founder: Founder
    services: dict[str, ServiceSecrets] = {}
    log_seeds: list[bytes] = []
    wall_key: bytes = b""

    @classmethod
    def generate(cls, founder: Founder) -> Self:
        return cls(
            deployment=f"ayenay-{secrets.token_hex(8)}",
            operator=new_seed(nkeys.PREFIX_BYTE_OPERATOR),
            account_signer=new_seed(nkeys.PREFIX_BYTE_OPERATOR),
            system=new_seed(nkeys.PREFIX_BYTE_ACCOUNT),
            account=new_seed(nkeys.PREFIX_BYTE_ACCOUNT),
            member_signer=new_seed(nkeys.PREFIX_BYTE_ACCOUNT),
            updater=new_seed(nkeys.PREFIX_BYTE_USER),
            postgres_password=secrets.token_hex(24),
            redis_password=secrets.token_hex(24),
            founder=founder,
        )

    def authority(self) -> Authority:
        rights = permissions([ACCOUNT_UPDATE], [subjects.replies(broker_name("updater")) + ">"])
        jwt = issue(self.system, "user", public_key(self.updater), broker_name("updater"), rights)
        updater = Credentials(self.updater, jwt).text()
        return Authority(public_key(self.account), self.member_signer, self.account_signer, updater)

    def identity(self, service: str) -> Identity:
        name, own = broker_name(service), self.services[service]
        publish = ["_INBOX.>", subjects.to("*", "refused"), subjects.request(name, ">"), subjects.SEEN]
        requests = [way("*", f"{service}.>") for way in (subjects.request, subjects.via_gateway)]
        subscribe = [*requests, subjects.replies(name) + ">", subjects.EVENTS]
        rights = permissions(publish + SERVICES[service].publish, subscribe + SERVICES[service].subscribe)
        creds = Credentials(own.seed, issue(self.account, "user", public_key(own.seed), name, rights)).text()
        wall_key = self.wall_key if SERVICES[service].redacts else b""
        if service == "roster":
            return Identity(self.deployment, creds, own.database_password, self.authority(), self.founder, (), wall_key)
        log_seeds = tuple(self.log_seeds) if service == "ledger" else ()
        return Identity(self.deployment, creds, own.database_password, log_seeds=log_seeds, wall_key=wall_key)

    def database_passwords(self) -> dict[str, str]:
        return {service: own.database_password for service, own in self.services.items()}

    def broker_config(
        self,
        listen: str,
        folder: Path,
        tls: tuple[Path | str, Path | str] | None = None,
        cluster: Mapping[str, object] | None = None,
    ) -> str:
        """`tls` is the certificate and its key, as the broker finds them. `cluster` is that block of NATS's own."""
        system, account = public_key(self.system), public_key(self.account)
        signers = {"system_account": system, "signing_keys": [public_key(self.account_signer)]}
        # The preloaded account is dated at the epoch, so that it never replaces one that lists revocations.
        preloaded = {
            system: issue(self.account_signer, "account", system, "system", account_limits()),
            account: self.authority().account_jwt([], iat=1),
        }
        config: dict[str, object] = {
            "listen": listen,
            "max_payload": _MAX_PAYLOAD,
            # By default a frozen replica keeps its share of requests, and a dead route its messages, for minutes.
            "ping_interval": "1s" if cluster else "5s",
            "ping_max": 3,
            "operator": issue(self.operator, "operator", public_key(self.operator), self.deployment, signers),
            "system_account": system,
            # Looking for an unknown account must end before the handshake does, or the client is never told why.
            "resolver": {"type": "full", "dir": str(folder), "timeout": "500ms"},
            "resolver_preload": preloaded,
        }
        if tls:
            config["tls"] = {"cert_file": str(tls[0]), "key_file": str(tls[1]), "timeout": 5}
        if cluster:
            config["cluster"] = cluster
        return "".join(f"{key}: {json.dumps(value, indent=2, ensure_ascii=False)}\n" for key, value in config.items())


def read_root(folder: Path) -> Root:
    return msgspec.json.decode((folder / "root.json").read_bytes(), type=Root)


def provision(folder: Path, members: Path, admin: str | None = None) -> Root:
    """Make what is missing, and write every service's secrets anew. Safe to repeat."""
    for private in (folder, members):
        private.mkdir(mode=0o700, exist_ok=True)
    root = read_root(folder) if (folder / "root.json").exists() else _found(members, admin)
    for service in SERVICES:
        root.services.setdefault(service, ServiceSecrets(new_seed(nkeys.PREFIX_BYTE_USER), secrets.token_hex(24)))
    root.log_seeds = root.log_seeds or [secrets.token_bytes(32)]
    root.wall_key = root.wall_key or secrets.token_bytes(32)
    _write(root, folder)
    return root


def add_log_key(folder: Path) -> None:
    """Give the ledger a new signing key, for it to take up when it is asked to rotate."""
    root = read_root(folder)
    root.log_seeds.append(secrets.token_bytes(32))
    _write(root, folder)


def _write(root: Root, folder: Path) -> None:
    write_private(folder / "root.json", msgspec.json.encode(root))
    for service in root.services:
        write_private(folder / f"{service}.json", msgspec.json.encode(root.identity(service)))


def _found(members: Path, admin: str | None) -> Root:
    """A new deployment, whose first admin is by default the person who starts it."""
    try:
        user = getpass.getuser()
    except (KeyError, OSError):
        user = ""
    name = admin or re.sub(r"[^A-Za-z0-9_-]+", "-", user).strip("-_")[:64] or "admin"
    credentials = Credentials.generate()
    root = Root.generate(Founder(name, credentials.keys))
    credentials.with_jwt(root.authority().member_jwt(name, credentials.keys.broker)).write(members / f"{name}.creds")
    return root
