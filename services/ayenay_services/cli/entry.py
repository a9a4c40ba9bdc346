"""Where the program starts. The hook runs twice for each of an agent's tool calls, so it does not wait for click."""

import sys


def main() -> None:
    if sys.argv[1:] == ["hook", "claude-code"]:
        from ayenay_services.cli.hook.process import answer

        answer()
    from ayenay_services.cli.main import main as run_a_command

    run_a_command()
