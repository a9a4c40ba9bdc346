"""`doctor`: each check says what it found and, if that is wrong, what to do."""

import asyncio
import os
from collections.abc import AsyncIterator, Iterator
from datetime import UTC, datetime
from pathlib import Path

from ayenay import __version__
from ayenay.client.client import Client
from ayenay.client.home import Home
from ayenay.core.wording import ungated_in_words
from ayenay.wire.errors import Error
from ayenay.wire.health import CANNOT_JUDGE, CouncilHealth
from ayenay.wire.notifier import Outbox
from ayenay.wire.quorum import Decision
from ayenay.wire.words import Mode
from ayenay_services.cli.describe import short
from ayenay_services.cli.doctor_servers import CLOCK_SKEW_S, Check, check_keys, check_servers, model_remedy
from ayenay_services.cli.invocation import Invocation, command
from ayenay_services.cli.terminal import print_table
from ayenay_services.local.catalog import SERVICES
from ayenay_services.local.processes import Processes

_PATIENCE_S = 2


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
    # Named credentials may carry the URL of another deployment.
    if not (named or os.getenv("AYENAY_URL")):
        if home.secrets.exists() and home.secrets.stat().st_mode & 0o077:
            yield Check("secrets", "warn", f"other users may enter {home.secrets}", f"chmod 700 {home.secrets}")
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
        answering = [check.name for check in services if check.result != "fail"]
        for check in await check_servers(me, answering):
            yield check
        if {"roster", "ledger"} <= set(answering):
            yield await check_keys(me)
        if {"roster", "quorum", "health"} <= set(answering):
            async for check in _check_governance(me):
                yield check
        if "notifier" in answering:
            for check in _check_outbox(await me.outbox()):
                yield check
    except Error as error:
        yield Check("deployment", "fail", error.message, "mend what is above, or see the services' logs")
    finally:
        await me.close()


async def _check_service(me: Client, name: str) -> Check:
    try:
        pong = await me.link.ping(name)
    except Error as error:
        return Check(name, "fail", error.message, f"see that Postgres and `ayenay serve {name}` are running")
    if (skew_s := abs((pong.now - datetime.now(UTC)).total_seconds())) > CLOCK_SKEW_S:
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
    # Shadow mode is a trial that is meant to end. The others are the policy's lasting choice.
    for rule in policy.ungated:
        for words in ungated_in_words([rule], read_only=False):
            remedy = "`ayenay shadow`, then make it bind" if rule.why == "shadow" else ""
            yield Check("gates", "warn" if remedy else "ok", f"no real gate: {words}", remedy)
    if reads := ungated_in_words(policy.ungated, read_only=True):
        yield Check("gates", "ok", f"no real gate, but read-only: {', '.join(reads)}")
    for name, council in health.items():
        if policy.councils.get(name) and policy.councils[name].members:
            yield _check_council(name, council)
    for check in _check_judges(health, await me.log()):
        yield check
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
    if silent := [name for name, why in council.unreachable.items() if not why.startswith(CANNOT_JUDGE)]:
        remedy = "start them, with `ayenay agent` or `serve(vote=...)`"
        short_of = "" if council.quorum else "cannot reach its threshold: "
        return Check(what, "warn", f"{short_of}{council.why}; not answering: {', '.join(silent)}", remedy)
    if away:
        return Check(what, "warn", f"{council.why}; cannot judge: {away}", "mend what they judge with")
    return Check(what, "ok", council.why)


def _check_judges(health: dict[str, CouncilHealth], latest: list[Decision]) -> Iterator[Check]:
    """A model may answer its member's own check and still fail on ballots, so the latest decisions count too."""
    away = {name: why for council in health.values() for name, why in council.unreachable.items()}
    for name, why in away.items():
        if why.startswith(f"{CANNOT_JUDGE}: "):
            yield Check(f"member {name}", "fail", why, model_remedy(why.removeprefix(f"{CANNOT_JUDGE}: ")))
    unseen = {name for council in health.values() for name in council.reachable}
    for decision in latest:
        voted = {vote.member for vote in decision.votes if vote.member}
        for name in sorted(unseen & decision.failures.keys() - voted):
            cause = decision.failures[name]
            yield Check(f"member {name}", "warn", f"could not judge {short(decision.id)}: {cause}", model_remedy(cause))
        unseen -= voted | decision.failures.keys()


def _check_outbox(outbox: Outbox) -> Iterator[Check]:
    if empty := [name for name, destinations in outbox.channels.items() if not destinations]:
        yield Check("channels", "warn", f"no destination for {', '.join(empty)}", "give each `urls` or `urls_env`")
    else:
        yield Check("channels", "ok", ", ".join(outbox.channels) or "none, so alerts show only in `ayenay status`")
    if failing := sorted({f"{each.channel} ({each.destination})" for each in outbox.waiting if each.error}):
        yield Check("outbox", "warn", f"deliveries are failing: {', '.join(failing)}", "`ayenay outbox`")
    if dead := outbox.counts.get("dead"):
        yield Check("outbox", "warn", f"dead letters: {dead}", "`ayenay outbox`, then its --retry or --drop")


def _print_checks(checks: list[Check]) -> None:
    print_table(["", "check", "finding", "what to do"], ([c.result, c.name, c.finding, c.remedy] for c in checks))
