"""What a voter reads, and the signed vote that it sends back."""

import hmac
from collections.abc import Callable, Coroutine, Mapping
from datetime import datetime
from functools import partial
from typing import Any, Self

from msgspec import Struct

from ayenay.client.credentials import Credentials
from ayenay.client.link import Link
from ayenay.core import limits, signing, values
from ayenay.wire.degraded import BREAK_GLASS, BreakGlass
from ayenay.wire.deliberation import JudgedBy, Remarks
from ayenay.wire.entries import ProposalOpened, decode_entry
from ayenay.wire.errors import Code, Error
from ayenay.wire.quorum import AppealView, BallotPaper, CastVote, Objection, Standing, UndoView, VoteView
from ayenay.wire.request import Request
from ayenay.wire.words import Attachment, Choice, Execution, Purpose, Terms

_CHOICES = {choice.value: choice for choice in Choice}
_REDACTIONS = 4


class CannotJudge(Exception):
    """Raised by a judge that casts no vote. Its message, of up to 64 characters, is recorded for all to see."""

    @property
    def cause(self) -> str:
        return " ".join("".join(each if each.isprintable() else " " for each in str(self)).split())[:64]


class Vote(Struct, frozen=True):
    """A judge's answer: `approve`, `reject`, `abstain` or `request_changes`. Only the first approves."""

    vote: str
    reason: str | None = None
    confidence: float | None = None
    # What the voter would have done instead, and when the decision should come back to the council.
    position: str | None = None
    review_at: datetime | None = None
    # Answers to points of the round before, by their ids in `Ballot.points`.
    replies: Mapping[str, str] | None = None
    judged_by: JudgedBy | None = None

    def __post_init__(self) -> None:
        if self.vote not in _CHOICES:
            raise Error(Code.MALFORMED, f"{self.vote!r} is no vote; the choices are {', '.join(Choice)}")
        if self.confidence is not None and not 0 <= self.confidence <= 1:
            raise Error(Code.MALFORMED, f"confidence must be from 0 to 1, not {self.confidence}")
        if self.reason:
            limits.check_text("the reason", self.reason)


class BallotRef(Struct, frozen=True):
    """As much of a ballot as it takes to sign a vote on it."""

    id: str
    deployment: str
    digest: str
    round: int

    def cast(self, link: Link, vote: Vote, timeout_s: float | None = None) -> Coroutine[Any, Any, Standing]:
        return send_signed(link, partial(self.sign, vote, link.credentials), timeout_s)

    def bare(self) -> "BallotRef":
        return BallotRef(self.id, self.deployment, self.digest, self.round)

    def sign(self, vote: Vote, credentials: Credentials, redacted: Mapping[str, str] | None = None) -> CastVote:
        redacted = redacted or {}
        confidence = None if vote.confidence is None else f"{abs(vote.confidence):.6f}".rstrip("0").rstrip(".")
        reason = self._attach(redacted.get("reason", vote.reason), credentials) if vote.reason else None
        remarks = None
        if vote.position or vote.replies or vote.judged_by:
            text = values.dump("the remarks", Remarks(vote.position, dict(vote.replies or {}), vote.judged_by))
            remarks = self._attach(redacted.get("remarks", bytes(text).decode()), credentials)
        review_at = int(vote.review_at.timestamp()) if vote.review_at else None
        signature = self._sign(credentials, vote.vote, confidence, reason, remarks, review_at)
        choice, key, attested = _CHOICES[vote.vote], credentials.keys.ballot, bool(credentials.attests_for)
        return CastVote(
            self.id, self.digest, self.round, choice, key, signature, confidence, reason, remarks, review_at, attested
        )

    def break_glass(self, reason: str, credentials: Credentials) -> BreakGlass:
        limits.check_text("the reason", reason)
        attachment = self._attach(reason, credentials)
        signature = self._sign(credentials, BREAK_GLASS, None, attachment)
        key, attested = credentials.keys.ballot, bool(credentials.attests_for)
        return BreakGlass(self.id, self.digest, self.round, key, signature, attachment, attested)

    def _attach(self, reason: str, credentials: Credentials) -> Attachment:
        """The salt is not random, so that the same vote gives the same request, and sending it twice is a retry."""
        voter = f"/{credentials.attests_for}" if credentials.attests_for else ""
        material = f"{self.digest} {self.round}{voter} {reason}".encode()
        return Attachment(hmac.digest(credentials.seed.encode(), material, "sha256")[:16].hex(), reason)

    def _sign(
        self,
        credentials: Credentials,
        word: str,
        confidence: str | None,
        reason: Attachment | None,
        remarks: Attachment | None = None,
        review_at: int | None = None,
    ) -> bytes:
        digests = (_digest(reason), _digest(remarks)) if reason or remarks else (None, None)
        statement = signing.vote_statement(
            self.deployment, self.digest, self.round, word, confidence, *digests, review_at, credentials.attests_for
        )
        return credentials.ballot_key.sign(statement).signature


class Ballot(BallotRef, frozen=True):
    """A proposal put to one voter. All of it but the round is covered by `digest`, which the vote signs."""

    action: str
    args: dict[str, Any]
    rationale: str | None
    proposer: str
    undo: UndoView | None
    facts: dict[str, Any] | None
    rule: Terms
    purpose: Purpose
    deadline: datetime | None
    # In a ratification, how the action went.
    execution: Execution
    # The votes of rounds that have closed.
    earlier: list[VoteView]
    # Which round of this deliberation it is.
    step: int
    # To the same action in earlier proposals, and to the proposal that this one amends.
    objections: list[Objection]
    amends: str | None
    grounds: list[AppealView]
    # Consultations, which a voter may read with `consultation(id)`.
    cites: tuple[str, ...] = ()
    # In a round that scores what was done, what the executor said of the outcome.
    outcome_detail: str | None = None

    @property
    def points(self) -> dict[str, VoteView]:
        """The reasons of the round before, by the ids under which a vote may reply to them."""
        return {
            vote.point: vote for vote in self.earlier if vote.point and self.step > 1 and vote.round == self.round - 1
        }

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
            step=paper.step,
            objections=paper.objections,
            amends=opened.amends,
            grounds=paper.grounds,
            cites=tuple(opened.cites),
            outcome_detail=paper.outcome_detail,
        )


async def send_signed(
    link: Link, sign: Callable[[Mapping[str, str]], Request[Standing]], timeout_s: float | None = None
) -> Standing:
    """A text that holds a credential comes back with markers in its place, and is signed again."""
    redacted: Mapping[str, str] = {}
    for _ in range(_REDACTIONS):
        try:
            return await link.call(sign(redacted), timeout_s)
        except Error as error:
            if not error.redacted:
                raise
            redacted = error.redacted
    raise Error(Code.CREDENTIAL, "the text holds a credential; take it out")


def _digest(attachment: Attachment | None) -> str | None:
    return signing.attachment_digest(attachment) if attachment else None
