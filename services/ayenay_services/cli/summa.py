"""`summa`."""

import asyncio
from pathlib import Path
from typing import Any

import click
import msgspec
from msgspec import UNSET, Struct, UnsetType

from ayenay.core import limits
from ayenay.wire.errors import Code, Error
from ayenay.wire.summa import Absence, Answer, Mode, Panel, Said
from ayenay_services.cli import matrix
from ayenay_services.cli.invocation import Invocation, command
from ayenay_services.cli.reading import in_lower_case, name_of, naming, numbered_lines, open_bytes, read_row
from ayenay_services.cli.terminal import print_json
from ayenay_services.consult.summa.synthesis import Synthesis
from ayenay_services.platform.settings import load_settings

# Holds the largest panel with every character escaped.
_LINE_BYTES = 32 * 1024 * limits.KIB
_NAME_CHARACTERS = 128


class _Given(Struct):
    node: str
    # Null is an empty answer, but a key that is left out is more likely misspelt.
    text: str | UnsetType | None = UNSET
    position: str | None = None
    claims: tuple[str, ...] | None = None
    missing: tuple[str, ...] | None = None
    family: str | None = None


class _Line(Struct):
    question: str
    answers: list[_Given]
    mode: Mode | None = None


@command(acts=False)
@click.argument("path", metavar="FILE")
@click.option(
    "--mode",
    type=click.Choice([mode.value for mode in Mode]),
    default=Mode.INTERPRETIVE.value,
    show_default=True,
    help="For lines that name none. Only decisional gives a recommendation.",
)
@click.option("--markdown", is_flag=True, help="Print Markdown.")
@click.option(
    "--config", type=click.Path(path_type=Path), envvar="AYENAY_CONFIG", help="The ayenay.toml to read [consult] from."
)
def summa(invocation: Invocation, path: str, mode: str, markdown: bool, config: Path | None) -> int:
    """Sum up answers that you already have, with no stack. - is standard input.

    Each line {"question": ..., "answers": [{"node": ..., "text": ...}]} gives one summa. A bad line gives an error
    in its place and exit code 1, and the rest are still read.
    """
    if markdown and invocation.as_json:
        raise click.UsageError("give --markdown or --json, not both")
    synthesis = Synthesis(load_settings(config).consult)
    made = failed = 0
    # Lines are read outside the loop, where Ctrl-C interrupts the wait for one.
    with open_bytes(path) as file, asyncio.Runner() as runner:
        try:
            for number, line in numbered_lines(file, _LINE_BYTES):
                echoed = {}
                try:
                    with naming(name_of(path)):
                        if (row := read_row(number, line, _LINE_BYTES)) is None:
                            continue
                        with naming(f"line {number}"):
                            # It is written anew to refuse what could not be printed, such as a lone surrogate.
                            msgspec.json.encode(row)
                            echoed = {"id": row["id"]} if "id" in row else {}
                            panel = _panel(row, Mode(mode))
                except Error as error:
                    failed += 1
                    _report(invocation, error, echoed)
                    continue
                result, _ = runner.run(synthesis.summa(panel))
                if invocation.as_json:
                    print_json(echoed | msgspec.structs.asdict(result))
                elif markdown:
                    click.echo("\n" * bool(made) + matrix.markdown(result), nl=False)
                else:
                    click.echo("\n\n" * bool(made), nl=False)
                    matrix.show(result)
                made += 1
        finally:
            runner.run(synthesis.close())
    if not made and not failed:
        raise Error(Code.MALFORMED, f"{name_of(path)} is empty")
    return int(failed > 0)


def _report(invocation: Invocation, error: Error, echoed: dict[str, Any]) -> None:
    if invocation.as_json:
        print_json(echoed | {"error": {"code": error.code, "message": error.message}})
    else:
        invocation.fail(error)


def _panel(row: dict[str, Any], mode: Mode) -> Panel:
    if isinstance(listed := row.get("answers"), list):
        row["answers"] = [in_lower_case(each) if isinstance(each, dict) else each for each in listed]
    if isinstance(row.get("mode"), str):
        row["mode"] = row["mode"].strip().lower()
    line = msgspec.convert(row, _Line)
    limits.check_text("the question", line.question)
    if len(line.answers) < 2:
        raise Error(Code.MALFORMED, f"a summa needs two nodes or more, and this has {len(line.answers)}")
    if len(line.answers) > limits.COUNCIL_MEMBERS:
        raise Error(Code.TOO_LARGE, f"{len(line.answers)} nodes is over the limit of {limits.COUNCIL_MEMBERS}")
    panel: dict[str, Said] = {}
    for number, given in enumerate(line.answers, 1):
        node = given.node.strip()
        if not 0 < len(node) <= _NAME_CHARACTERS:
            raise Error(Code.MALFORMED, f"answer {number} needs a node's name of 1 to {_NAME_CHARACTERS} characters")
        if node in panel:
            raise Error(Code.MALFORMED, f"node {node!r} answers twice; give each answer a name of its own")
        if given.text is UNSET and given.position is None and given.claims is None:
            raise Error(Code.MALFORMED, f'the answer of {node!r} has no "text", "position" or "claims"')
        answer = Answer(given.text or "", given.position, given.claims or (), given.missing or ())
        limits.check_text(f"the answer of {node!r}", "".join(answer.passages))
        panel[node] = Said(node, answer, given.family)
    answers = tuple(said for said in panel.values() if said.answer.passages)
    absent = tuple(Absence(node, "empty answer") for node, said in panel.items() if not said.answer.passages)
    return Panel(line.question, answers, absent, line.mode or mode)
