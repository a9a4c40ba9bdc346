"""One event in, one answer out. Claude Code runs the tool if its hook crashes, so every fault ends here as a denial.

Only the standard library is imported at the top: a broken installation must be able to deny too.
"""

import json
import os
import signal
import sys
from typing import NoReturn

BEFORE, SUCCEEDED, FAILED = "PreToolUse", "PostToolUse", "PostToolUseFailure"
TURN_ENDED, SESSION_ENDED = "Stop", "SessionEnd"
AFTERWARDS = (SUCCEEDED, FAILED, TURN_ENDED, SESSION_ENDED)

INSTALL = "ayenay hook install claude-code"
WAIT_VARIABLE = "AYENAY_HOOK_WAIT"
# With the margin, this is under a minute: the shortest time-out that Claude Code has had by default.
WAIT_S = 45.0
MARGIN_S = 10.0
_EXIT_WARN, _EXIT_BLOCK = 1, 2


class Denial(Exception):
    """Its text is safe to show. `advice` is for the model alone."""

    def __init__(self, reason: str, *, tell_user: bool, advice: str = "Do not try another way around this.") -> None:
        super().__init__(reason)
        self.advice = advice
        self.tell_user = tell_user


def answer(member: str | None = None) -> NoReturn:
    """A call that may run gets no answer at all: `allow` would skip the user's own prompt."""
    name = None

    def overdue(*_: object) -> NoReturn:
        _end(name, Denial("ayenay's hook ran out of time. The user should run `ayenay doctor`.", tell_user=True))

    try:
        signal.signal(signal.SIGALRM, overdue)
        signal.setitimer(signal.ITIMER_REAL, MARGIN_S)
        data = sys.stdin.buffer.read()
        name = _event_name(data)
        from ayenay_services.cli.hook import gate

        gate.handle(name, data, member)
    except Denial as denial:
        _end(name, denial)
    except BaseException as error:
        advice = f"The user should reinstall ayenay, and run `{INSTALL}` again."
        _end(name, Denial(f"ayenay's hook is broken: {error!a}. {advice}", tell_user=True))
    # Nothing is left to flush, and tearing the interpreter down takes longer than the call did.
    os._exit(0)


def _event_name(data: bytes) -> str:
    try:
        name: str = json.loads(data.decode("utf-8-sig"))["hook_event_name"]
    except RecursionError:
        from ayenay.core.values import too_deep

        raise Denial(f"ayenay's hook cannot read {too_deep('the event')}.", tell_user=True) from None
    except (ValueError, LookupError, TypeError):
        name = ""
    if name not in (BEFORE, *AFTERWARDS):
        raise Denial(
            "ayenay's hook reads one JSON object, in UTF-8, whose hook_event_name is one of"
            f" {', '.join((BEFORE, *AFTERWARDS))}. `{INSTALL}` has Claude Code send those.",
            tell_user=True,
        )
    return name


def _end(name: str | None, denial: Denial) -> NoReturn:
    """After the tool has run there is nothing to block, and blocking `Stop` would keep the model going."""
    code = _EXIT_WARN if name in AFTERWARDS else _EXIT_BLOCK
    try:
        signal.setitimer(signal.ITIMER_REAL, 0)
        if name == BEFORE:
            reason = f"{denial}\n{denial.advice}"
            decision = {"hookEventName": BEFORE, "permissionDecision": "deny", "permissionDecisionReason": reason}
            notice = {"systemMessage": str(denial)} if denial.tell_user else {}
            print(json.dumps({"hookSpecificOutput": decision, **notice}), file=sys.stdout, flush=True)
            code = 0 if sys.stdout else code
        else:
            print(denial, file=sys.stderr, flush=True)
    finally:
        os._exit(code)
