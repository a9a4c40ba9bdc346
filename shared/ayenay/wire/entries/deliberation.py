"""Further rounds, amendments, appeals, and votes that bind nothing."""

from ayenay.wire.entries.event import ProposalEvent
from ayenay.wire.words import AppealResult, Choice, Purpose, State


class RoundTurned(ProposalEvent, frozen=True):
    """A round has ended with no verdict, and the next one of the same deliberation begins."""

    @property
    def sealed(self) -> bool:
        return True


class ProposalAmended(ProposalEvent, frozen=True):
    amendment: str


class AppealFiled(ProposalEvent, frozen=True):
    by: str
    human: bool
    grounds: str

    @property
    def attachments(self) -> tuple[str | None, ...]:
        return (self.grounds,)


class AppealOpened(ProposalEvent, frozen=True):
    """A new round hears every appeal so far. `forum` is its purpose, and `committee` the people in it."""

    forum: Purpose
    committee: tuple[str, ...]


class AppealDecided(ProposalEvent, frozen=True):
    """After a claim it is not `binding`: it is only a review."""

    result: AppealResult
    binding: bool
    why: str
    tally: dict[str, Choice]


class DecisionRevisited(ProposalEvent, frozen=True):
    """The review date of these members' votes has come, and a new round asks the council again."""

    members: tuple[str, ...]


class AdviceGiven(ProposalEvent, frozen=True):
    """What a round that binds nothing would have decided."""

    would_be: State
    tally: dict[str, Choice]
