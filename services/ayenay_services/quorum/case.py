"""What quorum keeps for each proposal."""

from collections.abc import Set

from msgspec import Struct

from ayenay.core.procedures.proposal import Proposal


class Case(Struct, omit_defaults=True):
    """A proposal, and what the service needs beside it that is no part of the ledger."""

    proposal: Proposal
    # The proposer's name and its key or nonce, since keys are per member.
    key: str | None = None
    # Unsalted digests: of the proposer and the whole content, and of the action and its arguments. They could
    # give erased text away, so they are dropped as soon as they are not needed.
    identity: bytes | None = None
    fingerprint: str | None = None
    # The size of its attachments, by which pages are bounded.
    text_size: int = 0
    trace: str | None = None
    # Who first used each wording of a reason. It is unsalted too, and kept only while the proposal is open.
    wordings: dict[str, str] = {}

    def reason_seqs(self) -> list[int]:
        return [
            cast.seq for round in self.proposal.rounds for cast in round.votes.values() if cast.reason or cast.remarks
        ]

    def text_seqs(self) -> list[int]:
        """The entries that have attachments."""
        return list({part.seq for part in self.proposal.parts()})

    def forerunners(self) -> list[str]:
        """The proposals whose objections this one's voters are shown."""
        opened = self.proposal.opened
        return list(dict.fromkeys(filter(None, (*opened.objected_to, opened.amends))))

    def asked(self) -> Set[str]:
        """Who has a ballot in their inbox. A proposer approves by proposing, and is not asked."""
        proposal = self.proposal
        asked = proposal.awaited() - {proposal.opened.proposer}
        if proposal.opened.shadows and (round := proposal.open_round):
            return asked | (proposal.shadows(len(proposal.rounds)) - round.votes.keys())
        return asked
