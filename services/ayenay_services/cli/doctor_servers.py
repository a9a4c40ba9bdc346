"""`doctor`'s checks of servers, keys and the services' own models. All is asked over the bus, so it works from afar."""

import asyncio
import re
import time
from collections.abc import Iterator, Mapping
from typing import Literal

from msgspec import Struct

from ayenay.client.client import Client
from ayenay.core.notes import VerifierKey
from ayenay.verify.heads import TrustedHead
from ayenay.wire.errors import Error
from ayenay.wire.request import Inspect, Inspection
from ayenay_services.platform.models.failures import REMEDIES

CLOCK_SKEW_S = 5
_MODEL_PATIENCE_S = 30
_INSPECTION_S = 8


class Check(Struct, frozen=True):
    name: str
    result: Literal["ok", "warn", "fail"]
    finding: str
    remedy: str = ""


def model_remedy(cause: str) -> str:
    return next((remedy for known, remedy in REMEDIES.items() if re.match(rf"{known}( \(|$)", cause)), "see its log")


async def check_servers(me: Client, services: list[str]) -> list[Check]:
    answers = dict(zip(services, await asyncio.gather(*(_inspect(me, name) for name in services)), strict=True))
    seen = {name: answer for name, answer in answers.items() if isinstance(answer, Inspection)}
    failed = [answer for answer in answers.values() if isinstance(answer, Check)]
    return [*failed, *_judge(seen)] if seen else failed


async def _inspect(me: Client, name: str) -> Inspection | Check:
    give_up_at = time.monotonic() + _MODEL_PATIENCE_S
    try:
        while True:
            found = await me.link.call(Inspect(), _INSPECTION_S, f"{name}.inspect")
            if found.model is None or found.model.done or time.monotonic() > give_up_at:
                return found
    except Error as error:
        return Check(name, "fail", f"it cannot be inspected: {error.message}", "see its log, and its version")


def _judge(seen: Mapping[str, Inspection]) -> Iterator[Check]:
    # Settings can differ from role to role, so the worst is the one that counts.
    yield _check_postgres(min(seen.values(), key=lambda found: (found.durable, found.synchronous)))
    if fault := next((found.schema_fault for found in seen.values() if found.schema_fault), None):
        yield Check("schema", "fail", fault, "run one release everywhere, and its `ayenay migrate`")
    else:
        yield Check("schema", "ok", "it is the one that the services know")
    if cut_off := [name for name, found in seen.items() if not found.redis]:
        finding = f"unreachable for {', '.join(cut_off)}, so each process limits request rates by itself"
        yield Check("redis", "warn", finding, "start Redis, or correct AYENAY_REDIS")
    else:
        yield Check("redis", "ok", "answers")
    if off := [f"{name} by {found.skew_s:+.0f} s" for name, found in seen.items() if abs(found.skew_s) > CLOCK_SKEW_S]:
        yield Check("clocks", "warn", f"off the database's: {', '.join(off)}", "run NTP on every machine")
    for name, found in seen.items():
        if (model := found.model) is None:
            continue
        what = f"model of {name}"
        if not model.done:
            finding = f"{model.model} did not answer in {_MODEL_PATIENCE_S} s"
            yield Check(what, "warn", finding, "check `endpoint`, or use a faster model")
        elif model.problem:
            yield Check(what, "fail", f"{model.model}: {model.problem}", model_remedy(model.problem))
        else:
            yield Check(what, "ok", f"{model.model} answers")


def _check_postgres(found: Inspection) -> Check:
    twice = "can lose a claim that was confirmed, so that its action could run twice"
    if not found.durable:
        finding = f"commits are confirmed before they are on disk: a crash {twice}"
        return Check("postgres", "fail", finding, "set fsync and synchronous_commit to on")
    if found.synchronous and not found.standbys:
        finding = "every commit waits for a standby, and none is connected"
        return Check("postgres", "fail", finding, "bring the standby back, or clear synchronous_standby_names")
    if found.standbys and not found.synchronous:
        remedy = "name it in synchronous_standby_names, with synchronous_commit on, or never promote it"
        return Check("postgres", "warn", f"a standby is asynchronous: a failover to it {twice}", remedy)
    return Check("postgres", "ok", "commits wait for a standby" if found.standbys else "commits are on disk")


async def check_keys(me: Client) -> Check:
    """The ledger is asked for its own keys, so this finds a mishap and proves nothing. `ayenay verify` does that."""
    try:
        members, keys, head = await asyncio.gather(me.members(), me.ledger_keys(), me.checkpoint())
        size = TrustedHead(head, [VerifierKey.parse(key) for key in keys]).checkpoint.size
    except Error as error:
        remedy = "give the ledger the secrets that go with this database; its log says more"
        return Check("keys", "warn" if error.passing else "fail", error.message, remedy)
    if not any(member.name == me.name and member.keys == me.link.credentials.keys for member in members):
        finding = f"these are not the keys that the roster has for {me.name}, so its votes are refused"
        return Check("keys", "fail", finding, f"use its newest file, or `ayenay member rotate {me.name}`")
    return Check("keys", "ok", f"yours are current, and the ledger's signs its {size:,} entries")
