"""Who may judge a decision afterwards, and when."""

from ayenay.core.directory import Directory
from ayenay.core.procedures.record import Record
from ayenay.core.procedures.states import UNDECIDED
from ayenay.wire.errors import Code, Error


def check_judge(directory: Directory, proposal: Record, by: str) -> None:
    directory.person_in_charge(by, proposal.opened.rule.council, to="judge a decision")


def check_hindsight(proposal: Record, by: str) -> None:
    """While a round is open, hindsight would tell its voters the answer, and its credit would unseal their votes."""
    if by in (proposal.opened.proposer, proposal.executor):
        raise Error(Code.FORBIDDEN, f"{by} proposed or performed {proposal.id}, so another person must judge it")
    if proposal.state in UNDECIDED or proposal.open_round:
        raise Error(Code.WRONG_STATE, f"{proposal.id} is still before its voters; judge it once they have decided")
