"""What may be proposed, and who may take it back."""

from collections.abc import Collection, Mapping
from datetime import datetime
from hashlib import sha256

from msgspec import Struct

from ayenay.core import limits, values
from ayenay.core.directory import Directory
from ayenay.core.names import check_action
from ayenay.core.procedures.admission import admit, check_withdrawal, undo_class
from ayenay.core.procedures.proposal import Proposal
from ayenay.core.procedures.self_review import read_answers
from ayenay.core.values import Arguments
from ayenay.wire.entries import ProposalOpened, ProposalWithdrawn
from ayenay.wire.errors import Code, Error
from ayenay.wire.quorum import Propose
from ayenay.wire.words import State


class Content(Struct, frozen=True):
    """What a proposer asks for, checked and within the limits."""

    action: str
    args: Arguments
    rationale: str | None
    undo_action: str | None
    undo_args: Arguments | None
    facts: Arguments | None
    answers: dict[str, bool]
    revision: str | None

    def texts(self) -> tuple[str | None, ...]:
        """In the order of `ProposalOpened.attachments`."""
        undo_args, facts = (each.text if each else None for each in (self.undo_args, self.facts))
        return self.args.text, self.rationale, undo_args, facts

    def identity(self, proposer: str, fingerprint: bytes) -> bytes:
        """Equal for identical proposals of one member. `fingerprint` is that of the arguments."""
        extras = [each.value if each else None for each in (self.undo_args, self.facts)]
        rest = values.fingerprint([proposer, self.action, self.rationale, self.undo_action, extras])
        return sha256(fingerprint + rest).digest()


def read_content(request: Propose) -> Content:
    check_action(request.action)
    limits.check_text("the rationale", request.rationale)
    undo = request.undo
    if undo:
        check_action(undo.action)
    limits.check_size("facts", len(request.facts), limits.TEXT_BYTES)
    facts = None if bytes(request.facts) == b"null" else values.parse("facts", request.facts)
    return Content(
        action=request.action,
        args=values.parse("args", request.args),
        rationale=request.rationale or None,
        undo_action=undo.action if undo else None,
        undo_args=values.parse("the undo's args", undo.args) if undo else None,
        facts=facts,
        answers=read_answers(facts.value if facts else None),
        revision=request.revision,
    )


class Draft(Struct, frozen=True):
    """A proposal, before policy has had its say. `digests` are in the order of `Content.texts`."""

    id: str
    deployment: str
    proposer: str
    content: Content
    digests: list[str | None]


def open_proposal(
    draft: Draft, directory: Directory, now: datetime, undecided: int, silent: Mapping[str, Collection[str]]
) -> ProposalOpened:
    """Policy picks the rule. It and the roster are frozen into the proposal, with who is failing probes."""
    proposer, content = draft.proposer, draft.content
    if undecided >= limits.OPEN_PROPOSALS:
        raise Error(Code.TOO_MANY_OPEN, f"{proposer} is at the limit of {limits.OPEN_PROPOSALS:,} open proposals")
    terms, roster = admit(directory, now, proposer, content.action, content.args.value)
    args, rationale, undo_args, facts = draft.digests
    undo = content.undo_action and content.undo_args
    return ProposalOpened(
        id=draft.id,
        deployment=draft.deployment,
        proposer=proposer,
        action=content.action,
        args=str(args),
        policy_version=directory.rulebook.version,
        rule=terms,
        roster=roster,
        rationale=rationale,
        undo_action=content.undo_action,
        undo_args=undo_args,
        facts=facts,
        undo_class=undo_class(directory, proposer, str(content.undo_action), undo.value) if undo else None,
        answers=content.answers,
        revision=content.revision,
        silent=tuple(name for name in silent.get(terms.council, ()) if name in roster.members and name != proposer),
    )


def withdraw(proposal: Proposal, directory: Directory, by: str) -> ProposalWithdrawn | None:
    if proposal.state is State.WITHDRAWN:
        return None
    check_withdrawal(proposal, event := ProposalWithdrawn(proposal.id, by), directory)
    return event
