"""What a voter reads, and the signed vote that it sends back."""

import hmac
from datetime import datetime
from typing import Any, Self

from msgspec import Struct

from ayenay.client.credentials import Credentials
from ayenay.core import limits, signing, values
from ayenay.wire.degraded import BREAK_GLASS, BreakGlass
from ayenay.wire.entries import ProposalOpened, decode_entry
from ayenay.wire.errors import Code, Error
from ayenay.wire.quorum import BallotPaper, CastVote, UndoView, VoteView
from ayenay.wire.words import Attachment, Choice, Execution, Purpose, Terms

_CHOICES = {choice.value: choice for choice in Choice}


class Vote(Struct, frozen=True):
    """A judge's answer: `approve`, `reject`, `abstain` or `request_changes`. Only the first approves."""

    vote: str
    reason: str | None = None
    confidence: float | None = None

    def __post_init__(self) -> None:
        if self.vote not in _CHOICES:
            raise Error(Code.MALFORMED, f"{self.vote!r} is no vote; the choices are {', '.join(Choice)}")
        if self.confidence is not None and not 0 <= self.confidence <= 1:
            raise Error(Code.MALFORMED, f"confidence must be from 0 to 1, not {self.confidence}")
        if self.reason:
            limits.check_text("the reason", self.reason)


class Ballot(Struct, frozen=True):
    """A proposal put to one voter. All of it but the round is covered by `digest`, which the vote signs."""

    id: str
    action: str
    args: dict[str, Any]
    rationale: str | None
    proposer: str
    undo: UndoView | None
    facts: dict[str, Any] | None
    rule: Terms
    deployment: str
    digest: str
    round: int
    purpose: Purpose
    deadline: datetime | None
    # In a ratification, how the action went.
    execution: Execution
    # The votes of rounds that have closed.
    earlier: list[VoteView]

    @classmethod
    def read(cls, paper: BallotPaper) -> Self:
        """Take every field from the bytes that will be signed, so that a voter signs what it saw."""
        entry = paper.proposal.encode()
        opened = decode_entry(entry).event
        texts = {signing.attachment_digest(each): each.text for each in paper.attachments}
        if not isinstance(opened, ProposalOpened) or not texts.keys() >= set(filter(None, opened.attachments)):
            raise Error(Code.MALFORMED, f"the ballot for {paper.id} does not match its digests")
        undo = opened.undo_action and opened.undo_args
        return cls(
            id=opened.id,
            action=opened.action,
            args=values.decode(texts[opened.args]),
            rationale=texts[opened.rationale] if opened.rationale else None,
            proposer=opened.proposer,
            undo=UndoView(str(opened.undo_action), values.decode(texts[undo])) if undo else None,
            facts=values.decode(texts[opened.facts]) if opened.facts else None,
            rule=opened.rule,
            deployment=opened.deployment,
            digest=signing.entry_digest(entry),
            round=paper.round,
            purpose=paper.purpose,
            deadline=paper.deadline,
            execution=paper.execution,
            earlier=paper.earlier,
        )

    def sign(self, vote: Vote, credentials: Credentials) -> CastVote:
        confidence = None if vote.confidence is None else f"{abs(vote.confidence):.6f}".rstrip("0").rstrip(".")
        reason = self._attach(vote.reason, credentials) if vote.reason else None
        signature = self._sign(vote.vote, confidence, reason, credentials)
        key = credentials.keys.ballot
        return CastVote(self.id, self.digest, self.round, _CHOICES[vote.vote], key, signature, confidence, reason)

    def break_glass(self, reason: str, credentials: Credentials) -> BreakGlass:
        limits.check_text("the reason", reason)
        attachment = self._attach(reason, credentials)
        signature = self._sign(BREAK_GLASS, None, attachment, credentials)
        return BreakGlass(self.id, self.digest, self.round, credentials.keys.ballot, signature, attachment)

    def _attach(self, reason: str, credentials: Credentials) -> Attachment:
        """The salt is not random, so that the same vote gives the same request, and sending it twice is a retry."""
        material = f"{self.digest} {self.round} {reason}".encode()
        return Attachment(hmac.digest(credentials.seed.encode(), material, "sha256")[:16].hex(), reason)

    def _sign(self, word: str, confidence: str | None, reason: Attachment | None, credentials: Credentials) -> bytes:
        digest = signing.attachment_digest(reason) if reason else None
        statement = signing.vote_statement(self.deployment, self.digest, self.round, word, confidence, digest)
        return credentials.ballot_key.sign(statement).signature
