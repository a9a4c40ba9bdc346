"""The JWTs of a broker in operator mode. NATS publishes no Python library for them."""

import base64
import secrets
import time
from collections.abc import Iterable
from typing import Any

import msgspec
import nkeys

from ayenay.wire import subjects

ACCOUNT_UPDATE = "$SYS.REQ.CLAIMS.UPDATE"

_UNLIMITED = {"subs": -1, "data": -1, "payload": -1}
_MEMBER_SUBSCRIPTIONS = 1024
# The broker refuses a JWT issued up to its key's revocation time. No clock is trusted with that.
_FOR_EVER = 2**40


def new_seed(prefix: int) -> str:
    return str(nkeys.encode_seed(secrets.token_bytes(32), prefix).decode())


def public_key(seed: str) -> str:
    return str(nkeys.from_seed(seed.encode()).public_key.decode())


def issue(signer: str, kind: str, subject: str, name: str, claims: dict[str, Any], **times: int) -> str:
    """A JWT for the key `subject`, signed with the seed `signer`. `times` may set `iat` and `exp`."""
    body = {
        "jti": secrets.token_hex(16),
        "iat": int(time.time()),
        **times,
        "iss": public_key(signer),
        "sub": subject,
        "name": name,
        "nats": {"type": kind, "version": 2, **claims},
    }
    signed = b".".join(_base64(msgspec.json.encode(part)) for part in ({"typ": "JWT", "alg": "ed25519-nkey"}, body))
    return (signed + b"." + _base64(nkeys.from_seed(signer.encode()).sign(signed))).decode()


def permissions(publish: list[str], subscribe: list[str]) -> dict[str, Any]:
    return {"pub": {"allow": publish}, "sub": {"allow": subscribe}, **_UNLIMITED}


def account_limits() -> dict[str, Any]:
    return {"limits": {**_UNLIMITED, "conn": -1, "imports": -1, "exports": -1, "wildcards": True}}


class Authority(msgspec.Struct, frozen=True):
    """What it takes to admit members to the broker and to shut them out."""

    account: str
    member_signer: str
    account_signer: str
    # The credentials of a system user that can update the account, and do nothing else.
    updater: str

    def member_jwt(self, name: str, key: str) -> str:
        return issue(self.member_signer, "user", key, name, {"issuer_account": self.account})

    def account_jwt(self, retired_keys: Iterable[str], **times: int) -> str:
        """Every member's permissions come from one template, filled in with its name."""
        name = "{{name()}}"
        template = permissions(
            publish=[subjects.request(name, ">")],
            subscribe=[subjects.replies(name) + ">", subjects.to(name, ">"), subjects.EVENTS],
        ) | {"subs": _MEMBER_SUBSCRIPTIONS}
        scope = {"kind": "user_scope", "key": public_key(self.member_signer), "role": "member", "template": template}
        claims = {**account_limits(), "signing_keys": [scope], "revocations": dict.fromkeys(retired_keys, _FOR_EVER)}
        return issue(self.account_signer, "account", self.account, "ayenay", claims, **times)


def _base64(data: bytes) -> bytes:
    return base64.urlsafe_b64encode(data).rstrip(b"=")
