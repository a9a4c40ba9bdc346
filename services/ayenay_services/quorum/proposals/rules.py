"""What may be proposed, and who may take it back."""

from hashlib import sha256

from msgspec import Struct

from ayenay.core import limits, values
from ayenay.core.directory import Directory
from ayenay.core.names import check_action
from ayenay.core.procedures.admission import admit, check_withdrawal
from ayenay.core.procedures.proposal import Proposal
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
    return Content(
        action=request.action,
        args=values.parse("args", request.args),
        rationale=request.rationale or None,
        undo_action=undo.action if undo else None,
        undo_args=values.parse("the undo's args", undo.args) if undo else None,
        facts=None if bytes(request.facts) == b"null" else values.parse("facts", request.facts),
    )


def open_proposal(
    directory: Directory,
    deployment: str,
    id: str,
    proposer: str,
    content: Content,
    digests: list[str | None],
    undecided: int,
) -> ProposalOpened:
    """Policy picks the rule. It and the roster are frozen into the proposal."""
    if undecided >= limits.OPEN_PROPOSALS:
        raise Error(Code.TOO_MANY_OPEN, f"{proposer} is at the limit of {limits.OPEN_PROPOSALS:,} open proposals")
    terms, roster = admit(directory, proposer, content.action, content.args.value)
    args, rationale, undo_args, facts = digests
    return ProposalOpened(
        id=id,
        deployment=deployment,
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
    )


def withdraw(proposal: Proposal, directory: Directory, by: str) -> ProposalWithdrawn | None:
    if proposal.state is State.WITHDRAWN:
        return None
    check_withdrawal(proposal, event := ProposalWithdrawn(proposal.id, by), directory)
    return event
