"""Tells a decision in plain words, from its checked entries alone."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime

from ayenay.core.procedures.proposal import Proposal
from ayenay.core.wording import demands, proof_in_words, sums_in_words
from ayenay.wire import entries
from ayenay.wire.deliberation import Proof
from ayenay.wire.entries import AnyEvent, Entry
from ayenay.wire.words import Basis, Choice, Mode, Purpose, ReviewBasis

# Gives an attachment's text after a lead, or nothing if there is none.
Quoted = Callable[[str, str | None], str]

_VOTED = {
    Choice.APPROVE: "approved",
    Choice.REJECT: "rejected",
    Choice.ABSTAIN: "abstained",
    Choice.REQUEST_CHANGES: "asked for changes",
}
_ATTESTED = " (attested by the gateway)"
_REVIEWERS = {ReviewBasis.VOTES: "the votes", ReviewBasis.SILENCE: "silence", ReviewBasis.HUMAN: "a person"}
_BASES = {
    Basis.VOTES: "by the votes",
    Basis.POLICY: "by policy, with no vote",
    Basis.OVERRIDE: "by a person's override, after the vote had failed",
    Basis.SILENCE: "by lazy consensus: nobody objected within the window",
    Basis.SHADOW: "at once, since its rule was in shadow mode",
    Basis.EXECUTE_THEN_VOTE: "at once, to be scored by a vote after it had run",
    Basis.DEADLINE: "at its deadline, without the votes that it needed",
}


def tell(proposal: Proposal, history: Sequence[Entry], texts: Mapping[str, str], proof: Proof | None) -> list[str]:
    def quoted(lead: str, digest: str | None) -> str:
        return "" if digest is None else f"{lead}{texts.get(digest, '(erased)')}"

    story = [f"{at:%Y-%m-%d %H:%M:%S} UTC  {sentence}" for at, sentence in moments(proposal, history, quoted)]
    story += [
        f"By weight in round {each.round}, {sums_in_words(proposal.opened.rule, each)}." for each in proposal.weighed()
    ]
    story += [f"Deliberation, {name}: {finding}." for name, finding in (proof_in_words(proof) if proof else ())]
    if proposal.opened.args not in texts:
        story.append("With the arguments erased, the rule could not be matched against the policy again.")
    if proposal.open_round:
        story.append("A round was still open when this receipt was made. Its votes are sealed, and left out.")
    return story


def moments(proposal: Proposal, history: Sequence[Entry], quoted: Quoted) -> list[tuple[datetime, str]]:
    def told(event: AnyEvent) -> str | None:
        return (
            _context(event)
            or _life(event, proposal, quoted)
            or _exception(event, quoted)
            or _deliberation(event, proposal, quoted)
        )

    return [(entry.at, sentence) for entry in history if (sentence := told(entry.event))]


def _context(event: AnyEvent) -> str | None:
    match event:
        case entries.KeysRotated():
            return f"{event.by} gave new keys to {event.member.name}."
        case entries.MemberRevoked():
            return f"{event.by} revoked {event.member.name}."
        case entries.ModeChanged(mode=Mode.DEGRADED):
            declared = f", as {event.by} declared" if event.by else ""
            return f"Council {event.council} was degraded{declared}. Missing: {', '.join(event.missing) or 'nobody'}."
        case entries.ModeChanged():
            return f"Council {event.council} was restored."
        case entries.BudgetExtended():
            return f"{event.by} extended the provisional budget."
    return None


def _life(event: AnyEvent, proposal: Proposal, quoted: Quoted) -> str | None:
    match event:
        case entries.ProposalOpened():
            return (
                f"{event.proposer} proposed {event.action}{quoted(' with ', event.args)}"
                f"{quoted(', because: ', event.rationale)}\n"
                f"Policy version {event.policy_version} asked for: {demands(event.rule, event.roster)}."
                f" The consensus mode was {event.rule.consensus_mode}."
            )
        case entries.VoteCast():
            late = ", in shadow mode" if event.shadow else ", too late to count" if event.late else ""
            voted = _VOTED[event.vote] + _ATTESTED * event.attested
            return f"{event.member} {voted}{late}{quoted(': ', event.reason) or '.'}"
        case entries.JudgingFailed():
            return f"{event.member} could not judge it ({event.cause})."
        case entries.BallotDelivered():
            return f"{event.member} got its ballot."
        case entries.ProposalEscalated():
            return "The vote failed, and went on to the approvers."
        case entries.VerdictReached():
            return f"It was {event.state} {_BASES[event.basis]}."
        case entries.ProposalWithdrawn():
            return f"{event.by} withdrew it."
        case entries.GrantExpired():
            return "The grant expired unused."
        case entries.GrantClaimed():
            return f"{event.member} claimed the grant."
        case entries.RestoreRecorded():
            return "The database was restored while it was open, so it was unknown what had become of it."
        case entries.LeaseLapsed():
            return "The executor went silent, so it was unknown whether the action had run."
        case entries.OutcomeReported():
            return f"{event.by} reported that it {event.outcome}{quoted(': ', event.detail) or '.'}"
        case entries.HindsightGiven():
            return f"With hindsight, {event.by} judged it {'good' if event.good else 'bad'}."
        case entries.AttachmentErased():
            name = next(part.name for part in proposal.parts() if part.digest == event.digest)
            return f"{event.by} erased the text of {name}."
    return None


def _exception(event: AnyEvent, quoted: Quoted) -> str | None:
    match event:
        case entries.SelfReviewed():
            return (
                f"The self-review found {'concerns: ' + ', '.join(event.concerns) if event.concerns else 'no concern'}."
            )
        case entries.ProposalDeferred():
            return f"It was deferred ({event.cause})."
        case entries.ProvisionalGranted():
            share = f"grant {event.spent} of {event.proposer}'s budget" if event.spent else "an emergency"
            return f"It was allowed provisionally, without its votes, as {share}."
        case entries.GlassBroken():
            broke = f"broke the glass{_ATTESTED * event.attested}"
            return f"{event.by} {broke}, allowing it without its votes{quoted(': ', event.reason)}"
        case entries.VoteResumed():
            return "It went to an active vote." if event.active else "It returned to a normal vote."
        case entries.ReviewOpened():
            return "It went to the council for ratification."
        case entries.ReviewReferred():
            return f"The review {'was overdue' if event.overdue else 'gave no answer'}, and went to a person."
        case entries.ReviewConcluded():
            return f"On review it was {event.ratification} by {_REVIEWERS[event.basis]}."
        case entries.UndoClaimed():
            return f"{event.member} claimed the undo."
        case entries.UndoEnded():
            by = f" by {event.by}" if event.by else ""
            return f"The undo was recorded as {event.result}{by}{quoted(': ', event.detail) or '.'}"
    return None


def _deliberation(event: AnyEvent, proposal: Proposal, quoted: Quoted) -> str | None:
    match event:
        case entries.RoundTurned():
            return "The round brought no verdict, and another began."
        case entries.ProposalAmended():
            return f"It was amended by {event.amendment}."
        case entries.AppealFiled():
            return f"{event.by} appealed{quoted(': ', event.grounds)}"
        case entries.AppealOpened():
            forum = ["the council"] * (event.forum is not Purpose.COMMITTEE) + list(event.committee)
            return f"The appeal went to {', '.join(forum)}."
        case entries.AppealDecided():
            return f"On appeal it was {event.result}{'' if event.binding else ', as a review only'}."
        case entries.DecisionRevisited():
            return f"The review date set by {', '.join(event.members)} brought it back to the council."
        case entries.AdviceGiven() if proposal.opened.rule.acts_first:
            return f"The vote that scores what was done ended as {event.would_be}. It granted and undid nothing."
        case entries.AdviceGiven():
            return f"In a vote that binds nothing, it would have been {event.would_be}."
    return None
