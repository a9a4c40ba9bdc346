"""The budgets spent and the objections on record, as one batch sees and changes them."""

from collections.abc import Iterable

from ayenay.core.procedures.proposal import OBJECTIONS, Proposal
from ayenay.wire.entries import AnyEvent, ModeChanged, ProvisionalGranted, VoteCast
from ayenay_services.quorum.case import Case


class Precedents:
    """They are loaded only while some council is degraded, since nothing asks for them otherwise."""

    def __init__(self, budgets: Iterable[tuple[str, str, int, int]] = (), objected: Iterable[str] = ()) -> None:
        self.cases: dict[str, Case] = {}
        self.new_grants: dict[tuple[str, str], ProvisionalGranted] = {}
        # By a proposal's first entry: its fingerprint, and the digest of its arguments.
        self.new_objections: dict[int, tuple[str, str]] = {}
        self._spent = {(council, proposer, episode): spent for council, proposer, episode, spent in budgets}
        self._objected = set(objected)

    def spent(self, proposal: Proposal, episode: ModeChanged) -> int:
        return self._spent.get((episode.council, proposal.opened.proposer, episode.episode), 0)

    def objected(self, proposal: Proposal) -> bool:
        return self.cases[proposal.id].fingerprint in self._objected

    def note(self, case: Case, event: AnyEvent) -> None:
        if isinstance(event, VoteCast):
            if event.vote in OBJECTIONS and case.fingerprint:
                self._objected.add(case.fingerprint)
                self.new_objections[case.proposal.seq] = case.fingerprint, case.proposal.opened.args
        elif isinstance(event, ProvisionalGranted) and event.spent:
            self._spent[event.council, event.proposer, event.episode] = event.spent
            self.new_grants[event.council, event.proposer] = event
