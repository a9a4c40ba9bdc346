"""Replays entries through the rules that the services ran, and refuses the first that they would not have written."""

import sys
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

import msgspec
from msgspec.structs import replace

from ayenay.core import signing, values
from ayenay.core.directory import Change, Directory, with_weights
from ayenay.core.governance import grant_needed
from ayenay.core.names import RETENTION
from ayenay.core.procedures import admission
from ayenay.core.procedures.grants import ReadArgs, undermined
from ayenay.core.procedures.hindsight import check_hindsight, check_judge
from ayenay.core.procedures.proof import wording
from ayenay.core.procedures.proposal import Proposal
from ayenay.core.procedures.self_review import read_answers
from ayenay.core.procedures.verdicts import Consequence, at_end_of_window, consequence
from ayenay.verify.findings import BadEntry, Erasure
from ayenay.verify.shelf import Kept, Shelf
from ayenay.wire import entries
from ayenay.wire.degraded import BREAK_GLASS
from ayenay.wire.deliberation import read_remarks
from ayenay.wire.entries import Entry, MemberEvent, ProposalEvent, ProposalOpened, VoteCast, decode_entry
from ayenay.wire.errors import Code, Error
from ayenay.wire.words import Attachment, Basis, Execution, Role, State


class Totals(msgspec.Struct):
    votes: int = 0
    attested: int = 0
    verdicts: Counter[str] = msgspec.field(default_factory=Counter)
    erased: list[Erasure] = []


class _AsRecorded(msgspec.Struct, gc=False):
    """Takes an entry's word for what other proposals meant for its own.

    That is safe for a deferral. The numbers on provisional grants are checked across an export by `exports`.
    """

    event: ProposalEvent

    def spent(self, proposal: Proposal, episode: entries.ModeChanged) -> int:
        if isinstance(self.event, entries.ProvisionalGranted):
            return max(0, self.event.spent - 1)
        stays_deferred = proposal.state is State.DEFERRED and not isinstance(self.event, entries.VoteResumed)
        return sys.maxsize if stays_deferred or self._deferred_for("budget") else 0

    def objected(self, proposal: Proposal) -> bool:
        return self._deferred_for("objection") or isinstance(self.event, entries.VoteResumed)

    def watched(self, episode: entries.ModeChanged) -> bool:
        return isinstance(self.event, entries.ProvisionalGranted)

    def _deferred_for(self, cause: str) -> bool:
        return isinstance(self.event, entries.ProposalDeferred) and self.event.cause == cause


class Replay:
    """With `owns`, it is given all entries but those of the proposals that other replays own.

    With None it is given one decision, and only the members and policies that bear on it.
    """

    def __init__(self, deployment: str, owns: Callable[[str], bool] | None) -> None:
        self.directory = Directory()
        self.shelf = Shelf()
        self.totals = Totals()
        # It keeps one proposal's arguments, undo and facts, so that a receipt's are parsed once.
        self.read_args = lru_cache(maxsize=3)(_read_args)
        self._deployment = deployment
        self._statement = partial(signing.vote_statement, deployment)
        self._whole = owns is not None
        self._owns = owns
        # Attachments that the file lacks, each of which an erasure must yet account for, and the event of each.
        self._missing: dict[tuple[int, str], entries.RecordEvent | None] = {}

    def feed(self, seq: int, body: bytes, attachments: Sequence[Attachment]) -> Entry:
        try:
            entry = decode_entry(body)
        except (msgspec.DecodeError, RecursionError) as error:
            raise BadEntry(seq, f"it is damaged, or from a newer release than this one: {error}") from None
        try:
            if entry.seq != seq:
                raise _refusal(f"it is numbered {entry.seq}, so entries were dropped or moved")
            event = entry.event
            texts = self._texts(entry, attachments) if attachments or any(event.attachments) else {}
            if isinstance(event, ProposalOpened):
                self._open(entry, event, body, texts)
            elif isinstance(event, entries.AttachmentErased):
                self._erase(entry, event)
            elif isinstance(event, entries.HindsightGiven):
                self._judge(event)
            elif isinstance(event, entries.RestoreRecorded):
                # It comes before whatever the clock demands, since the lost history may have got there first.
                self._kept(event).proposal.apply(entry)
            elif isinstance(event, ProposalEvent):
                self._advance(entry, event, texts)
            else:
                self._govern(entry)
        except Error as error:
            raise BadEntry(seq, error.message) from None
        except (ValueError, ArithmeticError) as error:
            raise BadEntry(seq, f"it holds a value that no service writes: {error}") from None
        return entry

    def finish(self) -> Totals:
        if self._missing:
            raise BadEntry(min(self._missing)[0], "one of its attachments is missing, and no erasure is on record")
        return self.totals

    def _texts(self, entry: Entry, attachments: Sequence[Attachment]) -> dict[str, str]:
        texts = {signing.attachment_digest(attachment): attachment.text for attachment in attachments}
        named = set(filter(None, entry.event.attachments))
        if not texts.keys() <= named:
            raise _refusal("an attachment is not the text that the entry names")
        if len(texts) < len(named):
            record = entry.event if isinstance(entry.event, entries.RecordEvent) else None
            self._missing.update(((entry.seq, digest), record) for digest in named - texts.keys())
        return texts

    def _govern(self, entry: Entry) -> None:
        event, directory = entry.event, self.directory
        if (entry.seq == 0) != (event == entries.DeploymentFounded(self._deployment)):
            raise _refusal(f"the ledger must begin with the founding of {self._deployment}, and only there")
        if isinstance(event, Change):
            if self._whole:
                directory.check_change(event)
                if isinstance(event, MemberEvent | entries.PolicyApplied):
                    self._check_grant(event)
            self.directory = directory.after(event)
        elif isinstance(event, entries.LogKeyRotated) and self._whole:
            directory.member_with(event.by, Role.ADMIN, to="rotate the ledger's key")

    def _check_grant(self, change: MemberEvent | entries.PolicyApplied) -> None:
        needed = grant_needed(change, self.directory)
        if needed is None:
            return
        if change.grant is None:
            raise _refusal(f"the policy puts {needed[0]} to a vote, and it names no grant")
        if self._owns and self._owns(change.grant):
            kept = self.shelf.at_hand.get(change.grant) or self.shelf.fetch(change.grant)
            if kept is None or kept.used or not _allows(kept, change.by, self.directory.rulebook.version, *needed):
                raise _refusal(f"{change.grant} is not a claimed and unused grant for exactly this change")
            kept.used = True

    def _open(self, entry: Entry, opened: ProposalOpened, body: bytes, texts: dict[str, str]) -> None:
        directory, args = self.directory, texts.get(opened.args)
        if opened.id in self.shelf.at_hand or self.shelf.fetch(opened.id):
            raise _refusal(f"{opened.id} was already opened")
        if (opened.deployment, opened.policy_version) != (self._deployment, directory.rulebook.version):
            raise _refusal("it names another deployment, or another policy than was in force")
        if args is None:
            # Which rule matched cannot be worked out again without the arguments.
            directory.check_proposer(opened.proposer)
            terms, roster = opened.rule, directory.roster(opened.rule, opened.proposer)
        else:
            terms, roster = admission.admit(directory, entry.at, opened.proposer, opened.action, self.read_args(args))
        # Earned weights are taken as recorded. Every vote signs them, so they cannot be changed once one is cast.
        if (
            terms != opened.rule
            or with_weights(roster, terms, opened.roster.weights) != opened.roster
            or directory.shadows(terms, opened.proposer) != opened.shadows
        ):
            what = "rule" if terms != opened.rule else "roster"
            raise _refusal(f"its {what} is not what the policy and the members of the time give")
        if opened.undo_action or opened.undo_class or opened.facts or opened.answers:
            self._check_declarations(opened, texts)
        self.shelf.put(Kept(Proposal.open(entry, opened, signing.entry_digest(body)), args))

    def _check_declarations(self, opened: ProposalOpened, texts: dict[str, str]) -> None:
        """What the entry says of the undo and the facts, as far as they have not been erased."""
        undo, facts = (texts.get(digest or "") for digest in (opened.undo_args, opened.facts))
        undo_class = undo and admission.undo_class(
            self.directory, opened.proposer, str(opened.undo_action), self.read_args(undo)
        )
        if (undo or not opened.undo_args) and (undo_class or None) != opened.undo_class:
            raise _refusal("the class of its undo is not what the policy gives")
        if (facts or not opened.facts) and read_answers(self.read_args(facts) if facts else None) != opened.answers:
            raise _refusal("its answers for the self-review are not those of its facts")

    def _kept(self, event: ProposalEvent) -> Kept:
        kept = self.shelf.at_hand.get(event.id) or self.shelf.fetch(event.id)
        if kept is None:
            raise _refusal(f"it belongs to {event.id}, which was never opened")
        return kept

    def _judge(self, hindsight: entries.HindsightGiven) -> None:
        proposal = self._kept(hindsight).proposal
        if self._whole:
            check_judge(self.directory, proposal, hindsight.by)
        check_hindsight(proposal, hindsight.by)

    def _advance(self, entry: Entry, event: ProposalEvent, texts: dict[str, str]) -> None:
        kept = self._kept(event)
        proposal = kept.proposal
        if due := self._due(entry, event, proposal):
            self._compare(event, due)
        elif isinstance(event, VoteCast):
            admission.check_vote(proposal, event, self.directory)
            name = admission.attested_for(event.member, event.attested, entry.via)
            extras = event.confidence, event.reason, event.remarks, event.review_at, name
            self._check_signature(
                event.member, event, self._statement(proposal.digest, event.round, event.vote, *extras)
            )
            if texts or event.replies_to or event.echoes:
                self._check_evidence(event, texts, kept)
        elif isinstance(event, Consequence) and getattr(event, "by", None) is None:
            self._compare(event, self._on_request(entry, kept))
        else:
            admission.check(proposal, event, self.directory, entry.at, self._args_of(kept))
            if isinstance(event, entries.GlassBroken):
                name = admission.attested_for(event.by, event.attested, entry.via)
                said = self._statement(proposal.digest, event.round, BREAK_GLASS, None, event.reason, attested_for=name)
                self._check_signature(event.by, event, said)
        proposal.apply(entry)
        if kept.wordings and not proposal.is_open:
            kept.wordings = {}

    def _due(self, entry: Entry, event: ProposalEvent, proposal: Proposal) -> Consequence | None:
        """While names are hidden, so are the turns of the rounds. One that the clock demands is taken as made."""
        while True:
            due = consequence(proposal, self.directory, entry.at, _AsRecorded(event))
            if not (isinstance(due, entries.RoundTurned) and proposal.nameless()) or event.sealed:
                return due
            proposal.apply(replace(entry, event=due))

    def _check_evidence(self, vote: VoteCast, texts: dict[str, str], kept: Kept) -> None:
        """What the service says of a vote's texts, on which the deliberation proof rests, unless they were erased."""
        remarks = texts.get(vote.remarks or "")
        if (remarks or not vote.remarks) and vote.replies_to != tuple(sorted(read_remarks(remarks or "{}").replies)):
            raise _refusal("the points that it is said to answer are not those in its remarks")
        if vote.shadow or (vote.reason and vote.reason not in texts):
            return
        said = vote.echoes or vote.member
        erased = vote.echoes and any((part.seq, part.digest) in self._missing for part in kept.proposal.parts())
        first = said if erased else vote.member
        if vote.reason:
            first = kept.wordings.setdefault(wording(texts[vote.reason]), first)
        if first != said:
            raise _refusal(f"the words of its reason were first {first}'s, and the entry says that they were {said}'s")

    def _on_request(self, entry: Entry, kept: Kept) -> Consequence | None:
        """What the rules give only when they are asked: the end of a window, and of a grant that no longer stands."""
        event, proposal = entry.event, kept.proposal
        if (
            isinstance(event, entries.ReviewReferred | entries.ReviewConcluded)
            or getattr(event, "basis", None) is Basis.SILENCE
        ):
            return at_end_of_window(proposal, self.directory, entry.at)
        if isinstance(event, entries.GrantExpired):
            return event if kept.args is None or undermined(proposal, self.directory, self._args_of(kept)) else None
        return None

    def _compare(self, event: ProposalEvent, due: Consequence | None) -> None:
        # The wording of `why` is no part of the rules.
        if due is None or (event != due and _unworded(event) != _unworded(due)):
            expected = f"give {_name(due)}" if due else "do not yet decide anything"
            raise _refusal(f"it records {_name(event)}, but the recorded votes and the clock {expected}")
        if isinstance(event, entries.VerdictReached):
            self.totals.verdicts[event.state] += 1
        elif isinstance(event, entries.ProvisionalGranted):
            self.totals.verdicts["provisional"] += 1
        elif isinstance(event, entries.AppealDecided):
            self.totals.verdicts[f"{event.result} on appeal"] += 1
        elif isinstance(event, entries.ReviewConcluded):
            self.totals.verdicts[f"{event.ratification} on review, by {event.basis}"] += 1

    def _check_signature(self, member: str, signed: VoteCast | entries.GlassBroken, statement: bytes) -> None:
        if not signing.is_signed(signed.key, statement, signed.signature):
            raise _refusal(f"{member}'s signature does not match this vote on this proposal")
        self.totals.votes += 1
        self.totals.attested += signed.attested

    def _erase(self, entry: Entry, erasure: entries.AttachmentErased) -> None:
        if self._whole and erasure.by != RETENTION:
            self.directory.member_with(erasure.by, Role.ADMIN, to="erase")
        place, names = (erasure.entry, erasure.digest), []
        if (record := self._missing.pop(place, None)) and record.id == erasure.id:
            names = [record.noun]
        elif (kept := self.shelf.at_hand.get(erasure.id) or self.shelf.fetch(erasure.id)) and not kept.proposal.is_open:
            names = [part.name for part in kept.proposal.parts() if (part.seq, part.digest) == place]
            kept.proposal.apply(entry)
        if not names:
            raise _refusal("it erases a text that is not this decision's, or while the decision was open")
        self.totals.erased.append(Erasure(erasure.id, names[0], erasure.by, entry.seq))

    def _args_of(self, kept: Kept) -> ReadArgs:
        return lambda: None if kept.args is None else self.read_args(kept.args)


def _allows(kept: Kept, by: str | None, policy_version: int, action: str, args: dict[str, Any]) -> bool:
    proposal, opened = kept.proposal, kept.proposal.opened
    return (
        (proposal.state, proposal.execution) == (State.APPROVED, Execution.CLAIMED)
        and (opened.proposer, opened.policy_version, opened.action) == (by, policy_version, action)
        and (kept.args is None or values.same(_read_args(kept.args), args))
    )


def _read_args(text: str) -> dict[str, Any]:
    try:
        args = values.decode(text)
    except RecursionError:
        args = None
    if not isinstance(args, dict):
        raise _refusal("its arguments are not a JSON object")
    return args


def _unworded(event: ProposalEvent) -> ProposalEvent:
    return replace(event, why="") if hasattr(event, "why") else event


def _name(event: ProposalEvent) -> str:
    if isinstance(event, entries.VerdictReached):
        tally = ", ".join(f"{member} {vote}" for member, vote in sorted(event.tally.items())) or "no votes"
        return f"the verdict {event.state} by {event.basis} ({tally})"
    if isinstance(event, entries.ReviewConcluded):
        return f"{event.ratification} on review, by {event.basis}"
    if isinstance(event, entries.ProposalDeferred):
        return f"a deferral ({event.why})"
    return event.kind_name()


def _refusal(why: str) -> Error:
    return Error(Code.UNVERIFIED, why)
