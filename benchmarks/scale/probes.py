"""What is timed on both ledgers. Each probe gives the same on either, and fails if it does not."""

import random
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from opentelemetry.metrics import NoOpMeter

from ayenay.core.directory import Directory
from ayenay.wire import ledger, quorum
from ayenay_services.health import gauges as health_gauges
from ayenay_services.notifier import gauges as notifier_gauges
from ayenay_services.platform.metrics import Metrics
from ayenay_services.quorum import gauges as quorum_gauges
from ayenay_services.tone import gauges as tone_gauges
from benchmarks.doors import clients, programs, web
from benchmarks.doors.features import FEATURES
from benchmarks.doors.scene import PERSON, Scene
from benchmarks.doors.timing import timed_ms
from benchmarks.doors.trials import Trial
from benchmarks.scale.filling import DISSENTER

# Gives the milliseconds of one call.
Probe = Callable[[], Awaitable[float]]

_NOW = datetime.now(UTC)
_FULL_PAGE: tuple[dict[str, Any], ...] = (
    {},
    *({"state": "approved"}, {"state": "rejected"}, {"execution": "succeeded"}, {"execution": "unclaimed"}),
    *({"action": "db.*"}, {"proposer": PERSON}, {"council": "default"}, {"since": _NOW - timedelta(days=7)}),
    *({"audit": "proceeded"}, {"dissenter": "*"}, {"dissenter": DISSENTER}, {"action": "db.*", "state": "rejected"}),
)
_NO_MATCH: tuple[dict[str, Any], ...] = (
    *({"state": "escalated"}, {"execution": "claimed"}, {"execution": "failed"}, {"action": "dns.*"}),
    *({"proposer": "nobody"}, {"council": "nowhere"}, {"since": _NOW + timedelta(days=1)}, {"audit": "blocked"}),
    *({"dissenter": "nobody"}, {"to_revisit": True}, {"shadow": True}, {"action": "db.*", "state": "escalated"}),
    *({"proposer": PERSON, "execution": "failed"}, {"action": "db.*", "proposer": "nobody"}),
)
# Most decisions are approved, and each rejected one is unclaimed, so either matches nothing only beside another filter.
_UNSPENT: dict[str, Any] = {"state": "approved", "execution": "unclaimed"}
_NO_MATCH += (_UNSPENT, {"state": "approved", "dissenter": "*"})
_QUERIES = (
    *("workload", "oversight", "health", "policy", "checkpoint", "ledger_keys", "held", "outbox", "consultations"),
    *("questions", "intents", "tokens"),
)
_COMMANDS = (
    *("status", "doctor", "log", "shadow", "trust", "inbox", "show {id}", "receipt {id}", "ledger checkpoint"),
    *("outbox", "held", "intents", "consultation", "member list"),
)
_PAGES = (
    *("/", "/decisions/{id}", "/decisions/{id}/receipt", "/councils", "/ratifications", "/held", "/consultations"),
    *("/intents", "/trust", f"/trust/{DISSENTER}", "/ledger", "/ledger?before={seq}", "/ledger?state=escalated"),
    *("/ledger?dissent=on", "/ledger?action=db.*", "/ledger?action=dns.*"),
)
# From all over the ledger, each with a page of others before it.
_SOME = """
SELECT id, seq FROM (SELECT id, seq FROM quorum.proposals WHERE execution = 'succeeded' ORDER BY seq OFFSET 25) AS later
ORDER BY random() LIMIT 200
"""


async def probes(scene: Scene, db: Any) -> dict[str, Probe]:
    """`db` is a connection that plans as the services' do."""
    me, some = scene.me, await db.fetch(_SOME)
    client, console, cli = clients.Async(scene), await web.Console(scene).open(), programs.Cli(scene)
    found: dict[str, Probe] = {}

    def add(name: str, call: Callable[[Any], Awaitable[object]], *says: str) -> None:
        """`call` is given an old decision's `id` and `seq`."""
        found[name] = lambda: timed_ms(name, call, Trial((random.choice(some),), says))

    async def feature(name: str, shared: Trial | None) -> float:
        return await timed_ms(name, getattr(client, name), shared or await FEATURES[name].trial(scene))

    async def log(filters: dict[str, Any], rows: int, _: object) -> None:
        if len(page := await me.log(**filters)) != rows:
            raise RuntimeError(f"log with {filters} gave {len(page)} decisions, and not {rows}")

    async def with_no_unspent_grant(probe: Probe) -> float:
        """The client's turns leave some, which would fill the page at once."""
        while unspent := await me.log(**_UNSPENT):
            for decision in unspent:
                await me.withdraw(decision.id)
        return await probe()

    async def gauges(_: object) -> None:
        for read in (partial(quorum_gauges.read, metrics), partial(tone_gauges.read, metrics), *others):
            if not await read(db, Directory()):
                raise RuntimeError(f"{read} gave no readings")

    metrics, others = Metrics(NoOpMeter("bench"), None), (notifier_gauges.read, health_gauges.read)
    # A member is there for good, so a kept ledger would have more of them with each run.
    for name in (name for name in FEATURES if hasattr(client, name) and name != "add_member"):
        found[f"client {name}"] = partial(
            feature, name, await FEATURES[name].trial(scene) if FEATURES[name].reads else None
        )
    for rows, choices in ((20, _FULL_PAGE), (0, _NO_MATCH)):
        for filters in choices:
            words = " ".join(name if name == "since" else f"{name}={value}" for name, value in filters.items())
            add(name := f"log {words or 'unfiltered'}: {rows} found", partial(log, filters, rows))
            if filters == _UNSPENT:
                found[name] = partial(with_no_unspent_grant, found[name])
    for name in _QUERIES:
        add(f"query {name}", lambda _, name=name: getattr(me, name)())
    add("query an old decision", lambda old: me.decision(old["id"][:10]), "succeeded")
    add("query an old receipt", lambda old: me.receipt(old["id"]), "succeeded")
    add("query an old proof", lambda old: me.prove(old["seq"]))
    add("query an old page of the log", lambda old: me.link.call(quorum.ReadLog(before=old["seq"])), "succeeded")
    add("query an old page of events", lambda old: me.link.call(ledger.ReadFeed(old["seq"] % 200)), "verdict")
    add("query consistency", lambda old: me.checkpoint(since=old["seq"]), "consistency")
    add("query trust history", lambda _: me.trust_history(DISSENTER), DISSENTER)
    add("query gauges", gauges)
    for path in _PAGES:
        add(f"page {path}", lambda old, path=path: console.fetch(f"GET {path.format(**old)}"))
    for words in _COMMANDS:
        add(f"command {words}", lambda old, words=words: cli.run(*words.format(**old).split()))
    return found
