"""Decisions, ballots and held messages in the words that the command line and the console share."""

import shlex
from collections.abc import Iterator
from typing import Any

from ayenay.core.legible import json_text, safe
from ayenay.core.names import TRIGGER
from ayenay.core.wording import proof_in_words, sums_in_words
from ayenay.wire.degraded import BudgetView
from ayenay.wire.quorum import Decision, VoteView
from ayenay.wire.tone import Review
from ayenay.wire.words import Audit, Execution, Purpose, State

# Labels and their values. An empty value is not shown.
Fields = Iterator[tuple[str, str | None]]

SEALED = "Votes stay sealed until the round closes."
WAITS_FOR = {
    "restoration": "its council to be restored",
    "council": "the council",
    "person": "a person",
    "undo": "its undo",
    "outcome": "its outcome",
    "silence": "its window to pass in silence",
}
_QUESTIONS = {
    Purpose.VOTE: "",
    Purpose.OVERRIDE: "the vote failed, and yours overrides it",
    Purpose.RATIFICATION: "went ahead without its votes ({execution}); approve to ratify, reject to undo",
    Purpose.SETTLEMENT: "went ahead without its votes ({execution}); the council gave no answer, and yours decides",
    Purpose.LAZY: "will be approved unless somebody objects",
    Purpose.APPEAL: "under appeal; vote on it anew",
    Purpose.COMMITTEE: "under appeal to the committee; approve or reject the action itself",
    Purpose.FULL_APPEAL: "under appeal to the council and the committee; vote on it anew",
    Purpose.SHADOW: "in shadow mode; your vote is recorded, and binds nothing",
    Purpose.SCORE: "has run ({execution}); was it right to do? Your vote scores it, and undoes nothing",
    Purpose.REVISIT: "its review date has come; would you approve it today? This binds nothing",
}


def short(id: str) -> str:
    return id[:8]


def question(purpose: Purpose, execution: Execution) -> str:
    """What a ballot asks, if that is more than whether the action may run."""
    return _QUESTIONS[purpose].format(execution=execution)


def asker(proposer: str) -> str:
    return "ayenay itself, automatically" if proposer == TRIGGER else proposer


def command_line(args: Any) -> str | None:
    """The shell's spelling of `argv`, if these are the arguments that `ayenay run` makes and no others."""
    if not (isinstance(args, dict) and args.keys() == {"argv", "cwd", "host"} and isinstance(args["argv"], list)):
        return None
    words = [*args["argv"], args["cwd"], args["host"]]
    # With an escape in it, a word could be read in two ways. JSON has one reading.
    if not args["argv"] or not all(isinstance(word, str) and safe(word) == word for word in words):
        return None
    return shlex.join(args["argv"])


def marks(vote: VoteView) -> list[str]:
    found = ["in shadow mode, not counted"] if vote.shadow else ["late, not counted"] * vote.late
    found += ["attested by the gateway"] if vote.attested else []
    found += [f"confidence {vote.confidence}"] * (vote.confidence is not None)
    found += [vote.judged_by.model] if vote.judged_by else []
    found += [f"to be reviewed on {vote.review_at:%Y-%m-%d}"] if vote.review_at else []
    return found


def verdict(decision: Decision) -> Fields:
    yield "mode", decision.rule.consensus_mode
    yield "verdict", decision.why
    for each in decision.weighed:
        yield (
            f"weights, round {each.round}" if len(decision.weighed) > 1 else "weights",
            sums_in_words(decision.rule, each),
        )


def what_is_due(decision: Decision) -> str | None:
    """What happens at `due_at`."""
    if _unspent(decision) and decision.automatic:
        return None
    if decision.undecided or (decision.forum and decision.execution is Execution.UNCLAIMED):
        return "closes"
    return "grant ends" if _unspent(decision) else "undo ends" if decision.undo_state else "lease ends"


def blocked(decision: Decision) -> str | None:
    return decision.obstacle.message if decision.obstacle and _unspent(decision) and not decision.automatic else None


def _unspent(decision: Decision) -> bool:
    return decision.state in (State.APPROVED, State.PROVISIONAL) and decision.execution is Execution.UNCLAIMED


def exceptions(decision: Decision) -> Fields:
    audit = decision.audit
    if audit.result is not Audit.PROCEEDED or not audit.quorum:
        # People who vote by hand answer no probes, and that is no fault.
        online = f"only {', '.join(audit.reachable)}" if audit.reachable else "no voter"
        when = "there was quorum" if audit.quorum else f"{online} answered probes"
        yield "quorum", f"when it opened, {when} (audit: {audit.result})"
    yield "revision", decision.revision
    if decision.self_review is not None:
        answers = [
            f"{name}: {json_text(answer)}" for name, answer in decision.self_review.items() if answer is not None
        ]
        yield "self-review", ", ".join(answers) or "no facts were declared"
    yield "glass broken", decision.break_glass_reason
    yield "could not judge", ", ".join(f"{member} ({cause})" for member, cause in decision.failures.items())
    if decision.ratification_basis:
        names = f": {', '.join(decision.ratifiers)}" if decision.ratifiers else ""
        yield "on review", f"{decision.ratification} by {decision.ratification_basis}{names}"
    yield "its undo", ": ".join(filter(None, [decision.undo_state, decision.undo_detail]))


def second_looks(decision: Decision) -> Fields:
    yield "appeal", "being heard" if decision.forum else decision.appeal_result
    if decision.rule.acts_first:
        yield "score", decision.advice or ("being voted on" if decision.round > 1 else None)
    else:
        yield "advice", decision.advice and f"a vote that binds nothing would have left it {decision.advice}"


def proof(decision: Decision) -> list[tuple[str, str]]:
    """One round has no room for engagement or a change of mind."""
    parts = proof_in_words(decision.proof) if decision.proof else []
    return parts if decision.rule.rounds > 1 else parts[::3]


def budget_left(budget: BudgetView) -> str:
    used = "".join(f"; {proposer} has {left} left" for proposer, left in budget.left.items())
    return f"{budget.decisions} decisions for each proposer{used}"


def gate_review(review: Review, text: str) -> Fields:
    """What the wall found is never shown."""
    start, end = review.span or (0, 0)
    how = "degraded to the floor" if review.degraded else "failed closed" if review.failed_closed else "sent unreviewed"
    basis = "the floor alone; no model is configured" if review.basis == "floor" else f"the {review.basis}"
    yield "review", f"{how} ({review.fault})" if review.fault else f"by {basis}"
    yield "rule", f"{review.rule}, at characters {start} to {end}" if review.rule else None
    yield "found", None if review.basis == "wall" else text[start:end]
    yield "issue", review.issue
