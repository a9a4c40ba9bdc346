"""`tone check`."""

import json
from collections.abc import Iterator
from typing import IO

import click

from ayenay.wire.errors import Code, Error
from ayenay_services.cli.invocation import Invocation, command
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
    try:
        file = click.open_file(path, "rb")
    except OSError as error:
        raise Error(Code.NOT_FOUND, f"cannot read {path}: {error.strerror}") from None
    with file:
        for text in _texts(file):
            if found := first_finding(text, audience):
                print_json({"pass": False, "rule": found.rule, "span": [found.start, found.end]})
            else:
                print_json({"pass": True, "rule": None, "span": None})


def first_finding(text: str, audience: str = "people") -> Finding | None:
    if secrets := find_secrets(text):
        return Finding("credential", secrets[0].start, secrets[0].end)
    welcome = WELCOME_TO_ENGINEERS if audience == "engineers" else frozenset()
    return next((each for each in find_artifacts(text) if each.rule not in welcome), None)


def _texts(file: IO[bytes]) -> Iterator[str]:
    """No error quotes the line, which may hold a secret."""
    for number, line in enumerate(iter(lambda: file.readline(_LINE_BYTES + 1), b""), 1):
        if len(line) > _LINE_BYTES:
            raise Error(Code.TOO_LARGE, f"line {number} is longer than {_LINE_BYTES} bytes")
        try:
            decoded = line.decode("utf-8-sig")
            if not decoded.strip():
                continue
            # Unlike msgspec, this reads the escape of a lone surrogate.
            row = json.loads(decoded)
        except UnicodeError:
            raise Error(Code.MALFORMED, f"line {number} is not UTF-8 text; save the file as UTF-8") from None
        except (ValueError, RecursionError) as error:
            raise Error(Code.MALFORMED, f"line {number} is not JSON ({getattr(error, 'msg', error)})") from None
        if not isinstance(row, dict) or not isinstance(row.get("text"), str):
            raise Error(Code.MALFORMED, f'line {number} is not an object with a string under "text"')
        yield row["text"]
