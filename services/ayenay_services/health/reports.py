"""A council's health in words: for `status`, and for the two alerts."""

from datetime import timedelta

from ayenay.core.durations import format_duration
from ayenay.wire.entries import AlertRaised, ModeChanged
from ayenay.wire.health import CouncilHealth
from ayenay.wire.words import Mode, Roster
from ayenay_services.health import rules
from ayenay_services.health.rules import Situation
from ayenay_services.health.watch import enough

_EMERGENCIES_NAMED = 10


def health(situation: Situation) -> CouncilHealth:
    council, directory, watch = situation.council, situation.directory, situation.watch
    roster, mode = directory.council(council), directory.modes.get(council)
    unreachable = {
        name: _absence(situation, name, why) for name, why in watch.faults().items() if name in roster.members
    }
    reachable = [name for name in roster.members if name not in unreachable]
    quorum, every_s = rules.has_quorum(situation), directory.rulebook.policy.council(council).health.probe_every
    return CouncilHealth(
        mode=mode.mode if mode else Mode.STANDARD,
        why=_why(
            situation, f"{len(reachable)} of {len(roster.members)} reachable, {enough(directory, council)} needed"
        ),
        since=mode.since if mode else None,
        quorum=quorum,
        reachable=reachable,
        unreachable=unreachable,
        missing=sorted(mode.missing) if mode else [],
        next_check=watch.at + timedelta(seconds=every_s) if watch.at else None,
        held_up_by_people=quorum and _held_up_by_people(roster, reachable, enough(directory, council)),
    )


def activation(situation: Situation, event: ModeChanged) -> AlertRaised:
    every_s = situation.directory.rulebook.policy.council(event.council).health.probe_every
    missing = "; ".join(f"{name} {_absence(situation, name, why)}" for name, why in sorted(event.missing.items()))
    declared = f", as {event.by} has declared" if event.by else ""
    text = (
        f"Council {event.council} is degraded{declared}. Missing: {missing}. Critical actions wait, and others go"
        f" ahead provisionally. The next check is in {format_duration(every_s)}."
    )
    return AlertRaised("activation", event.council, text)


def restoration(situation: Situation, emergencies: list[tuple[str, str]], awaiting: int) -> AlertRaised:
    """`emergencies` are the ids and actions of those that were taken in the episode."""
    council, watch = situation.council, situation.watch
    window = format_duration(situation.directory.rulebook.policy.council(council).ratification.window)
    back = [name for name in watch.absentees if name in watch.agents and not watch.agents[name].fault]
    taken = [f"{action} ({id[:8]})" for id, action in emergencies[:_EMERGENCIES_NAMED]]
    taken += [f"{len(emergencies) - len(taken)} more"] * (len(emergencies) > len(taken))
    text = (
        f"Council {council} is restored. Back: {', '.join(back) or 'nobody, but its members have changed'}."
        f" Emergencies taken: {', '.join(taken) or 'none'}. Decisions that await ratification: {awaiting},"
        f" within {window}."
    )
    return AlertRaised("restoration", council, text)


def _held_up_by_people(roster: Roster, reachable: list[str], needed: int) -> bool:
    """They are enough by themselves, or they make up for agents that are away just now."""
    people = len(roster.humans)
    return people >= needed or (len(reachable) < len(roster.members) and len(reachable) - people < needed)


def _absence(situation: Situation, name: str, why: str) -> str:
    streak = situation.watch.agents[name]
    lasted = format_duration(round((situation.now - (streak.since or situation.now)).total_seconds()))
    return f"{why} (1 probe)" if streak.failures == 1 else f"{why} ({streak.failures} probes in a row, over {lasted})"


def _why(situation: Situation, count: str) -> str:
    watch, episode = situation.watch, situation.directory.degraded(situation.council)
    health = situation.directory.rulebook.policy.council(situation.council).health
    if not situation.directory.council(situation.council).members:
        return "it has no members"
    if not watch.is_fresh(situation.now):
        return "it has not been probed lately"
    if not rules.has_quorum(situation) and not episode:
        if not watch.had_quorum:
            return f"{count}; it has never had quorum, so proposals wait"
        return f"{count}; proposals wait until those away have been so for {format_duration(health.degrade_after)}"
    if episode and rules.has_quorum(situation):
        if rules.revisions_differ(situation):
            return f"{count}; it is restored once their revisions match"
        return f"{count}; it is restored once that has held for {format_duration(health.restore_after)}"
    return count
