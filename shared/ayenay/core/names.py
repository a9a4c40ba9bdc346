"""Names of members, councils and actions.

The broker puts a member's name into its subject permissions unescaped, so a dot or a wildcard in
it would open other members' subjects.
"""

import re
from collections.abc import Iterable

from ayenay.wire.errors import Code, Error

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")
# Of a record, as against the start of one.
WHOLE_ID = re.compile(r"[0-9a-f]{20}")
# Services ask under names that no member can have.
TRIGGER = "_trigger"
RATIFIER = "_ratifier"
INTENT = "_intent"
GATEWAY = "_gateway"
# In whose name the ledger service erases what has grown too old.
RETENTION = "_retention"
ACTION = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.:/@+-]{0,199}")


def check_name(what: str, name: str, place: str = "") -> None:
    if not NAME.fullmatch(name):
        raise Error(
            Code.BAD_NAME,
            f"{place}{name[:80]!r} is no {what} name: use up to 64 ASCII letters, digits, '-' and '_', starting"
            " with a letter or digit, with no dot, space or wildcard",
        )


def check_action(action: str) -> None:
    if not ACTION.fullmatch(action):
        raise Error(
            Code.BAD_NAME,
            f"{action[:80]!r} is no action name: use up to 200 ASCII letters, digits and . _ - : / @ +,"
            " as in 'db.migrate'",
        )


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown word."""
    from difflib import get_close_matches

    choices = sorted(known)
    close = get_close_matches(word.lower(), choices, n=1)
    return f"did you mean {close[0]!r}?" if close else f"the choices are {', '.join(choices)}"
