"""Ask before you act: propose an action, wait for the vote, claim the grant and report the outcome."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ayenay.client.ballots import Ballot, CannotJudge, Vote
    from ayenay.client.blocking import BlockingClient
    from ayenay.client.client import Client
    from ayenay.client.connecting import connect
    from ayenay.client.credentials import Credentials
    from ayenay.client.granting import NotGranted
    from ayenay.client.guarding import guard
    from ayenay.client.undoer import Impossible
    from ayenay.wire.consult import Consultation, Question
    from ayenay.wire.degraded import UndoTask
    from ayenay.wire.deliberation import JudgedBy
    from ayenay.wire.errors import Code, Error
    from ayenay.wire.intent import Intent, Task
    from ayenay.wire.quorum import Decision
    from ayenay.wire.summa import Answer, Artifact, Summa

__version__ = "0.1.0"
__all__ = [
    "Answer",
    "Artifact",
    "Ballot",
    "BlockingClient",
    "CannotJudge",
    "Client",
    "Code",
    "Consultation",
    "Credentials",
    "Decision",
    "Error",
    "Impossible",
    "Intent",
    "JudgedBy",
    "NotGranted",
    "Question",
    "Summa",
    "Task",
    "UndoTask",
    "Vote",
    "connect",
    "guard",
]

_MODULES = (
    "wire.errors",
    "wire.quorum",
    "wire.summa",
    "wire.consult",
    "wire.intent",
    "client.credentials",
    "client.ballots",
    "client.granting",
    "client.undoer",
    "client.client",
    "client.blocking",
    "client.connecting",
    "client.guarding",
)


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that a program that never connects does not pay for the broker's client.
    if name in __all__:
        for module in _MODULES:
            if found := getattr(import_module(f"ayenay.{module}"), name, None):
                globals()[name] = found
                return found
    raise AttributeError(f"module 'ayenay' has no attribute {name!r}")
