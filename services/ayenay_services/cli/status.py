"""`status`."""

import asyncio
from typing import Any

import msgspec

from ayenay_services.cli.invocation import Invocation, command
from ayenay_services.cli.terminal import print_table, say


@command()
async def status(invocation: Invocation) -> None:
    """Show each council, and how many proposals are open."""
    async with invocation.connect() as me:
        policy, workload = await asyncio.gather(me.policy(), me.workload())
    councils = {name: {"mode": "standard", **msgspec.to_builtins(each)} for name, each in policy.councils.items()}
    result = {"member": me.name, "policy_version": policy.version, "councils": councils, "open": workload}
    invocation.emit(result, _print_status)


def _print_status(status: dict[str, Any]) -> None:
    say(f"You are {status['member']}. Policy version {status['policy_version']} is in force.")
    say()
    print_table(
        ["council", "mode", "needs", "members", "approvers"],
        (
            [
                name,
                each["mode"],
                f"{each['needed']} of {len(each['members'])}",
                ", ".join(each["members"]),
                ", ".join(each["approvers"]),
            ]
            for name, each in status["councils"].items()
        ),
    )
    counts = [f"{count} {what}" for what, count in msgspec.structs.asdict(status["open"]).items() if count]
    say()
    say(f"Open: {', '.join(counts) or 'nothing'}.")
