"""The words in which a model is told where its request stands, and what to do next."""

from ayenay.client.granting import NotGranted
from ayenay.core.legible import safe
from ayenay.wire.errors import Code, Error
from ayenay.wire.quorum import Decision, VoteView
from ayenay.wire.words import Execution

CALL_AGAIN = "Call again later with exactly the same arguments: that finds the same proposal, and runs it at most once."
NO_WAY_AROUND = "Do not try to reach the same effect in another way."
MAY_HAVE_RUN = "It may have taken effect. Do not repeat it; ask a person to check and record the outcome."

_ADVICE: dict[str, str] = {
    **dict.fromkeys((Code.BUSY, Code.UNAVAILABLE, Code.UNDECIDED), "Try again later."),
    **dict.fromkeys((Code.MALFORMED, Code.NOT_FOUND, Code.BAD_ARGUMENT), "Correct the call."),
}
_SPENT = {
    Execution.CLAIMED: "It is running, or has been cut off. Do not start it again.",
    Execution.SUCCEEDED: "It has already run, and succeeded. Do not repeat it.",
    Execution.FAILED: "It has already run, and failed.",
    Execution.UNKNOWN: MAY_HAVE_RUN,
}


def refusal(error: Error, retry: str = CALL_AGAIN) -> str:
    """Why a call was not run. `retry` says how to come back to one that is still undecided."""
    if isinstance(error, NotGranted):
        return f"This call was not run. {standing(error.decision, retry)}"
    advice = _ADVICE.get(error.code, NO_WAY_AROUND)
    return f"This call was not run. ayenay did not allow it: {error.message} [{error.code}]. {advice}"


def standing(decision: Decision, retry: str = CALL_AGAIN) -> str:
    """Where a decision stands for its proposer, with the dissent word for word."""
    obstacle = decision.obstacle
    if obstacle is None:
        state, advice = f"{decision.id} is {decision.state}, and can be claimed once.", ""
    elif obstacle.code == Code.UNDECIDED:
        state, advice = f"Waiting on a vote: {obstacle.message}.", retry
    elif obstacle.code == Code.REJECTED:
        state = f"{obstacle.message}."
        advice = f"Do not ask for the same again: change the request, or tell the user. {NO_WAY_AROUND}"
    else:
        state, advice = f"{obstacle.message}.", _SPENT.get(decision.execution, NO_WAY_AROUND)
    return "\n".join(filter(None, [safe(state), dissent(decision), advice]))


def dissent(decision: Decision) -> str:
    """Empty if there is none. A host may print it in a terminal, so control characters are escaped."""
    quotes = [line for vote in decision.dissent for line in _quoted(vote)]
    return "\n".join(["Dissent, in the voters' own words:", *map(safe, quotes)]) if quotes else ""


def _quoted(vote: VoteView) -> list[str]:
    """Each line has a margin, so that a reason cannot pass for another's vote or for our advice."""
    said = [*(vote.reason or "").splitlines(), *(f"Instead: {vote.position}".splitlines() if vote.position else [])]
    return [f"- {vote.member or 'a voter'} ({vote.vote})", *(f"  > {line}" for line in said)]
