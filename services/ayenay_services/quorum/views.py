"""What a member may see of a case. Every reply and push that shows a vote is made here."""

from collections.abc import Sequence
from datetime import UTC, datetime

from msgspec import Raw
from msgspec.structs import asdict, replace

from ayenay.core import values
from ayenay.core.directory import Directory
from ayenay.core.procedures import audit, grants, proof
from ayenay.core.procedures.proposal import Proposal
from ayenay.core.procedures.rounds import OBJECTIONS, Cast
from ayenay.wire.deliberation import read_remarks
from ayenay.wire.entries import AppealFiled
from ayenay.wire.quorum import (
    AppealView,
    AuditView,
    BallotPaper,
    Decision,
    Objection,
    Standing,
    UndoView,
    Verdict,
    VoteView,
)
from ayenay.wire.words import Choice, Execution, Purpose
from ayenay_services.platform.batch import Texts
from ayenay_services.quorum.case import Case

_DISSENT_FIRST = {Choice.REJECT: 0, Choice.REQUEST_CHANGES: 1, Choice.ABSTAIN: 2, Choice.APPROVE: 3}


def standing(case: Case) -> Standing:
    return Standing(case.proposal.id, case.proposal.state, case.proposal.execution, case.proposal.ratification)


def decision(
    case: Case, viewer: str, directory: Directory, texts: Texts, ballot: BallotPaper | None = None
) -> Decision:
    """Free text is for those with a part in the decision, and for admins and auditors."""
    proposal, opened = case.proposal, case.proposal.opened
    obstacle = grants.obstacle(proposal, directory, datetime.now(UTC), lambda: values.decode(texts[opened.args].text))
    involved = viewer in proposal.parties()
    overseer = viewer in directory.members and bool(directory.members[viewer].roles)
    erased = list(dict.fromkeys(part.name for part in proposal.parts() if part.digest not in texts))
    if not (involved or overseer):
        texts = {}
    notes = _notes(proposal, texts)
    conclusion, undo_end = proposal.conclusion, proposal.undo_end
    return Decision(
        id=opened.id,
        action=opened.action,
        args=_json(texts, opened.args),
        state=proposal.state,
        execution=proposal.execution,
        ratification=proposal.ratification,
        votes=_votes(proposal, viewer, texts),
        seq=proposal.seq,
        proposer=opened.proposer,
        rationale=_text(texts, opened.rationale),
        undo=UndoView(opened.undo_action, _json(texts, opened.undo_args)) if opened.undo_action else None,
        facts=_json(texts, opened.facts),
        rule=opened.rule,
        roster=opened.roster,
        policy_version=opened.policy_version,
        opened_at=proposal.at,
        round=len(proposal.rounds),
        basis=proposal.basis,
        why=proposal.why,
        due_at=proposal.due_at or (proposal.rounds[-1].deadline if proposal.forum() else None),
        obstacle=obstacle,
        outcome_detail=notes.get("outcome"),
        waiting_on=sorted(case.asked()) if overseer and not involved else None,
        withheld=not (involved or overseer),
        erased=erased,
        audit=AuditView(audit.result(proposal), audit.had_quorum(opened), audit.reachable(opened)),
        automatic=opened.automatic,
        revision=opened.revision,
        failures=_failures(proposal),
        self_review=proposal.self_review.answers if proposal.self_review else None,
        break_glass_reason=notes.get("break-glass"),
        ratification_basis=conclusion.basis if conclusion else None,
        ratifiers=conclusion.ratifiers if conclusion else (),
        undo_state=proposal.undo,
        undo_detail=notes.get("undo-outcome") or undo_end.why or None if undo_end else None,
        proof=proof.prove(proposal, erased),
        amends=opened.amends,
        cites=tuple(opened.cites),
        amended_by=proposal.amended_by,
        objected_to=opened.objected_to,
        appeals=_appeals(proposal.appeals, texts),
        forum=proposal.forum(),
        appeal_result=proposal.appeal.result if proposal.appeal else None,
        advice=proposal.advice,
        ballot=ballot,
        weighed=proposal.weighed(),
    )


def verdict(case: Case, directory: Directory, reasons: Texts) -> Verdict | None:
    """None if more has changed than a verdict tells, and the proposer must reread."""
    proposal = case.proposal
    uneventful = len(proposal.rounds) == 1 and not (proposal.opened.silent or proposal.rounds[0].delivered)
    unchanged = directory.rulebook.version == proposal.opened.policy_version and not proposal.self_review
    if (
        not (uneventful and unchanged)
        or proposal.exception
        or proposal.amended_by
        or proposal.advice
        or proposal.opened.rule.weighted
        or proposal.execution is not Execution.UNCLAIMED
    ):
        return None
    votes, obstacle = _votes(proposal, None, reasons), grants.obstacle(proposal, directory, datetime.now(UTC), dict)
    return Verdict(
        proposal.id,
        proposal.state,
        votes,
        len(proposal.rounds),
        proposal.basis,
        proposal.why,
        proposal.due_at,
        obstacle,
        proof.prove(proposal, ()) if reasons else None,
    )


def ballot(case: Case, number: int, entry: bytes, texts: Texts, forerunners: Sequence[Case] = ()) -> BallotPaper:
    """The same for every voter of the round."""
    proposal, round = case.proposal, case.proposal.rounds[number - 1]
    earlier = [vote for vote in _votes(proposal, None, texts) if vote.round < number and not vote.shadow]
    objections = [
        Objection(each.proposal.id, each.proposal.state, vote)
        for each in forerunners
        for vote in _votes(each.proposal, None, texts)
        if vote.vote in OBJECTIONS and not vote.shadow
    ]
    challenges = [appeal for each in forerunners for appeal in each.proposal.challenges()]
    return BallotPaper(
        id=proposal.id,
        round=number,
        purpose=round.purpose,
        # When a lazy window ends would tell when the last member got its ballot, or voted.
        deadline=None if round.purpose is Purpose.LAZY else round.deadline,
        proposal=entry.decode(),
        attachments=[texts[digest] for digest in proposal.opened.attachments if digest],
        earlier=earlier,
        trace=case.trace,
        execution=proposal.execution,
        step=round.step,
        objections=objections,
        grounds=_appeals([*challenges, *proposal.appeals], texts),
        outcome_detail=_notes(proposal, texts).get("outcome") if round.purpose is Purpose.SCORE else None,
    )


def _votes(proposal: Proposal, viewer: str | None, texts: Texts) -> list[VoteView]:
    """Until a round closes, a vote in it is shown to its own voter alone."""
    nameless, votes = proposal.nameless(), []
    for number, round in enumerate(proposal.rounds, 1):
        shown = [
            _vote(name, cast, number, texts) for name, cast in round.votes.items() if round.closed or name == viewer
        ]
        if nameless and round in nameless:
            # The order and the time of a vote, the model behind it and its signer would give its member away too.
            # So would being in shadow mode.
            shown = [v for v in shown if v.member == viewer or not v.shadow]
            shown = [v if v.member == viewer else _nameless(v) for v in shown]
            shown.sort(key=lambda vote: vote.point or "")
        votes += shown
    votes.sort(key=lambda vote: _DISSENT_FIRST[vote.vote])
    return votes


def _nameless(vote: VoteView) -> VoteView:
    return replace(vote, member=None, at=None, judged_by=None, attested=None)


def _vote(member: str, cast: Cast, round: int, texts: Texts) -> VoteView:
    view = VoteView(
        member,
        cast.vote,
        _text(texts, cast.reason),
        cast.confidence,
        round,
        cast.late,
        cast.at,
        cast.shadow,
        cast.point,
        attested=cast.attested,
    )
    if cast.review_at is not None:
        view = replace(view, review_at=datetime.fromtimestamp(cast.review_at, UTC))
    remarks = _text(texts, cast.remarks)
    return replace(view, **asdict(read_remarks(remarks))) if remarks else view


def _failures(proposal: Proposal) -> dict[str, str]:
    """While a round is open a failure stays listed, since its going would tell that the member has voted."""
    return {
        member: cause
        for round in proposal.rounds
        for member, cause in round.delivered.items()
        if cause and not (round.closed and member in round.votes and round not in proposal.nameless())
    }


def _notes(proposal: Proposal, texts: Texts) -> dict[str, str | None]:
    return {part.name: _text(texts, part.digest) for part in proposal.notes}


def _appeals(appeals: Sequence[AppealFiled], texts: Texts) -> list[AppealView]:
    return [AppealView(appeal.by, _text(texts, appeal.grounds)) for appeal in appeals]


def _text(texts: Texts, digest: str | None) -> str | None:
    return texts[digest].text if digest is not None and digest in texts else None


def _json(texts: Texts, digest: str | None) -> Raw | None:
    text = _text(texts, digest)
    return None if text is None else Raw(text)
