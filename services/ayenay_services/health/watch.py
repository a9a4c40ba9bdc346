"""What the probes have found out about one council. All probers add to the same record."""

from collections.abc import Mapping
from datetime import datetime, timedelta

from msgspec import Struct

from ayenay.core.directory import Directory
from ayenay.core.procedures.tally import needed
from ayenay.wire.health import ProbeReply

# Rounds further apart than this many intervals leave a time of which nothing is known.
_GAP_INTERVALS = 2.5
_GAP_SLACK_S = 1
# Failures closer together than this share of an interval are one failure, seen twice.
_SAME_PROBE = 0.75


class Finding(Struct, frozen=True):
    """One probe of one member. `fault` is None if it is reachable, and `reply` if it did not answer the probe."""

    fault: str | None = None
    reply: ProbeReply | None = None
    # It has said that it can judge, if perhaps late.
    said_ok: bool = False


class Streak(Struct, omit_defaults=True):
    """A member's failures in a row."""

    fault: str | None = None
    failures: int = 0
    since: datetime | None = None
    counted_at: datetime | None = None
    reached_at: datetime | None = None
    revision: str | None = None
    config: str | None = None
    said_ok: bool = False


class Watch(Struct, omit_defaults=True):
    began_at: datetime | None = None
    at: datetime | None = None
    fresh_until: datetime | None = None
    agents: dict[str, Streak] = {}
    had_quorum: bool = False
    # Since when quorum has been there in every round. None while it is not.
    quorum_since: datetime | None = None
    # Who has been missing in the present episode of degraded mode.
    absentees: list[str] = []

    def faults(self) -> dict[str, str]:
        return {name: streak.fault for name, streak in self.agents.items() if streak.fault}

    def is_fresh(self, now: datetime) -> bool:
        return self.fresh_until is not None and now < self.fresh_until


def enough(directory: Directory, council: str) -> int:
    threshold = directory.rulebook.policy.council(council).threshold
    return needed(str(threshold), len(directory.council(council).members))


def observe(
    watch: Watch, directory: Directory, council: str, findings: Mapping[str, Finding], now: datetime, sound: bool
) -> None:
    """Add one round. `sound` says that the prober's bus and database have been well since its last round."""
    every_s, roster = directory.rulebook.policy.council(council).health.probe_every, directory.council(council)
    unbroken = sound and watch.is_fresh(now)
    watch.agents = {name: watch.agents.get(name) or Streak() for name in roster.members if name not in roster.humans}
    for name, streak in watch.agents.items():
        if not unbroken:
            streak.failures, streak.since, streak.counted_at = 0, None, None
        if name in findings:
            _note(streak, findings[name], now, every_s)
    known = [streak for streak in watch.agents.values() if streak.reached_at]
    quorum = len(roster.humans) + sum(not streak.fault for streak in known) >= enough(directory, council)
    # Members that have never once answered are no outage, whatever the council was before they joined.
    watch.had_quorum = quorum or (watch.had_quorum and len(roster.humans) + len(known) >= enough(directory, council))
    watch.quorum_since = ((unbroken and watch.quorum_since) or now) if quorum else None
    watch.began_at, watch.at = watch.began_at or now, now
    watch.fresh_until = now + timedelta(seconds=_GAP_INTERVALS * every_s + _GAP_SLACK_S)
    episode = directory.degraded(council)
    watch.absentees = sorted({*watch.absentees, *episode.missing}) if episode else []


def _note(streak: Streak, finding: Finding, now: datetime, every_s: float) -> None:
    if finding.reply:
        streak.revision, streak.config = finding.reply.revision, finding.reply.config
    streak.said_ok |= finding.said_ok
    if finding.fault and finding.reply and not streak.said_ok:
        # Its first word is that it is down, so its signs of life before that were not those of a voter.
        streak.reached_at = None
    if finding.fault is None:
        streak.fault, streak.failures, streak.since, streak.counted_at, streak.reached_at = None, 0, None, None, now
    # What another prober has just reached is reachable, though this one may be cut off from it.
    elif finding.reply or streak.reached_at is None or (now - streak.reached_at).total_seconds() >= every_s:
        streak.fault, streak.since = finding.fault, streak.since or now
        if streak.counted_at is None or (now - streak.counted_at).total_seconds() >= _SAME_PROBE * every_s:
            streak.failures, streak.counted_at = streak.failures + 1, now
