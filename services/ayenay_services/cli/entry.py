"""Where the program starts. The hook runs twice for each of an agent's tool calls, so it does not wait for click."""

import atexit
import gc
import sys

# More than a command's imports make. Collecting among those would free next to nothing.
_COLLECT_AFTER_OBJECTS = 100_000


def main() -> None:
    gc.set_threshold(_COLLECT_AFTER_OBJECTS)
    # The interpreter would otherwise walk and free every module as it ends, which takes longer than a request.
    atexit.register(gc.freeze)
    if sys.argv[1:] == ["hook", "claude-code"]:
        from ayenay_services.cli.hook.process import answer

        answer()
    from ayenay_services.cli.main import main as run_a_command

    run_a_command()
