"""What the seeds must reach between them. Most of it is read from the product's own lists, so that it stays whole."""

from ayenay import Code
from ayenay.core.procedures.states import FOLLOWS
from ayenay.wire import entries, words

_NOT_SIMULATED = (entries.AttachmentErased, entries.HindsightGiven, entries.RestoreRecorded)
_OF_THE_DIRECTORY = (entries.MemberRevoked, entries.ModeChanged, entries.BudgetExtended, entries.FreezeSet)
_REFUSALS = (
    Code.ALREADY_CLAIMED,
    Code.ALREADY_VOTED,
    Code.APPROVER_REVOKED,
    Code.ARGS_CHANGED,
    Code.EXPIRED,
    Code.FROZEN,
    Code.POLICY_CHANGED,
    Code.REVOKED,
    Code.TOO_MANY_TRIES,
    Code.UNDECIDED,
    Code.UNDER_APPEAL,
)
_WORDS = {
    "entry": [each.kind_name() for each in (*FOLLOWS, *_OF_THE_DIRECTORY) if each not in _NOT_SIMULATED],
    "state": words.State,
    "execution": words.Execution,
    "undo": words.UndoState,
    "round": words.Purpose,
    "basis": set(words.Basis) - {words.Basis.PROVISIONAL, words.Basis.BREAK_GLASS, words.Basis.APPEAL},
    "approved by tally": words.Weighting,
    "approved in mode": words.ConsensusMode,
    "approved with": ("humans", "families", "veto", "recuse", "anonymous", "proof"),
    "appeal": words.AppealResult,
    "ratified by": words.ReviewBasis,
    "rejected by": (words.ReviewBasis.VOTES, words.ReviewBasis.HUMAN),
    "provisional": set(words.Class) - {words.Class.CRITICAL},
    "deferred for": ("critical", "self_review", "budget", "undo", "objection", "quorum", "approvals"),
    "vote": ("late", "shadow", "echoes"),
    "refusal": _REFUSALS,
    "fault": (
        *(f"{noun} {fate}" for noun in ("request", "reply", "push") for fate in ("lost", "repeated", "delayed")),
        "a restart",
        "a crash loses a batch",
        "a crash loses the replies to a commit",
        "a client crashes",
        "a client gives up",
        "the clock jumps ahead",
        "the clock jumps back",
    ),
}
WANTED = sorted(
    [f"{group}: {word}" for group, each in _WORDS.items() for word in each]
    + ["a batch of several commands", "a proposal is found again"]
)


def reached_in(history):
    yield from (f"entry: {entry.kind}" for entry in history.entries if entry)
    for story in history.stories.values():
        yield from (f"round: {round.purpose}" for round in story.rounds)
        for field in ("state", "execution", "undo"):
            yield from {f"{field}: {word}" for step in story.steps if (word := getattr(step.after, field))}
        for step in story.steps:
            yield from _marks(story.rule, step.entry.event)


def _marks(rule, event):
    match event["kind"]:
        case "vote_cast":
            yield from (f"vote: {mark}" for mark in _WORDS["vote"] if mark in event)
        case "verdict_reached":
            yield f"basis: {event['basis']}"
            if event["state"] == "approved":
                yield f"approved in mode: {rule['consensus_mode']}"
            if (event["state"], event["basis"]) == ("approved", "votes"):
                yield f"approved by tally: {rule['tally']}"
                yield from (f"approved with: {demand}" for demand in _WORDS["approved with"] if rule[demand])
        case "appeal_decided":
            yield f"appeal: {event['result']}"
        case "review_concluded":
            yield f"{event['ratification']} by: {event['basis']}"
        case "provisional_granted":
            yield f"provisional: {rule['class']}"
        case "proposal_deferred":
            yield f"deferred for: {event['cause']}"
