"""A person's hindsight. All other evidence for trust is in the entries of proposals and intents."""

from ayenay.wire.entries.event import ProposalEvent


class HindsightGiven(ProposalEvent, frozen=True):
    """Whether the proposal deserved approval, whatever its verdict was. It replaces any earlier hindsight."""

    by: str
    good: bool
    note: str | None = None
