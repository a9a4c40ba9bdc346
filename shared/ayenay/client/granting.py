"""The error for an action that was not allowed."""

from ayenay.wire.errors import Error
from ayenay.wire.quorum import Decision


class NotGranted(Error):
    """The action was not allowed to start. `decision` holds the votes, dissent first."""

    decision: Decision


def require_grant(decision: Decision, advice: str = "") -> None:
    if decision.obstacle:
        dissent = "".join(f"\n{v.member} ({v.vote}): {v.reason}" for v in decision.dissent if v.reason)
        error = NotGranted(decision.obstacle.code, decision.obstacle.message + advice + dissent)
        error.decision = decision
        raise error
