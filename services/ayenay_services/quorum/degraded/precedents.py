"""The budgets spent and the objections on record, as one batch sees and changes them."""

from collections.abc import Iterable
from datetime import datetime

from ayenay.core.procedures.proposal import Proposal
from ayenay.core.procedures.rounds import OBJECTIONS
from ayenay.wire.entries import (
    AnyEvent,
    AppealDecided,
    ModeChanged,
    ProposalWithdrawn,
    ProvisionalGranted,
    ReviewConcluded,
    VerdictReached,
    VoteCast,
)
from ayenay.wire.words import Ratification, State
from ayenay_services.quorum.case import Case

# The events after which a proposal may have failed. A grant that merely went unused has not.
_ENDINGS = (VerdictReached, ProposalWithdrawn, AppealDecided, ReviewConcluded)
_FAILED = (State.REJECTED, State.WITHDRAWN, State.EXPIRED)


class Precedents:
    """`failed` is loaded for new proposals, and the others only while some council is degraded."""

    def __init__(
        self,
        failed: Iterable[tuple[str, str, datetime]] = (),
        budgets: Iterable[tuple[str, str, int, int]] = (),
        objected: Iterable[str] = (),
        unwatched: Iterable[str] = (),
    ) -> None:
        self._unwatched = set(unwatched)
        self._failed: dict[str, dict[str, datetime]] = {}
        for fingerprint, id, at in failed:
            self._failed.setdefault(fingerprint, {})[id] = at
        self.cases: dict[str, Case] = {}
        self.new_grants: dict[tuple[str, str], ProvisionalGranted] = {}
        # By a proposal's first entry: its fingerprint, the digest of its arguments, its id, and when it failed.
        self.new_objections: dict[int, tuple[str, str, str, datetime | None]] = {}
        self._spent = {(council, proposer, episode): spent for council, proposer, episode, spent in budgets}
        self._objected = set(objected)

    def spent(self, proposal: Proposal, episode: ModeChanged) -> int:
        return self._spent.get((episode.council, proposal.opened.proposer, episode.episode), 0)

    def objected(self, proposal: Proposal) -> bool:
        return self.cases[proposal.id].fingerprint in self._objected

    def watched(self, episode: ModeChanged) -> bool:
        return episode.council not in self._unwatched

    def failed(self, fingerprint: str) -> dict[str, datetime]:
        """The proposals of this action and these arguments that failed with an objection, and when."""
        return self._failed.get(fingerprint, {})

    def note(self, case: Case, event: AnyEvent, now: datetime) -> None:
        proposal = case.proposal
        objection = isinstance(event, VoteCast) and event.vote in OBJECTIONS
        if case.fingerprint and (objection or isinstance(event, _ENDINGS)):
            failed = proposal.state in _FAILED or proposal.ratification is Ratification.REJECTED
            if (objection or failed) and (proposal.objectors() or (failed and proposal.challenges())):
                self._objected.add(case.fingerprint)
                self.new_objections[proposal.seq] = (
                    case.fingerprint,
                    proposal.opened.args,
                    proposal.id,
                    now if failed else None,
                )
                if failed:
                    self._failed.setdefault(case.fingerprint, {})[proposal.id] = now
        elif isinstance(event, ProvisionalGranted) and event.spent:
            self._spent[event.council, event.proposer, event.episode] = event.spent
            self.new_grants[event.council, event.proposer] = event
