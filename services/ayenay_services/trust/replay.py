"""What majority and earned weights would have decided, over a history whose truth is known."""

from msgspec import Struct

from ayenay.core.procedures.weighing import earned_verdict
from ayenay_services.trust.earned import UNIT, VotingRecord
from ayenay_services.trust.sheet import Sheet


class Showing(Struct, frozen=True):
    """`accuracy` is from 0 to 1, the next two are counts of rows, and a verdict is 1 or 0."""

    accuracy: float
    false_approvals: int
    false_rejections: int
    verdicts: list[int]


class Replay(Struct, frozen=True):
    rows: int
    voters: list[str]
    ignored: list[str]
    # As they stand after the last row.
    weights: dict[str, float]
    majority: Showing
    earned: Showing


def replay(sheet: Sheet, min_votes: int = 1) -> Replay:
    """Each row is decided before its truth is learned. A missing vote counts against, and earns nothing."""
    records = {name: VotingRecord() for name in sheet.voters}
    heads = dict.fromkeys(records, 1)
    majority, earned = [], []
    for row in sheet.rows:
        approving = {name for name, vote in row.votes.items() if vote}
        majority.append(earned_verdict(heads, approving))
        standing = {name: record.weight for name, record in records.items()}
        earned.append(len(row.votes) >= min_votes and earned_verdict(standing, approving))
        for name, vote in row.votes.items():
            records[name].add(vote == row.truth)
    weights = {name: record.weight / UNIT for name, record in records.items()}
    return Replay(len(sheet.rows), sheet.voters, sheet.ignored, weights, _mark(majority, sheet), _mark(earned, sheet))


def _mark(verdicts: list[bool], sheet: Sheet) -> Showing:
    wrong = [verdict for verdict, row in zip(verdicts, sheet.rows, strict=True) if verdict != row.truth]
    accuracy = (len(verdicts) - len(wrong)) / len(verdicts)
    return Showing(accuracy, wrong.count(True), wrong.count(False), list(map(int, verdicts)))
