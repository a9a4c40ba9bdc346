"""`trust`, with its replay and rebuild, and `judge`."""

from typing import Literal

import click

from ayenay.wire.trust import Change, MemberTrust, Trust, TrustHistory
from ayenay_services.cli.describe import short, when
from ayenay_services.cli.invocation import Invocation, command
from ayenay_services.cli.reading import name_of, naming, read_text
from ayenay_services.cli.terminal import print_table, say
from ayenay_services.trust.replay import Replay
from ayenay_services.trust.replay import replay as replay_sheet
from ayenay_services.trust.sheet import read_sheet

_FILE_BYTES = 64 << 20


class _ShowsByDefault(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        words = (at for at, word in enumerate(args) if not word.startswith("-") and args[at - 1 : at] != ["--as"])
        first = next(words, None)
        if first is not None and args[first] in self.commands:
            args = [args[first], *args[:first], *args[first + 1 :]]
        elif not set(args) & set(ctx.help_option_names):
            args = ["show", *args]
        return super().parse_args(ctx, args)


@click.group(cls=_ShowsByDefault, subcommand_metavar="[NAME | COMMAND [ARGS]...]")
def trust() -> None:
    """Show each member's trust, or with a NAME, why that member's changed."""


@command(trust)
@click.argument("name", required=False)
@click.option("--before", type=click.IntRange(0), metavar="ENTRY", help="With a NAME: the changes before this entry.")
async def show(invocation: Invocation, name: str | None, before: int | None) -> None:
    """Show scores with their 90% intervals, or one member's changes. This is the default."""
    if name is None and before is not None:
        raise click.UsageError("--before needs a member's NAME")
    async with invocation.connect() as me:
        if name is None:
            invocation.emit(await me.trust(), _print_trust)
        else:
            invocation.emit(await me.trust_history(name, before=before), _print_history)


@command(trust, acts=False)
@click.argument("file")
@click.option("--voter", "pick", multiple=True, metavar="COLUMN", help="A voter. With any, no other column is one.")
@click.option("--ignore", multiple=True, metavar="COLUMN", help="A column that is no voter.")
@click.option(
    "--min-votes", type=click.IntRange(1), default=1, show_default=True, help="The votes that `earned` needs in a row."
)
def replay(invocation: Invocation, file: str, pick: tuple[str, ...], ignore: tuple[str, ...], min_votes: int) -> None:
    """Compare majority with earned weights on your own history, with no stack.

    FILE is CSV, with a `truth` column (1 if approval was deserved, else 0) and a column for each voter (1, 0, or empty
    for no vote), oldest row first. Each row is decided before its truth is learned.
    """
    text = read_text(file, _FILE_BYTES)
    with naming(name_of(file)):
        sheet = read_sheet(text, pick, ignore)
    for name in (each for each in sheet.voters if not pick and all(each not in row.votes for row in sheet.rows)):
        invocation.note(f"The empty column {name} counts as a voter who never voted; --ignore leaves it out.")
    invocation.emit(replay_sheet(sheet, min_votes), _print_replay)


@command(trust)
async def rebuild(invocation: Invocation) -> None:
    """Work all trust out again from the ledger. For an admin."""
    async with invocation.connect() as me:
        invocation.emit(await me.rebuild_trust(), _print_trust)


@command()
@click.argument("id")
@click.argument("verdict", type=click.Choice(["good", "bad"]))
@click.option("--note", help="A few words on why. They stay in the ledger for ever.")
async def judge(invocation: Invocation, id: str, verdict: Literal["good", "bad"], note: str | None) -> None:
    """Say, with hindsight, whether a proposal deserved approval.

    It is the proposal that is good or bad, whatever its verdict was: `bad` credits those who rejected it. This changes
    its voters' trust and nothing else, and replaces all earlier evidence on it.
    """
    async with invocation.connect() as me:
        given = await me.judge(id, verdict, note=note)
    right = "approved" if given.good else "objected"
    invocation.emit(given, lambda _: say(f"Judged {short(given.id)} {verdict}: those who {right} were right."))


def _print_trust(trust: Trust) -> None:
    _print_members(trust.members)
    if trust.breaker_until:
        say(f"\nSeveral members lost trust at once, so penalties are halved. That ends {when(trust.breaker_until)}.")


def _print_members(members: list[MemberTrust]) -> None:
    print_table(
        ["member", "trust", "90% interval", "alpha", "beta", "judged votes", "earned weight"],
        (
            [
                x.member,
                f"{x.score:.2f}",
                f"{x.low:.2f} to {x.high:.2f}",
                *_two(x.alpha, x.beta),
                x.votes,
                *_two(x.weight),
            ]
            for x in members
        ),
    )


def _print_history(history: TrustHistory) -> None:
    _print_members([history])
    if history.affinities:
        say()
        print_table(["action", "recent success"], ([name, *_two(each)] for name, each in history.affinities.items()))
    say()
    if not history.changes:
        say("No evidence bears on it.")
        return
    print_table(["when", "decision", "action", "change", "trust", "why"], map(_change, history.changes))
    if history.earlier is not None:
        say(f"For older changes, add --before {history.earlier}.", dim=True)


def _change(change: Change) -> list[str]:
    cause = change.cause
    scaled = [f"share {cause.share:.2f}"] * (cause.share != 1) + [f"damped to {cause.factor:g}"] * (cause.factor != 1)
    scaled += ["breaker"] * cause.breaker + ["at its bound"] * (cause.amount < cause.share * cause.factor)
    why = f"{cause.why} ({', '.join(scaled)})" if scaled and not cause.withdrawn else cause.why
    amount = f"{'alpha' if cause.right else 'beta'} {'-' if cause.withdrawn else '+'}{cause.amount:.2f}"
    return [when(cause.at), short(cause.proposal), cause.action, amount, f"{change.score:.2f}", why]


def _print_replay(replay: Replay) -> None:
    print_table(
        ["rule", f"accuracy in {replay.rows} rows", "false approvals", "false rejections"],
        (
            [name, f"{each.accuracy:.1%}", each.false_approvals, each.false_rejections]
            for name, each in (("majority", replay.majority), ("earned", replay.earned))
        ),
    )
    say()
    print_table(["voter", "earned weight"], ([name, *_two(weight)] for name, weight in replay.weights.items()))
    if replay.ignored:
        say()
        say(f"Ignored, as no voters: {', '.join(replay.ignored)}.")


def _two(*numbers: float) -> list[str]:
    return [f"{number:.2f}" for number in numbers]
