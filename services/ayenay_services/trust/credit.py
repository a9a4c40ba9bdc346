"""Whom a piece of evidence shows right or wrong, and for how large a share."""

from collections.abc import Iterator

from msgspec import Struct

from ayenay.core.procedures.proposal import Proposal
from ayenay.core.procedures.rounds import OBJECTIONS, Cast
from ayenay.wire import entries
from ayenay.wire.entries import AnyEvent
from ayenay.wire.trust import Evidence, Part
from ayenay.wire.words import Choice, Execution, Purpose, Ratification, ReviewBasis, State

LEAST_SHARE = 0.1
EVIDENCE = (
    entries.ResultsJudged,
    entries.OutcomeReported,
    entries.ReviewConcluded,
    entries.AdviceGiven,
    entries.HindsightGiven,
)


class Credit(Struct, frozen=True):
    member: str
    part: Part
    right: bool
    share: float
    why: str


class Finding(Struct, frozen=True):
    """What one entry says of whether a proposal deserved approval. `reporter` is whose unchecked word that is."""

    evidence: Evidence
    credits: list[Credit]
    reporter: str | None = None


def proposal_of(event: AnyEvent) -> str | None:
    """The proposal that an event is evidence on."""
    if isinstance(event, entries.ResultsJudged):
        return event.proposal
    return event.id if isinstance(event, EVIDENCE) else None


def for_work(judged: entries.ResultsJudged) -> list[Credit]:
    performers = [
        Credit(name, "performer", right, 1.0, "its result held" if right else "its work failed or was refuted")
        for name, right in judged.performers.items()
    ]
    checkers = [
        Credit(name, "checker", right, 1.0, f"its check of a result was {'right' if right else 'wrong'}")
        for name, right in judged.checkers.items()
    ]
    return performers + checkers


def find(event: AnyEvent, proposal: Proposal) -> Finding | None:
    """`proposal` is as it stood at the event. How a read went says nothing of whether it was wise to allow it."""
    read = proposal.opened.rule.read_only
    match event:
        case entries.OutcomeReported() if not (read or event.by.startswith("_")):
            return _from_outcome(event, proposal)
        case entries.ResultsJudged() if event.performers and (event.witnesses or event.checkers) and not read:
            good, judges = any(event.performers.values()), {*event.witnesses, *event.checkers, event.by}
            news = f"{event.by or 'the red team'} {'confirmed' if good else 'refuted'} the work"
            voters = [each for each in _voters(proposal, good, news, proposal.claim_seq) if each.member not in judges]
            return Finding(Evidence.RED_TEAM, voters)
        case entries.ReviewConcluded() if event.basis is not ReviewBasis.SILENCE:
            good, news = event.ratification is Ratification.RATIFIED, f"it was {event.ratification} on review"
            # The reviewers would be judging themselves.
            voters = [
                each for each in _voters(proposal, good, news, proposal.claim_seq) if each.member not in event.tally
            ]
            return Finding(Evidence.REVIEW, voters + _proposer(proposal, good, news))
        case entries.AdviceGiven() if (
            proposal.rounds[-1].purpose is Purpose.SCORE and event.would_be is not State.EXPIRED
        ):
            good = event.would_be is State.APPROVED
            return Finding(
                Evidence.REVIEW, _proposer(proposal, good, f"the council scored it {'good' if good else 'bad'}")
            )
        case entries.HindsightGiven():
            news = f"{event.by} judged it {'good' if event.good else 'bad'}"
            credits = _voters(proposal, event.good, news) + _proposer(proposal, event.good, news)
            return Finding(Evidence.HINDSIGHT, [each for each in credits if each.member != event.by or not each.right])
    return None


def _from_outcome(event: entries.OutcomeReported, proposal: Proposal) -> Finding:
    good, news = event.outcome is Execution.SUCCEEDED, f"{event.by} reported that it {event.outcome}"
    voters = [each for each in _voters(proposal, good, news, proposal.claim_seq) if each.member != event.by]
    # An intent's performer answers for its work when that is judged.
    answerable = [] if proposal.opened.intent else [proposal.executor]
    if event.by not in (proposal.executor, proposal.opened.proposer):
        acted = [Credit(name, "executor", good, 1.0, f"it acted, and {news}") for name in answerable]
        return Finding(Evidence.OUTCOME, voters + acted)
    if good:
        # Claiming success is free, so it must not cost those who objected.
        return Finding(Evidence.SELF_REPORT, [each for each in voters if each.right], event.by)
    if harm := max((each.share for each in voters if not each.right), default=0):
        voters += [Credit(name, "executor", False, harm, "it reported that its action failed") for name in answerable]
    return Finding(Evidence.SELF_REPORT, voters, event.by)


def _proposer(proposal: Proposal, good: bool, news: str) -> list[Credit]:
    """A proposer answers for the decision only where it acted without the votes, and on no person's authority."""
    unvoted = proposal.opened.rule.acts_first or isinstance(proposal.exception, entries.ProvisionalGranted)
    if not (unvoted and proposal.claim):
        return []
    return [Credit(proposal.opened.proposer, "proposer", good, 1.0, f"it went ahead without the votes, and {news}")]


def _voters(proposal: Proposal, good: bool, news: str, before: int | None = None) -> list[Credit]:
    """Each member's first final vote counts. One cast from entry `before` on may have known the answer."""
    credits: dict[str, Credit] = {}
    for number in _final_rounds(proposal):
        casts = proposal.rounds[number - 1].votes.items()
        judged = {name: cast for name, cast in casts if _takes_a_side(cast) and (before is None or cast.seq < before)}
        judged.pop(proposal.opened.proposer, None)
        shares = _shares(proposal, number) if judged.keys() - credits.keys() else {}
        for name, cast in judged.items():
            approved = cast.vote is Choice.APPROVE
            why = f"it {'approved' if approved else 'objected'}, and {news}"
            credits.setdefault(
                name, Credit(name, "voter", approved == good, max(LEAST_SHARE, shares.get(name, 0)), why)
            )
    return list(credits.values())


def _takes_a_side(cast: Cast) -> bool:
    return not cast.late and (cast.vote is Choice.APPROVE or cast.vote in OBJECTIONS)


def _final_rounds(proposal: Proposal) -> Iterator[int]:
    """The closed rounds that ended a deliberation. Only those are sure to be neither sealed nor nameless."""
    rounds = proposal.rounds
    for number, round in enumerate(rounds, 1):
        continued = number < len(rounds) and rounds[number].step > 1
        if round.closed and not continued and round.purpose is not Purpose.REVISIT:
            yield number


def _shares(proposal: Proposal, number: int) -> dict[str, float]:
    """Each voter's part in the round's verdict, among the votes that counted. The parts sum to 1."""
    # numpy loads with the first evidence, and not with every service.
    from ayenay_services.trust.shapley import margins, shapley

    round, weighing = proposal.rounds[number - 1], proposal.weighing(number)
    approving, players = round.approving(), [name for name in round.tally() if weighing.weights.get(name)]
    game = margins(
        [weighing.weights[name] for name in players], [name in approving for name in players], weighing.threshold
    )
    if weighing.carries(approving) and not proposal.contest(number).veto_shortfall(approving):
        values = shapley(game, weighing.strict)
    else:
        values = shapley([-margin for margin in game], not weighing.strict)
    parts = {name: float(value) for name, value in zip(players, values, strict=True) if value > 0}
    total = sum(parts.values())
    return {name: part / total for name, part in parts.items()}
