"""What quorum keeps for each proposal."""

from collections.abc import Set
from hashlib import sha256

from msgspec import Struct

from ayenay.core.procedures.proposal import Proposal


def fingerprint(action: str, args_fingerprint: bytes) -> str:
    return sha256(args_fingerprint + action.encode()).hexdigest()


class Case(Struct, omit_defaults=True):
    """A proposal, and what the service needs beside it that is no part of the ledger."""

    proposal: Proposal
    # The proposer's name and its key, since keys are per member.
    key: str | None = None
    # Unsalted digests: of the proposer and the whole content, and of the action and its arguments. They could
    # give erased text away, so they are dropped as soon as they are not needed.
    identity: bytes | None = None
    fingerprint: str | None = None
    # The size of its attachments, by which pages are bounded.
    text_size: int = 0
    trace: str | None = None

    def reason_seqs(self) -> list[int]:
        return [cast.seq for round in self.proposal.rounds for cast in round.votes.values() if cast.reason]

    def text_seqs(self) -> list[int]:
        """The entries that have attachments."""
        return list({part.seq for part in self.proposal.parts()})

    def asked(self) -> Set[str]:
        """Who has a ballot in their inbox. A proposer approves by proposing, and is not asked."""
        return self.proposal.awaited() - {self.proposal.opened.proposer}
