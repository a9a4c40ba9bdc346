"""`status`."""

import asyncio

import click
from msgspec.structs import asdict

from ayenay.core.describing import WAITS_FOR, budget_left
from ayenay.wire.degraded import BudgetView, Oversight
from ayenay.wire.health import CouncilHealth
from ayenay.wire.roster import CouncilView
from ayenay_services.cli.describe import short, when
from ayenay_services.cli.invocation import Invocation, command
from ayenay_services.cli.terminal import coloured, print_fields, print_json, print_table, say

_ALERTS_SHOWN = 5


@command()
async def status(invocation: Invocation) -> None:
    """Show each council's mode and who is missing, what waits to be ratified, freezes and the latest alerts."""
    async with invocation.connect() as me:
        policy, health, workload, oversight = await asyncio.gather(
            me.policy(), me.health(), me.workload(), me.oversight()
        )
    names = [name for name in policy.councils if name in health]
    if invocation.as_json:
        councils = {
            name: asdict(health[name]) | asdict(policy.councils[name]) | {"budget": oversight.budgets.get(name)}
            for name in names
        }
        rest = {"open": workload, "ratifications": oversight.unsettled, "freezes": oversight.freezes}
        alerts = [{"seq": each.seq, "at": each.at, **asdict(each.event)} for each in oversight.alerts]
        print_json(
            {"member": me.name, "policy_version": policy.version, "councils": councils, **rest, "alerts": alerts}
        )
        return
    say(f"You are {me.name}. Policy version {policy.version} is in force.")
    for name in names:
        say()
        _print_council(name, policy.councils[name], health[name], oversight.budgets.get(name))
    say()
    say(f"Open: {', '.join(f'{count} {what}' for what, count in asdict(workload).items() if count) or 'nothing'}.")
    _print_oversight(oversight)


def _print_council(name: str, council: CouncilView, health: CouncilHealth, budget: BudgetView | None) -> None:
    since = f" since {when(health.since)}" if health.since else ""
    click.echo(f"{click.style(name, bold=True)}  {coloured(health.mode)}{since}")
    fields = [("why", health.why), ("reachable", ", ".join(health.reachable))]
    fields += [
        ("missing" if who in health.missing else "away", f"{who} {why}") for who, why in health.unreachable.items()
    ]
    fields.append(("approvers", ", ".join(council.approvers)))
    if budget:
        fields.append(("budget", f"{budget_left(budget)}; it ends {when(budget.until)}"))
    if health.unreachable and health.next_check:
        fields.append(("next check", when(health.next_check)))
    print_fields(fields)


def _print_oversight(oversight: Oversight) -> None:
    for freeze in oversight.freezes:
        ends = f", until {freeze.until:%Y-%m-%d %H:%M:%S} UTC" + (f": {freeze.note}" if freeze.note else "")
        say(f"Frozen: {freeze.pattern}, by {freeze.by}{ends}", fg="red")
    if oversight.unsettled:
        say()
        print_table(
            ["went ahead", "action", "proposer", "ratification", "undo", "waits for"],
            (
                [
                    short(each.id),
                    each.action,
                    each.proposer,
                    each.ratification,
                    each.undo or "",
                    WAITS_FOR[each.waits_for],
                ]
                for each in oversight.unsettled
            ),
        )
    if oversight.alerts:
        say()
        say("Latest alerts", bold=True)
        print_fields((when(alert.at), alert.event.text) for alert in oversight.alerts[:_ALERTS_SHOWN])
