"""`tone check`."""

from collections.abc import Iterator

import click

from ayenay_services.cli.invocation import Invocation, command
from ayenay_services.cli.reading import name_of, naming, numbered_lines, open_bytes, read_row
from ayenay_services.cli.terminal import print_json
from ayenay_services.platform.wall import find_secrets
from ayenay_services.tone.floor import WELCOME_TO_ENGINEERS, Finding, find_artifacts

_LINE_BYTES = 16 << 20


@click.group()
def tone() -> None:
    """Check messages for credentials and technical artifacts."""


@command(tone, acts=False)
@click.option("--jsonl", "path", metavar="FILE", required=True, help='Lines of {"text": ...}; - is standard input.')
@click.option(
    "--audience",
    type=click.Choice(["people", "engineers"]),
    default="people",
    show_default=True,
    help="For engineers, only credentials and internal ids are held.",
)
def check(_: Invocation, path: str, audience: str) -> None:
    """Run each line through the credential wall and the floor, with no stack and no model.

    Prints one JSON line for each: whether it passes, and if not, the rule and the span in characters.
    Exits 0 if every line could be read, whatever was held.
    """
    for text in _texts(path):
        if found := first_finding(text, audience):
            print_json({"pass": False, "rule": found.rule, "span": [found.start, found.end]})
        else:
            print_json({"pass": True, "rule": None, "span": None})


def first_finding(text: str, audience: str = "people") -> Finding | None:
    if secrets := find_secrets(text):
        return Finding("credential", secrets[0].start, secrets[0].end)
    welcome = WELCOME_TO_ENGINEERS if audience == "engineers" else frozenset()
    return next((each for each in find_artifacts(text) if each.rule not in welcome), None)


def _texts(path: str) -> Iterator[str]:
    """No error quotes the line, which may hold a secret."""
    with open_bytes(path) as file, naming(name_of(path)):
        for number, line in numbered_lines(file, _LINE_BYTES):
            if (row := read_row(number, line, _LINE_BYTES)) is None:
                continue
            if not isinstance(row.get("text"), str):
                raise ValueError(f'line {number} is not an object with a string under "text"')
            yield row["text"]
