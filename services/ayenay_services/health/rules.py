"""When a council enters and leaves degraded mode, and what its unity audit finds."""

from collections import Counter
from collections.abc import Mapping
from datetime import datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from ayenay.core.directory import Directory
from ayenay.wire.entries import ModeChanged, UnityAudited
from ayenay.wire.errors import Code, Error
from ayenay.wire.words import Mode
from ayenay_services.health.watch import Watch, enough


class LastAudit(Struct, frozen=True):
    at: datetime | None = None
    configs: dict[str, str | None] = {}


class Situation(Struct, frozen=True):
    """All that these rules go by, for one council."""

    council: str
    directory: Directory
    watch: Watch
    # When each member last signed a vote.
    work: Mapping[str, datetime]
    last_audit: LastAudit
    now: datetime


def absent_from(situation: Situation, name: str) -> datetime | None:
    """When a failing member will have been away for long enough. None until it has failed enough probes."""
    health, streak = situation.directory.rulebook.policy.council(situation.council).health, situation.watch.agents[name]
    if streak.since is None or streak.failures < health.failures:
        return None
    moment = streak.since + timedelta(seconds=health.degrade_after)
    if name in situation.work:
        moment = max(moment, situation.work[name] + timedelta(seconds=health.idle_for or health.degrade_after))
    return moment


def next_mode(situation: Situation) -> ModeChanged | None:
    council, watch, now = situation.council, situation.watch, situation.now
    if not watch.is_fresh(now):
        return None
    faults, episode = _faults(situation), situation.directory.degraded(council)
    absent = {name for name in faults if (moment := absent_from(situation, name)) and moment <= now}
    if episode is None:
        lost = watch.had_quorum and not has_quorum(situation) and absent == faults.keys()
        return _entering(situation) if lost else None
    if _restored(situation):
        return ModeChanged(council, Mode.STANDARD, episode.episode, now, {})
    # One sign of life ends an absence, and the next must be established like the first.
    missing = {name: why for name, why in faults.items() if name in episode.missing or name in absent}
    return None if missing.keys() == episode.missing.keys() else replace(episode, missing=missing, by=None, note=None)


def declare(situation: Situation, by: str, note: str | None) -> ModeChanged:
    """A person skips the waiting, and nothing else: quorum must really be gone."""
    council, directory = situation.council, situation.directory
    directory.person_in_charge(by, council, to="declare degraded mode")
    if episode := directory.degraded(council):
        return episode
    if not situation.watch.is_fresh(situation.now):
        raise Error(Code.UNAVAILABLE, f"council {council} has not been probed lately")
    if has_quorum(situation) or not _faults(situation):
        raise Error(
            Code.WRONG_STATE,
            f"council {council} has not lost quorum, as far as the probes can tell;"
            " a member counts as there for one probe interval after its last sign of life",
        )
    if not situation.watch.had_quorum:
        raise Error(Code.WRONG_STATE, f"council {council} has never had quorum, so this is no outage")
    return replace(_entering(situation), by=by, note=note)


def has_quorum(situation: Situation) -> bool:
    members = situation.directory.council(situation.council).members
    return len(members) - len(_faults(situation)) >= enough(situation.directory, situation.council)


def audit(situation: Situation) -> UnityAudited | None:
    """Members that should be alike have drifted if they differ. Others have if their configuration has changed."""
    council, watch, last = situation.council, situation.watch, situation.last_audit
    health, began = situation.directory.rulebook.policy.council(council).health, last.at or watch.began_at
    if not (began and watch.is_fresh(situation.now) and situation.now >= began + timedelta(seconds=health.audit_every)):
        return None
    heard = {name: streak for name, streak in watch.agents.items() if not streak.fault}
    drift = {}
    if health.matching_revisions and heard:
        [(usual, _)] = Counter((streak.revision, streak.config) for streak in heard.values()).most_common(1)
        for name, streak in heard.items():
            if (streak.revision, streak.config) != usual:
                drift[name] = f"its {'revision' if streak.revision != usual[0] else 'configuration'} is not the others'"
    else:
        for name, streak in heard.items():
            if last.configs.get(name) not in (None, streak.config):
                drift[name] = "its configuration has changed since the last audit"
    mode, unreachable = (
        Mode.DEGRADED if situation.directory.degraded(council) else Mode.STANDARD,
        sorted(_faults(situation)),
    )
    return UnityAudited(council, mode, not (drift or unreachable), tuple(unreachable), drift)


def revisions_differ(situation: Situation) -> bool:
    """Whether that is what keeps the council from being restored."""
    health = situation.directory.rulebook.policy.council(situation.council).health
    revisions = {streak.revision for streak in situation.watch.agents.values() if not streak.fault}
    return health.matching_revisions and len(revisions) > 1


def _faults(situation: Situation) -> dict[str, str]:
    members = situation.directory.council(situation.council).members
    return {name: why for name, why in situation.watch.faults().items() if name in members}


def _entering(situation: Situation) -> ModeChanged:
    before = situation.directory.modes.get(situation.council)
    episode = before.episode + 1 if before else 1
    return ModeChanged(situation.council, Mode.DEGRADED, episode, situation.now, _faults(situation))


def _restored(situation: Situation) -> bool:
    health, watch = situation.directory.rulebook.policy.council(situation.council).health, situation.watch
    # By the time of the last round, and not the present: quorum must have been seen for the whole period.
    stable = (
        watch.quorum_since and watch.at and watch.at >= watch.quorum_since + timedelta(seconds=health.restore_after)
    )
    return bool(stable) and not revisions_differ(situation)
