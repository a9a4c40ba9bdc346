"""What all commands share: `--json`, `--as`, option types, and how an error ends the process."""

import asyncio
import functools
import inspect
import os
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

import click

import ayenay
from ayenay.core import values
from ayenay.core.durations import parse_duration
from ayenay.core.names import check_name
from ayenay.core.texts import read_json
from ayenay.wire.errors import Code, Error
from ayenay_services.cli.main import SYSTEM
from ayenay_services.cli.reading import name_of, naming, read_text
from ayenay_services.cli.terminal import print_json, print_json_error, print_quoted, say
from ayenay_services.platform.telemetry import start_tracing

if TYPE_CHECKING:
    from ayenay.client.connecting import Connecting

Value = TypeVar("Value")


class Invocation:
    def __init__(self, member: str | None, as_json: bool) -> None:
        self.member = member
        self.as_json = as_json

    def connect(self, **options: Any) -> "Connecting":
        if self.member is not None:
            # `--as "$UNSET"` must not act as the admin.
            check_name("member", self.member)
        start_tracing("ayenay-cli")
        return ayenay.connect(member=self.member, **options)

    def emit(self, value: Value, for_people: Callable[[Value], object]) -> None:
        if self.as_json:
            print_json(value)
        else:
            for_people(value)

    def fail(self, error: Error) -> None:
        if self.as_json:
            print_json_error(error.code, error.message)
            return
        first, _, rest = error.message.partition("\n")
        say(f"error: {first} [{error.code}]", err=True, fg="red")
        if rest:
            print_quoted(rest, indent=2, err=True)

    def note(self, text: str) -> None:
        """Progress, which is no part of the result."""
        say(text, err=True, dim=True)


def command(
    parent: click.Group | None = None,
    *,
    acts: bool = True,
    exit_code: Callable[[Error], int] = lambda _: 1,
    **settings: Any,
) -> Callable[[Callable[..., Any]], click.Command]:
    """A command whose function, sync or async, takes an `Invocation` first and may return an exit code.

    `acts` is False for one that is run as no member.
    """

    def decorate(function: Callable[..., Any]) -> click.Command:
        @functools.wraps(function)
        def call(as_json: bool, member: str | None = None, **options: Any) -> int:
            before = click.get_current_context().find_root().params
            invocation = Invocation(before["member"] if member is None else member, as_json or before["as_json"])
            try:
                with _as_errors():
                    result = function(invocation, **options)
                    return (asyncio.run(result) if inspect.iscoroutine(result) else result) or 0
            except Error as error:
                invocation.fail(error)
                return exit_code(error)

        made: click.Command = (parent.command if parent else click.command)(**settings)(call)
        if acts:
            made.params.append(click.Option(["--as", "member"], metavar="NAME", help="Act as this local member."))
        made.params.append(click.Option(["--json", "as_json"], is_flag=True, help="Print JSON."))
        return made

    return decorate


@contextmanager
def _as_errors() -> Iterator[None]:
    """A script can rely on the exit code and the JSON, whatever went wrong."""
    try:
        yield
    except (Error, click.ClickException, click.Abort, BrokenPipeError):
        raise
    except OSError as error:
        raise Error(SYSTEM, str(error)) from None
    except Exception as error:
        if os.getenv("AYENAY_LOG_LEVEL") == "debug":
            traceback.print_exc()
        raise Error(Code.INTERNAL, f"{type(error).__name__}: {error} (AYENAY_LOG_LEVEL=debug shows where)") from None


def duration(text: str | float) -> float:
    """An option's type. A bare number is seconds."""
    return parse_duration(f"{text}s" if str(text).replace(".", "", 1).isdecimal() else str(text))


def json_object(option: str, text: str | None) -> dict[str, Any] | None:
    """JSON as typed, or `@FILE` for a file's content, where `@-` is standard input."""
    if text is None:
        return None
    if text.startswith("@"):
        option, text = f"{option}: {name_of(text[1:])}", read_text(text[1:])
    # Only this parser tells the line of a fault, and sees a repeated key. Only the next keeps numbers exact.
    with naming(option):
        read_json(text, parse_int=str, parse_float=str)
    return values.parse(option, text.encode(errors="surrogateescape")).value


wait_for_a_vote = click.option(
    "--wait", type=duration, default="0s", help="If the policy puts this change to a vote: how long to wait for it."
)
