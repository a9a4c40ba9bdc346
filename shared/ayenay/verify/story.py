"""Tells a decision in plain words, from its checked entries alone."""

from collections.abc import Mapping, Sequence

from ayenay.core.procedures.proposal import Proposal
from ayenay.core.wording import demands
from ayenay.wire import entries
from ayenay.wire.entries import Entry, MemberEvent, ProposalOpened
from ayenay.wire.words import Basis, Choice

_VOTED = {
    Choice.APPROVE: "approved",
    Choice.REJECT: "rejected",
    Choice.ABSTAIN: "abstained",
    Choice.REQUEST_CHANGES: "asked for changes",
}
_BASES = {
    Basis.VOTES: "by the votes",
    Basis.POLICY: "by policy, with no vote",
    Basis.OVERRIDE: "by a person's override, after the vote had failed",
    Basis.DEADLINE: "at its deadline, without the votes that it needed",
}


def tell(proposal: Proposal, history: Sequence[Entry], texts: Mapping[str, str]) -> list[str]:
    def quoted(lead: str, digest: str | None) -> str:
        return "" if digest is None else f"{lead}{texts.get(digest, '(erased)')}"

    story = []
    for entry in history:
        sentence = None
        match event := entry.event:
            case entries.KeysRotated() | entries.MemberRevoked():
                sentence = _about_a_member(event)
            case ProposalOpened():
                sentence = (
                    f"{event.proposer} proposed {event.action}{quoted(' with ', event.args)}"
                    f"{quoted(', because: ', event.rationale)}\n"
                    f"Policy version {event.policy_version} asked for: {demands(event.rule, event.roster)}."
                )
                if event.args not in texts:
                    sentence += "\nWith the arguments erased, that rule could not be matched against the policy again."
            case entries.VoteCast():
                late = ", too late to count" if event.late else ""
                sentence = f"{event.member} {_VOTED[event.vote]}{late}{quoted(': ', event.reason) or '.'}"
            case entries.ProposalEscalated():
                sentence = "The vote failed, and went on to the approvers."
            case entries.VerdictReached():
                sentence = f"It was {event.state} {_BASES[event.basis]}."
            case entries.ProposalWithdrawn():
                sentence = f"{event.by} withdrew it."
            case entries.GrantExpired():
                sentence = "The grant expired unused."
            case entries.GrantClaimed():
                sentence = f"{event.member} claimed the grant."
            case entries.LeaseLapsed():
                sentence = "The executor went silent, so it was unknown whether the action had run."
            case entries.OutcomeReported():
                sentence = f"{event.by} reported that it {event.outcome}{quoted(': ', event.detail) or '.'}"
            case entries.AttachmentErased():
                name = next(part.name for part in proposal.parts() if part.digest == event.digest)
                sentence = f"{event.by} erased the text of {name}."
        if sentence:
            story.append(f"{entry.at:%Y-%m-%d %H:%M:%S} UTC  {sentence}")
    if proposal.open_round:
        story.append("A round was still open when this receipt was made. Its votes are sealed, and left out.")
    return story


def _about_a_member(event: MemberEvent) -> str:
    did = "revoked" if event.member.revoked else "gave new keys to"
    return f"{event.by} {did} {event.member.name}."
