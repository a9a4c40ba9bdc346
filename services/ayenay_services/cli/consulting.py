"""`consult`, `consultation` and `answer`."""

import asyncio
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ayenay.client.client import Client
from ayenay.wire.consult import Advice, Consultation, Given, Question, Stage
from ayenay.wire.errors import Code, Error
from ayenay.wire.summa import Answer, Artifact, Isolation, Mode, Summa
from ayenay.wire.tone import MessageState
from ayenay_services.cli.describe import short, when
from ayenay_services.cli.invocation import Invocation, command, duration
from ayenay_services.cli.reading import read_text
from ayenay_services.cli.terminal import print_fields, print_json, print_table, say

EXIT_HELD, EXIT_RUNNING = 3, 4
_LISTED_CHARACTERS = 60
_FILE = click.Path(dir_okay=False, allow_dash=True)


def _output_options(function: Callable[..., Any]) -> Callable[..., Any]:
    function = click.option("--publish", metavar="CHANNEL", help="Also send the summa there, through the gate.")(
        function
    )
    return click.option("--markdown", is_flag=True, help="Print the summa as Markdown.")(function)


@command()
@click.argument("question")
@click.option(
    "--node", "nodes", metavar="NAME", multiple=True, required=True, help="A member to ask. Name two or more."
)
@click.option("--context", "texts", metavar="TEXT", multiple=True, help="Background, or @FILE for a file's content.")
@click.option("--file", "files", type=_FILE, multiple=True, help="A text file of background.")
@click.option("--mode", type=click.Choice([each.value for each in Mode]), default="interpretive", show_default=True)
@click.option("--max-rounds", "--rounds", type=int, default=1, show_default=True)
@click.option("--isolation", type=click.Choice([each.value for each in Isolation]), default="strict", show_default=True)
@click.option("--widen", metavar="NAME", multiple=True, help="A member who joins in the second round.")
@click.option("--territory", "territories", metavar="TAG", multiple=True, help="A tag that every node must have.")
@click.option("--deadline", type=duration, help="For all rounds. Default: 2m a round, or 1h if a node is a person.")
@click.option("--tokens", type=int, help="The budget, for all nodes and rounds.")
@click.option("--key", help="The same key finds the same consultation again.")
@click.option("--wait", type=duration, help="How long to wait here. Default: until it ends.")
@click.option("--dry-run", is_flag=True, help="Only check the nodes, and advise whether the question is worth it.")
@_output_options
async def consult(
    invocation: Invocation,
    question: str,
    nodes: tuple[str, ...],
    texts: tuple[str, ...],
    files: tuple[str, ...],
    key: str | None,
    wait: float | None,
    dry_run: bool,
    markdown: bool,
    publish: str | None,
    **terms: Any,
) -> int:
    """Ask several members QUESTION, each in isolation, and show their summa, dissent first."""
    question = read_text("-") if question == "-" else question
    paths = [*files, *(text[1:] for text in texts if text.startswith("@"))]
    typed = "\n\n".join(text for text in texts if not text.startswith("@"))
    terms["context"] = ({"(typed)": typed} if typed else {}) | {path: read_text(path) for path in paths}
    async with invocation.connect() as me:
        advice = await me.check_inquiry(question, nodes, **terms)
        if dry_run:
            invocation.emit(advice, lambda _: say(_in_words(advice)))
            return 0
        if not advice.worthwhile:
            invocation.note(_in_words(advice))
        opened = await me.consult(question, nodes, key=key, wait=0, **terms)
        return await _follow(invocation, me, opened.id, math.inf if wait is None else wait, markdown, publish)


@command()
@click.argument("id", required=False)
@click.option("--wait", type=duration, default="0s", help="How long to wait for its end.")
@click.option("--stop", is_flag=True, help="Wait for no more answers, and sum up those that have come.")
@click.option("--answers", is_flag=True, help="Show the whole answers. With --json, as a line for `ayenay summa`.")
@_output_options
async def consultation(
    invocation: Invocation, id: str | None, wait: float, stop: bool, answers: bool, markdown: bool, publish: str | None
) -> int:
    """Show consultation ID, or with no ID list the newest. Exits with 4 while it runs."""
    if id is None and (wait or stop or answers or markdown or publish):
        raise click.UsageError("name the consultation's ID")
    async with invocation.connect() as me:
        if id is None:
            invocation.emit(await me.consultations(), _print_list)
        elif answers:
            _print_answers(invocation, await me.consultation(id, wait=wait), await me.answers(id))
        else:
            if stop:
                await me.stop_consultation(id)
            return await _follow(invocation, me, id, math.inf if stop else wait, markdown, publish)
    return 0


@command()
@click.argument("id")
@click.argument("text", default="")
@click.option("--position", help="Your answer, in one sentence.")
@click.option("--claim", "claims", multiple=True, help="One short claim that it rests on.")
@click.option("--missing", multiple=True, help="Something that the question misses.")
@click.option("--attach", "files", type=_FILE, multiple=True, help="A text file to keep with the answer.")
@click.option("--saw-draft", is_flag=True, help="You have seen another's answer. The round is run again.")
@click.option("--decline", is_flag=True, help="Give no answer, so that nobody waits for you.")
async def answer(
    invocation: Invocation, id: str, text: str, files: tuple[str, ...], decline: bool, **parts: Any
) -> None:
    """Answer the question of consultation ID, once a round. A TEXT of - is read from standard input."""
    artifacts = tuple(Artifact(Path(path).name, read_text(path)) for path in files)
    given = Answer(read_text("-") if text == "-" else text, artifacts=artifacts, **parts)
    if decline != (given == Answer()):
        raise click.UsageError("give either an answer, or --decline")
    async with invocation.connect() as me:
        question = await me.question(id)
        await me.answer(question, None if decline else given)
    result = {"id": question.id, "round": question.round, "declined": decline}
    invocation.emit(result, lambda _: say(f"{me.name} {'declined' if decline else 'answered'} {short(question.id)}."))


async def _follow(
    invocation: Invocation, me: Client, id: str, wait_s: float, markdown: bool, publish: str | None
) -> int:
    from ayenay_services.cli import matrix

    told: list[str] = []

    def tell(seen: Consultation) -> None:
        if wait_s and not seen.ended and [line := _progress(seen)] != told[-1:]:
            invocation.note(line + (f" It closes {when(seen.due_at)}." if seen.due_at and not told else ""))
            told.append(line)

    try:
        seen = await me.consultation(id, wait=wait_s, progress=tell)
    except asyncio.CancelledError:
        invocation.note(f"It goes on. `ayenay consultation {short(id)} --stop` sums up the answers so far.")
        raise
    if seen.problem:
        again = f"`ayenay consultation {short(seen.id)} --answers --json | ayenay summa -`"
        raise Error(Code.INTERNAL, f"no summa could be made: {seen.problem}\nThe answers are kept; try {again}.")
    if seen.summa is None:
        invocation.emit(seen, lambda _: say("Its texts have been erased." if seen.ended else _progress(seen)))
        return 0 if seen.ended else EXIT_RUNNING
    if invocation.as_json:
        print_json(seen)
    elif markdown:
        click.echo(matrix.markdown(seen.summa), nl=False)
    else:
        matrix.show(seen.summa)
        invocation.note(f"A proposal can cite it, with `--cite {short(seen.id)}`.")
    if publish is None:
        return 0
    message = await me.send(publish, _as_a_message(seen.summa), kind="announcement", key=f"{seen.id} {publish}")
    invocation.note(f"To {publish}: {message.state}. {(message.review and message.review.issue) or ''}".rstrip())
    return 0 if message.state is MessageState.CLEARED else EXIT_HELD


def _as_a_message(summa: Summa) -> str:
    """Plain words for a chat, which draws no table. Dissent is never cut."""
    lines = [f"Asked: {summa.question}", f"Answered by {', '.join(summa.answered) or 'nobody'}."]
    lines += [f"No answer from {each.node}: {each.why}." for each in summa.absent]
    for dissensus in summa.dissensus:
        lines += ["", f"They {'may ' * dissensus.possible}differ on this: {dissensus.axis}"]
        lines += [f"{each.node} says: {each.claim}" for each in dissensus.positions]
    lines += ["", *(f"Agreed ({each.confidence}): {each.claim}" for each in summa.agreement)]
    return "\n".join([*lines, *(flag.message for flag in summa.meta.flags), summa.meta.recommendation or ""]).strip()


def _progress(seen: Consultation) -> str:
    parts = {
        "answered": ", ".join(seen.answered),
        "absent": ", ".join(f"{each.node} ({each.why})" for each in seen.absent),
        "waiting on": ", ".join(seen.waiting_on),
    }
    state = "; ".join(f"{label} {names}" for label, names in parts.items() if names)
    doing = " Making the summa." if seen.stage is Stage.SYNTHESIZING else ""
    return f"{short(seen.id)}, round {seen.round} of {seen.max_rounds}: {state}.{doing}"


def _in_words(advice: Advice) -> str:
    verdict = "This is worth a consultation." if advice.worthwhile else "This may not be worth a consultation."
    return " ".join([verdict, *advice.reasons])


def _print_list(consultations: list[Consultation]) -> None:
    if not consultations:
        say("There is no consultation.", dim=True)
        return
    print_table(
        ["id", "opened", "by", "stage", "nodes", "question"],
        (
            [short(each.id), when(each.at), each.by, each.stage, len(each.nodes), _cut(each.question or "(erased)")]
            for each in consultations
        ),
    )


def _cut(text: str) -> str:
    return text if len(text) <= _LISTED_CHARACTERS else text[: _LISTED_CHARACTERS - 1] + "…"


def _print_answers(invocation: Invocation, seen: Consultation, given: list[Given]) -> None:
    if invocation.as_json:
        latest = {each.node: each for each in given if not each.set_aside}
        answers = [{"node": node, "family": each.family, **_parts(each.answer)} for node, each in latest.items()]
        print_json({"question": seen.question, "mode": seen.mode, "answers": answers, "all": given})
        return
    for each in given:
        say(f"{each.node}, round {each.round}{' (not isolated, and set aside)' * each.set_aside}", bold=True)
        _print_answer(each.answer)


def _parts(answer: Answer) -> dict[str, Any]:
    return {part: getattr(answer, part) for part in ("text", "position", "claims", "missing")}


def _print_answer(answer: Answer, indent: int = 2) -> None:
    fields = [("position", answer.position), *(("claim", each) for each in answer.claims)]
    fields += [*(("missing", each) for each in answer.missing), ("text", answer.text)]
    print_fields([*fields, *(("attached", f"{each.name}\n{each.text}") for each in answer.artifacts)], indent)


def print_question(question: Question) -> None:
    from ayenay_services.cli import matrix

    say(f"{short(question.id)}  a question from {question.by}, round {question.round}", bold=True)
    context = [("context", f"{each.name}\n{each.text}") for each in question.context]
    print_fields([("question", question.question), *context, ("how", question.instructions)])
    print_fields([("closes", when(question.deadline))])
    if question.summa:
        matrix.show(question.summa)
    for said in question.earlier:
        say(f"{said.node} has answered:", indent=2, dim=True)
        _print_answer(said.answer, 4)
    say(f"Answer with `ayenay answer {short(question.id)} --position ... --claim ...`.", indent=2, dim=True)
