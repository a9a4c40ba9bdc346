"""The commands. A command's module is imported only when that command runs."""

import io
import os
import signal
import sys
from contextlib import suppress
from importlib import import_module
from itertools import takewhile
from pathlib import Path
from typing import NoReturn

import click

from ayenay import __version__

# By section: each command, its module, and its line in `ayenay --help`.
COMMANDS = {
    "Ask": {
        "run": ("running", "Run a command once the council approves it."),
        "propose": ("proposing", "Ask to take an action."),
        "claim": ("proposing", "Take a grant, once, just before acting."),
        "outcome": ("proposing", "Report how a claimed action ended."),
        "withdraw": ("proposing", "Take back a proposal or an unused grant."),
        "intent": ("intents", "Have another member perform an action, and others check it."),
        "intents": ("intents", "List, show and settle intents."),
    },
    "Decide": {
        "inbox": ("voting", "List all that waits for you."),
        "vote": ("voting", "Cast a signed vote."),
        "appeal": ("voting", "Have a verdict looked at again."),
        "show": ("history", "Show one decision, dissent first."),
        "log": ("history", "List and filter decisions."),
        "login": ("login", "Get a link that signs you in to the console."),
    },
    "In an outage, and after it": {
        "ratify": ("outage", "Approve or reject what went ahead without its votes."),
        "break-glass": ("outage", "Let a waiting proposal go ahead, on your own authority."),
        "freeze": ("outage", "Stop some actions at once, approved or not."),
        "degrade": ("outage", "Enter degraded mode without the wait."),
        "extend": ("outage", "Add to a degraded council's provisional budget."),
        "undo": ("outage", "Record what became of an undo that was left to you."),
        "signal": ("outage", "Report something that the council may need to deliberate."),
    },
    "Consult": {
        "consult": ("consulting", "Ask several members in isolation, and keep their dissent."),
        "consultation": ("consulting", "List consultations, or show one."),
        "answer": ("consulting", "Answer a question that was put to you."),
        "summa": ("summa", "Sum up answers that you already have, with no stack."),
    },
    "Speak to people": {
        "send": ("messages", "Send a message, through the gate."),
        "held": ("messages", "List, release and discard what the gate holds."),
    },
    "Govern": {
        "member": ("members", "Enrol, list, change and revoke members."),
        "token": ("tokens", "Create, list and revoke bearer tokens for the HTTP API."),
        "policy": ("policy", "Apply, show and explain the policy."),
        "trust": ("trust", "Show whom to believe, and why. Replay a history of votes."),
        "judge": ("trust", "Say, with hindsight, whether a proposal was good or bad."),
        "shadow": ("shadow", "Report what rules and members in shadow mode would have blocked."),
    },
    "Prove": {
        "receipt": ("ledger", "Write one decision, with its proofs, as a file."),
        "verify": ("verifying", "Check a receipt or an export, with no server."),
        "ledger": ("ledger", "Export, follow, witness and erase."),
    },
    "Operate": {
        "demo": ("demo", "Watch three voters judge real file operations."),
        "up": ("stack", "Start the local stack."),
        "down": ("stack", "Stop the local stack."),
        "status": ("status", "Show the councils and the open work."),
        "tone": ("tone", "Check messages for credentials and technical artifacts."),
        "outbox": ("outbox", "Show what is on its way to people, and retry dead letters."),
        "doctor": ("doctor", "Check the deployment, and say how to mend it."),
        "observer": ("observing", "Write credentials for NATS's service discovery."),
        "asyncapi": ("observing", "Print the AsyncAPI document of the bus."),
        "backup": ("backup", "Write the database and the secrets to one verified file."),
        "restore": ("backup", "Restore a backup, so that nothing runs twice."),
        "recover": ("backup", "Make a database safe that was restored by other means."),
        "init": ("init", "Make the keys and secrets of a deployment in containers."),
        "migrate": ("migrate", "Bring such a deployment's database up to date."),
        "serve": ("serving", "Run services in this process."),
        "mcp": ("mcp", "Serve MCP tools, or put another MCP server's to the vote."),
        "agent": ("agent", "Run a language model as a member."),
        "hook": ("hook.commands", "Have Claude Code ask before each tool call."),
    },
}
_MODULES = {name: module for section in COMMANDS.values() for name, (module, _) in section.items()}

EXIT_NOT_STARTED = 125
# Error codes that only the command line gives.
USAGE, INTERRUPTED, SYSTEM = "usage", "interrupted", "system"


class _Commands(click.Group):
    # Not every usage error says which command it came from.
    chosen: str | None = None

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        _Commands.chosen = cmd_name
        command: click.Command = getattr(
            import_module(f"ayenay_services.cli.{_MODULES[cmd_name]}"), cmd_name.replace("-", "_")
        )
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in COMMANDS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{name:11}", summary) for name, (_, summary) in section.items()])


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="ayenay")
@click.option("--as", "member", metavar="NAME", help="Act as this member of the local stack.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def cli(member: str | None, as_json: bool) -> None:
    """Agents ask before they touch production. Members vote, and the approved action runs once."""


def main() -> None:
    # Python has no standard output if the caller closed it.
    sys.stdout = sys.stdout or Path(os.devnull).open("w")  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        sys.exit(cli.main(prog_name="ayenay", standalone_mode=False) or 0)
    except click.Abort:
        _give_up(INTERRUPTED, "interrupted by a signal", 128 + signal.SIGINT)
    except click.UsageError as error:
        if not _wants_json():
            error.show()
        _give_up(USAGE, error.format_message(), error.exit_code)
    except OSError as error:
        click.echo(f"error: cannot write the output: {error.strerror}", err=True)
        sys.exit(_exit_code(1))
    finally:
        with suppress(OSError):
            sys.stdout.flush()
        # A reader that has gone, such as `head`, is no reason for a traceback at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _wants_json() -> bool:
    return "--json" in takewhile(lambda word: word != "--", sys.argv)


def _give_up(code: str, message: str, exit_code: int) -> NoReturn:
    if _wants_json():
        from ayenay_services.cli.terminal import print_json_error

        print_json_error(code, message)
    sys.exit(_exit_code(exit_code))


def _exit_code(usual: int) -> int:
    return EXIT_NOT_STARTED if _Commands.chosen == "run" else usual
