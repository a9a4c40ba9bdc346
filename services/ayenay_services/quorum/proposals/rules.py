"""What may be proposed, and who may take it back."""

from collections.abc import Collection, Mapping
from datetime import datetime, timedelta
from hashlib import sha256

from msgspec import Struct
from msgspec.structs import replace

from ayenay.core import limits, values
from ayenay.core.directory import Directory, with_weights
from ayenay.core.names import check_action
from ayenay.core.policy.document import Council
from ayenay.core.procedures.admission import admit, check_withdrawal, require_proposer, undo_class
from ayenay.core.procedures.proposal import Proposal
from ayenay.core.procedures.self_review import read_answers
from ayenay.core.values import Arguments
from ayenay.wire.entries import ProposalAmended, ProposalOpened, ProposalWithdrawn
from ayenay.wire.errors import Code, Error
from ayenay.wire.quorum import Propose
from ayenay.wire.words import Attachment, Execution, State
from ayenay_services.platform.redaction import Redactor, refuse_credential

_OBJECTIONS_SHOWN = 5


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
    amends: str | None
    cites: dict[str, str] = {}
    intent: str | None = None

    @classmethod
    def stored(cls, opened: ProposalOpened, texts: Mapping[str, Attachment]) -> "Content":
        args, rationale, undo, facts = (texts[digest].text if digest else None for digest in opened.attachments)
        undo_args, declared = (Arguments(values.decode(text), text) if text else None for text in (undo, facts))
        given = Arguments(values.decode(str(args)), str(args))
        return cls(
            opened.action,
            given,
            rationale,
            opened.undo_action,
            undo_args,
            declared,
            opened.answers,
            opened.revision,
            opened.amends,
            opened.cites,
            opened.intent,
        )

    def texts(self) -> tuple[str | None, ...]:
        """In the order of `ProposalOpened.attachments`."""
        undo_args, facts = (each.text if each else None for each in (self.undo_args, self.facts))
        return self.args.text, self.rationale, undo_args, facts

    def identity(self, proposer: str, fingerprint: bytes) -> bytes:
        """Equal for identical proposals of one member. `fingerprint` is that of the arguments."""
        extras = [each.value if each else None for each in (self.undo_args, self.facts)]
        links = [self.amends, self.intent, *sorted(self.cites)]
        rest = values.fingerprint([proposer, self.action, self.rationale, self.undo_action, extras, links])
        return sha256(fingerprint + rest).digest()


def read_content(request: Propose, redactor: Redactor) -> Content:
    """Policy, voters and the ledger all see it with markers in the place of credentials."""
    check_action(request.action)
    refuse_credential("the key", request.key)
    refuse_credential("the revision", request.revision)
    undo = request.undo
    if undo:
        check_action(undo.action)
    limits.check_size("facts", len(request.facts), limits.TEXT_BYTES)
    facts = None if bytes(request.facts) == b"null" else redactor.arguments("facts", request.facts)
    return Content(
        action=request.action,
        args=redactor.arguments("args", request.args),
        rationale=redactor.optional("the rationale", request.rationale),
        undo_action=undo.action if undo else None,
        undo_args=redactor.arguments("the undo's args", undo.args) if undo else None,
        facts=facts,
        answers=read_answers(facts.value if facts else None),
        revision=request.revision,
        amends=request.amends,
    )


class Draft(Struct, frozen=True):
    """A proposal, before policy has had its say. `digests` are in the order of `Content.texts`."""

    id: str
    deployment: str
    proposer: str
    content: Content
    digests: list[str | None]


def open_proposal(
    draft: Draft,
    directory: Directory,
    now: datetime,
    undecided: int,
    silent: Mapping[str, Collection[str]],
    tries: Mapping[str, datetime],
    weights: Mapping[str, int],
) -> ProposalOpened:
    """Policy picks the rule. It and the roster are frozen into the proposal, with who is failing probes."""
    proposer, content = draft.proposer, draft.content
    if undecided >= limits.OPEN_PROPOSALS:
        raise Error(Code.TOO_MANY_OPEN, f"{proposer} is at the limit of {limits.OPEN_PROPOSALS:,} open proposals")
    terms, roster = admit(directory, now, proposer, content.action, content.args.value)
    if tries and terms.takes_votes and not terms.advisory:
        _check_tries(directory.rulebook.policy.council(terms.council), tries, now)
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
        roster=with_weights(roster, terms, weights),
        rationale=rationale,
        undo_action=content.undo_action,
        undo_args=undo_args,
        facts=facts,
        undo_class=undo_class(directory, proposer, str(content.undo_action), undo.value) if undo else None,
        answers=content.answers,
        revision=content.revision,
        silent=tuple(name for name in silent.get(terms.council, ()) if name in roster.members and name != proposer),
        shadows=directory.shadows(terms, proposer),
        amends=content.amends,
        cites=content.cites,
        intent=content.intent,
    )


def with_objections(opened: ProposalOpened, failed: Mapping[str, datetime]) -> ProposalOpened:
    return replace(opened, objected_to=tuple(sorted(failed, key=failed.__getitem__)[-_OBJECTIONS_SHOWN:]))


def _check_tries(council: Council, failed: Mapping[str, datetime], now: datetime) -> None:
    """Voters do not always answer alike, so asking until they agree must not be a way to be approved."""
    within = timedelta(seconds=council.retries_within)
    recent = sorted(at for at in failed.values() if at > now - within)
    if len(recent) > council.retries:
        raise Error(
            Code.TOO_MANY_TRIES,
            f"this action, with these arguments, has failed over an objection {len(recent)} times lately; meet the"
            f" objection, appeal, or wait until {recent[-council.retries - 1] + within:%Y-%m-%d %H:%M:%S} UTC",
        )


def amend(original: Proposal, amendment: ProposalOpened) -> list[ProposalAmended | ProposalWithdrawn]:
    """What an amendment does to the proposal that it replaces. Both could otherwise be approved, and both run."""
    events: list[ProposalAmended | ProposalWithdrawn] = [ProposalAmended(original.id, amendment.id)]
    return (
        [*events, ProposalWithdrawn(original.id, amendment.proposer)] if original.allows(ProposalWithdrawn) else events
    )


def check_amendable(original: Proposal, proposer: str) -> None:
    require_proposer(original, proposer, "amend it")
    if original.amended_by:
        raise Error(Code.CONFLICT, f"{original.id} was already amended, by {original.amended_by}; amend that one")
    if original.execution is not Execution.UNCLAIMED:
        raise Error(Code.WRONG_STATE, f"{original.id} has been claimed, so it is too late to amend it")
    if original.under_appeal and not original.allows(ProposalWithdrawn):
        raise Error(Code.UNDER_APPEAL, f"{original.id} may yet be approved on appeal; amend it once that is decided")


def withdraw(proposal: Proposal, directory: Directory, by: str) -> ProposalWithdrawn | None:
    if proposal.state is State.WITHDRAWN:
        return None
    check_withdrawal(proposal, event := ProposalWithdrawn(proposal.id, by), directory)
    return event
