"""`policy`."""

import click

from ayenay.core.durations import format_duration
from ayenay.core.wording import demands
from ayenay.wire.errors import Code, Error
from ayenay.wire.roster import Explanation, PolicyView
from ayenay.wire.words import Procedure
from ayenay_services.cli.describe import print_ungated
from ayenay_services.cli.invocation import Invocation, command, json_object, wait_for_a_vote
from ayenay_services.cli.reading import read_text
from ayenay_services.cli.terminal import print_fields, safe, say


@click.group()
def policy() -> None:
    """Apply, show and explain the policy."""


@command(policy)
@click.argument("file")
@click.option("--replaces", type=int, metavar="VERSION", help="Refuse unless this version is the one in force.")
@wait_for_a_vote
async def apply(invocation: Invocation, file: str, replaces: int | None, wait: float) -> None:
    """Make FILE the policy, at once, and point out rules that can never match or pass."""
    text = read_text(file)
    # A failed export leaves an empty file, which would drop every denial and veto.
    if not text.strip():
        raise Error(Code.BAD_POLICY, f"{file} is empty; for the built-in policy, apply the line [councils.default]")
    async with invocation.connect() as me:
        try:
            invocation.emit(await me.apply_policy(text, replaces=replaces, wait=wait), _print_applied)
        except Error as error:
            about_the_file = error.code in (Code.BAD_POLICY, Code.UNKNOWN_COUNCIL, Code.BAD_NAME)
            raise Error(error.code, f"{file}: {error}" if about_the_file else error.message) from None


@command(policy)
async def show(invocation: Invocation) -> None:
    """Print the policy in force, as it was written."""
    async with invocation.connect() as me:
        view = await me.policy()
    invocation.note(f"Version {view.version}" if view.version else "Built in: one council, default, at 2/3.")
    invocation.emit(view, _print_text)


@command(policy)
@click.argument("action")
@click.option("--args", metavar="JSON", help="The action's arguments, or @FILE.")
@click.option("--proposer", metavar="NAME", help="Default: you.")
async def explain(invocation: Invocation, action: str, args: str | None, proposer: str | None) -> None:
    """Say how a proposal of ACTION would be treated, without making it."""
    arguments = json_object("--args", args)
    async with invocation.connect() as me:
        invocation.emit(await me.explain(action, arguments, proposer=proposer), _print_explanation)


def _print_text(view: PolicyView) -> None:
    # Only where TOML ends a line: `splitlines` would show the rest of a comment as a line of policy.
    for line in view.text.replace("\r\n", "\n").removesuffix("\n").split("\n"):
        click.echo("\t".join(map(safe, line.split("\t"))))


def _print_applied(view: PolicyView) -> None:
    say(f"Policy version {view.version} is in force.")
    for warning in view.warnings:
        say(f"warning: {warning}", fg="yellow")
    print_ungated(view.ungated)


def _print_explanation(found: Explanation) -> None:
    rule, version = found.rule, found.policy_version
    say(
        f"Rule {found.number} of policy version {version} applies."
        if found.number
        else "No rule matches, so the default applies."
    )
    voted = rule.takes_votes
    print_fields(
        [
            ("needs", demands(rule, found.roster)),
            ("mode", rule.consensus_mode),
            ("approvers", ", ".join(found.roster.approvers) if rule.humans or rule.escalate else None),
            ("deadline", format_duration(rule.deadline_s) if voted else None),
            ("grant lasts", None if rule.procedure is Procedure.DENY else format_duration(rule.grant_s)),
            *(("note", note) for note in found.notes),
            ("refused", found.cannot_pass),
        ]
    )
