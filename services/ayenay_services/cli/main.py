"""The entry point. A command's module is imported only when that command runs."""

import os
import signal
import sys
from contextlib import suppress
from importlib import import_module
from itertools import takewhile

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
    },
    "Decide": {
        "inbox": ("voting", "List the ballots that wait for you."),
        "vote": ("voting", "Cast a signed vote."),
        "show": ("history", "Show one decision, dissent first."),
        "log": ("history", "List and filter decisions."),
    },
    "Govern": {
        "member": ("members", "Enrol, list, change and revoke members."),
        "policy": ("policy", "Apply, show and explain the policy."),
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
        "doctor": ("doctor", "Check the deployment, and say how to mend it."),
        "serve": ("serving", "Run services in this process."),
    },
}
_MODULES = {name: module for section in COMMANDS.values() for name, (module, _) in section.items()}

EXIT_NOT_STARTED = 125


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        command: click.Command = getattr(import_module(f"ayenay_services.cli.{_MODULES[cmd_name]}"), cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in COMMANDS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{name:8}", summary) for name, (_, summary) in section.items()])


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="ayenay")
@click.option("--as", "member", metavar="NAME", help="Act as this member of the local stack.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def cli(member: str | None, as_json: bool) -> None:
    """Agents ask before they touch production. Members vote, and the approved action runs once."""


def main() -> None:
    try:
        sys.exit(cli.main(prog_name="ayenay", standalone_mode=False) or 0)
    except click.Abort:
        sys.exit(128 + signal.SIGINT)
    except click.UsageError as error:
        if "--json" in takewhile(lambda word: word != "--", sys.argv):
            from ayenay_services.cli.terminal import print_json

            print_json({"error": {"code": "usage", "message": error.format_message()}})
        else:
            error.show()
        sys.exit(EXIT_NOT_STARTED if error.ctx and error.ctx.info_name == "run" else error.exit_code)
    finally:
        with suppress(BrokenPipeError):
            sys.stdout.flush()
        # A reader that has gone, such as `head`, is no reason for a traceback at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
