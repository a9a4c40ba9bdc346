"""Checks a receipt: the entries of one decision, and those of the members and policies that it rests on."""

from collections.abc import Collection, Sequence
from typing import Any

import msgspec

from ayenay.core import merkle, values
from ayenay.core.checkpoints import attestation_hash
from ayenay.core.notes import VerifierKey
from ayenay.core.procedures.proof import prove
from ayenay.core.procedures.proposal import Proposal
from ayenay.core.signing import attachment_digest
from ayenay.verify.findings import BadEntry, Report
from ayenay.verify.heads import TrustedHead
from ayenay.verify.replay import Replay
from ayenay.verify.story import tell
from ayenay.wire.entries import Entry, ProposalOpened, VoteCast
from ayenay.wire.errors import Code, Error
from ayenay.wire.ledger import Line, Receipt
from ayenay.wire.words import Choice


class Recount:
    """One decision, worked out from a receipt's entries."""

    def __init__(self, deployment: str, lines: Sequence[Line]) -> None:
        replay = Replay(deployment, owns=None)
        self.entries: list[Entry] = []
        self.keys: dict[str, bytes] = {}
        self._read_args = replay.read_args
        for line in lines:
            self.entries.append(entry := replay.feed(line.seq, (line.entry or "").encode(), line.attachments))
            if isinstance(entry.event, ProposalOpened):
                self.keys = {name: member.keys.ballot for name, member in replay.directory.members.items()}
        self.totals = replay.finish()
        if len(replay.shelf.at_hand) != 1:
            raise Error(Code.UNVERIFIED, "a receipt must hold exactly one proposal")
        self.proposal: Proposal = next(iter(replay.shelf.at_hand.values())).proposal
        self.erased = list(dict.fromkeys(erasure.part for erasure in self.totals.erased))
        self.proof = prove(self.proposal, self.erased)
        self.texts = {attachment_digest(each): each.text for line in lines for each in line.attachments}

    def summary(self) -> dict[str, Any]:
        """As plain JSON values. Dissent comes first."""
        proposal, opened = self.proposal, self.proposal.opened
        votes = [self._vote(entry.event, entry) for entry in self.entries if isinstance(entry.event, VoteCast)]
        summary = {
            "id": opened.id,
            "action": opened.action,
            "state": proposal.state,
            "execution": proposal.execution,
            "basis": proposal.basis,
            "ratification": proposal.ratification,
            "undo_state": proposal.undo,
            "dissent": [vote for vote in votes if vote["vote"] is not Choice.APPROVE and not vote["shadow"]],
            "proposer": opened.proposer,
            "opened_at": proposal.at,
            "args": None,
            "rationale": self.texts.get(opened.rationale or ""),
            "undo": opened.undo_action and {"action": opened.undo_action, "args": self._json(opened.undo_args)},
            "facts": self._json(opened.facts),
            "policy_version": opened.policy_version,
            "rule": opened.rule,
            "roster": opened.roster,
            "keys": self.keys,
            "votes": votes,
            "deliberation_proof": self.proof,
            "appeals": [{"by": each.by, "grounds": self.texts.get(each.grounds)} for each in proposal.appeals],
            "erased": self.erased,
        }
        plain: dict[str, Any] = values.decode(msgspec.json.encode(summary))
        # The arguments may be large, and the replay has parsed them already.
        if opened.args in self.texts:
            plain["args"] = self._read_args(self.texts[opened.args])
        return plain

    def _vote(self, vote: VoteCast, entry: Entry) -> dict[str, Any]:
        shown = {
            name: getattr(vote, name)
            for name in ("member", "vote", "round", "late", "shadow", "review_at", "confidence", "signature")
        }
        return shown | {
            "reason": self.texts.get(vote.reason or ""),
            "remarks": self._json(vote.remarks),
            "at": entry.at,
            "attested": vote.attested,
        }

    def _json(self, digest: str | None) -> msgspec.Raw | None:
        return msgspec.Raw(self.texts[digest]) if digest in self.texts and digest else None


def receipt_hash(decision: dict[str, Any], lines: Sequence[Line]) -> str:
    """The attestation hash. It covers the summary, and which entries the receipt holds."""
    return attestation_hash([decision, [line.leaf.hex() for line in lines]])


def verify_receipt(receipt: Receipt, keys: Collection[VerifierKey], saved: str | None = None) -> Report:
    head = TrustedHead(receipt.head, keys)
    checkpoint, previous = head.checkpoint, -1
    for line in receipt.entries:
        if line.seq <= previous:
            raise BadEntry(line.seq, "it is repeated or out of order")
        if line.entry is None or merkle.leaf_hash(line.entry.encode()) != line.leaf:
            raise BadEntry(line.seq, "its text does not match its hash")
        if not merkle.is_included(line.seq, checkpoint.size, line.leaf, line.proof, checkpoint.root):
            raise BadEntry(line.seq, "its proof does not lead to the signed checkpoint")
        previous = line.seq
    recount = Recount(checkpoint.origin, receipt.entries)
    summary = recount.summary()
    if not _says_no_more(receipt.decision, summary):
        raise Error(Code.UNVERIFIED, "the receipt's summary is not what its entries say")
    if receipt.attestation_hash != receipt_hash(receipt.decision, receipt.entries):
        raise Error(Code.UNVERIFIED, "the attestation hash does not match: a part was dropped, added or changed")
    head.check_attestation(receipt.attestation, recount.proposal.id, receipt.attestation_hash)
    earlier = None if saved is None else head.open_saved(saved)
    if earlier:
        head.check_extends(earlier)
    totals = recount.totals
    return Report(
        kind="receipt",
        deployment=checkpoint.origin,
        size=checkpoint.size,
        key=str(head.key),
        extends=earlier.size if earlier else None,
        votes=totals.votes,
        attested=totals.attested,
        verdicts=dict(totals.verdicts),
        sealed=0,
        erased=totals.erased,
        decision=summary,
        story=tell(recount.proposal, recount.entries, recount.texts, recount.proof),
    )


def _says_no_more(said: Any, known: Any, exact: bool = False) -> bool:
    """A later release may know more fields than the receipt's maker did."""
    if isinstance(said, dict) and isinstance(known, dict) and not exact:
        return all(key in known and _says_no_more(said[key], known[key], key in ("args", "facts")) for key in said)
    if isinstance(said, list) and isinstance(known, list) and not exact:
        return len(said) == len(known) and all(map(_says_no_more, said, known))
    return values.same(said, known)
