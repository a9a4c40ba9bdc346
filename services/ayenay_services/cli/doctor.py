"""`doctor`: each check says what it found and, if that is wrong, what to do."""

import asyncio
import os
from collections.abc import AsyncIterator, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from msgspec import Struct

from ayenay import __version__
from ayenay.client.client import Client
from ayenay.client.home import Home
from ayenay.wire.errors import Error
from ayenay.wire.health import CouncilHealth
from ayenay.wire.words import Mode
from ayenay_services.cli.describe import short
from ayenay_services.cli.invocation import Invocation, command
from ayenay_services.cli.terminal import print_table
from ayenay_services.local.catalog import SERVICES
from ayenay_services.local.processes import Processes

_PATIENCE_S = 2
_CLOCK_SKEW_S = 5


class Check(Struct, frozen=True):
    name: str
    result: Literal["ok", "warn", "fail"]
    finding: str
    remedy: str = ""


@command()
async def doctor(invocation: Invocation) -> int:
    """Check the deployment. Exits 1 if a check fails."""
    checks = [*_check_local_stack(), *[check async for check in _check_deployment(invocation)]]
    healthy = all(check.result != "fail" for check in checks)
    invocation.emit({"ok": healthy, "checks": checks}, lambda _: _print_checks(checks))
    return 0 if healthy else 1


def _check_local_stack() -> Iterator[Check]:
    home = Home()
    files = [Path(named)] if (named := os.getenv("AYENAY_CREDS")) else sorted(home.members.glob("*.creds"))
    for file in files:
        if file.exists() and file.stat().st_mode & 0o077:
            yield Check("credentials", "warn", f"other users may read {file}", f"chmod 600 {file}")
    if not os.getenv("AYENAY_URL"):
        marks = Processes(home).marks()
        if dead := [name for name, mark in marks.items() if not mark.alive()]:
            yield Check("local stack", "fail", f"not running: {', '.join(dead)}", f"see {home.logs}; `ayenay up`")
        elif marks:
            yield Check("local stack", "ok", f"running: {', '.join(marks)}")


async def _check_deployment(invocation: Invocation) -> AsyncIterator[Check]:
    try:
        me = await invocation.connect(timeout=_PATIENCE_S)
    except Error as error:
        yield Check("broker", "fail", error.message, "check AYENAY_URL and AYENAY_CREDS, or run `ayenay up`")
        return
    try:
        yield Check("broker", "ok", f"connected as {me.name}")
        services = await asyncio.gather(*(_check_service(me, name) for name in SERVICES))
        for check in services:
            yield check
        if all(check.result != "fail" for check in services):
            async for check in _check_governance(me):
                yield check
    finally:
        await me.close()


async def _check_service(me: Client, name: str) -> Check:
    try:
        pong = await me.link.ping(name)
    except Error as error:
        return Check(name, "fail", error.message, f"see that Postgres and `ayenay serve {name}` are running")
    if (skew_s := abs((pong.now - datetime.now(UTC)).total_seconds())) > _CLOCK_SKEW_S:
        finding = f"this clock is {skew_s:.0f} s off the database's, by which deadlines are judged"
        return Check(name, "warn", finding, "synchronise the clocks")
    if pong.version != __version__:
        return Check(name, "warn", f"it is version {pong.version}, and this is {__version__}", "upgrade the older")
    return Check(name, "ok", "answers, and reaches Postgres")


async def _check_governance(me: Client) -> AsyncIterator[Check]:
    policy, workload, health, oversight = await asyncio.gather(me.policy(), me.workload(), me.health(), me.oversight())
    for warning in policy.warnings:
        yield Check("policy", "warn", warning, "`ayenay policy apply`, or `ayenay member add`")
    if not policy.warnings:
        yield Check("policy", "ok", f"version {policy.version} fits today's members")
    for name, council in health.items():
        if policy.councils.get(name) and policy.councils[name].members:
            yield _check_council(name, council)
    if left := [short(each.id) for each in oversight.unsettled if each.waits_for == "person"]:
        yield Check("ratification", "warn", f"left to a person: {', '.join(left)}", "`ayenay ratify`, or `ayenay undo`")
    if workload.unknown:
        finding = f"{workload.unknown} claimed, with no outcome reported"
        yield Check("executions", "warn", finding, "`ayenay log --execution unknown`, then `ayenay outcome`")


def _check_council(name: str, council: CouncilHealth) -> Check:
    what, away = f"council {name}", ", ".join(council.unreachable)
    if council.mode is Mode.DEGRADED:
        return Check(what, "warn", f"degraded: {council.why}", f"bring back {away}" if away else "wait")
    if council.held_up_by_people:
        finding = "people always count as reachable, and they alone keep it out of degraded mode"
        return Check(what, "warn", finding, "see that they answer, or make them approvers rather than members")
    if away:
        return Check(what, "warn", f"{council.why}; not answering: {away}", "start them, with `serve(vote=...)`")
    return Check(what, "ok", council.why)


def _print_checks(checks: list[Check]) -> None:
    print_table(["", "check", "finding", "what to do"], ([c.result, c.name, c.finding, c.remedy] for c in checks))
