"""Each bug is planted in the product, and the checker must name the promise that it breaks."""

from fractions import Fraction

import pytest
from msgspec.structs import replace

from ayenay.core.directory import Directory
from ayenay.core.procedures import grants, lazy, provisional, tally
from ayenay.core.procedures.proposal import Proposal
from ayenay.wire.entries import VoteCast
from ayenay.wire.words import Choice, State
from ayenay_services.quorum import views
from ayenay_services.quorum.degraded.precedents import Precedents
from ayenay_services.quorum.docket import Docket
from ayenay_services.quorum.grants import rules as claiming
from ayenay_services.quorum.voting import rules as voting
from tests.promises.checker import Promise
from tests.promises.simulation.run import simulate

MOST_SEEDS = 300


def a_late_vote_is_acknowledged_and_dropped(real, *args):
    vote = real(*args)
    return None if vote and vote.late else vote


def a_request_for_changes_is_stored_as_a_rejection(real, *args):
    vote = real(*args)
    return replace(vote, vote=Choice.REJECT) if vote and vote.vote is Choice.REQUEST_CHANGES else vote


def a_retry_does_not_find_its_key(_real, *_):
    return None


def a_late_vote_reopens_a_rejection(real, proposal, entry):
    real(proposal, entry)
    if isinstance(entry.event, VoteCast) and proposal.state is State.REJECTED and proposal.rounds[-1].closed:
        proposal.state = State.PENDING


def any_key_is_taken_for_a_retry_of_the_claim(_real, proposal, _key):
    return proposal.claim is not None


def the_arguments_of_a_claim_are_not_compared(real, *args):
    return real(*args[:-1], True)


def the_threshold_is_rounded_down(_real, threshold, size):
    return max(1, int(size * Fraction(threshold)))


def a_veto_is_ignored(_real, *_):
    return None


def a_freeze_is_ignored(_real, *_):
    return None


def a_change_of_policy_is_ignored(_real, *_):
    return True


def silence_needs_no_delivery(_real, *_):
    return set()


def an_earlier_objection_is_forgotten(_real, *_):
    return False


def a_critical_action_goes_ahead_in_an_outage(_real, _proposal):
    return None


def the_budget_forgets_what_was_spent(_real, *_):
    return 0


def a_view_shows_an_open_round(real, proposal, viewer, texts):
    return real(replace(proposal, rounds=[replace(each, closed=True) for each in proposal.rounds]), viewer, texts)


def an_anonymous_round_shows_names(_real, _proposal):
    return []


def a_lease_never_lapses(real, proposal, entry):
    real(proposal, entry)
    if proposal.execution == "claimed":
        proposal.due_at = None


BUGS = [
    (Promise.KEPT, voting, "cast", a_late_vote_is_acknowledged_and_dropped),
    (Promise.KEPT, voting, "cast", a_request_for_changes_is_stored_as_a_rejection),
    (Promise.ONE_VERDICT, Docket, "earlier", a_retry_does_not_find_its_key),
    (Promise.ONE_VERDICT, Proposal, "apply", a_late_vote_reopens_a_rejection),
    (Promise.ONE_CLAIM, claiming, "_holds_lease", any_key_is_taken_for_a_retry_of_the_claim),
    (Promise.ONE_CLAIM, claiming, "claim", the_arguments_of_a_claim_are_not_compared),
    (Promise.AUTHORITY, tally, "needed", the_threshold_is_rounded_down),
    (Promise.AUTHORITY, tally.Contest, "veto_shortfall", a_veto_is_ignored),
    (Promise.AUTHORITY, Directory, "freeze", a_freeze_is_ignored),
    (Promise.AUTHORITY, grants, "_same_demands", a_change_of_policy_is_ignored),
    (Promise.AUTHORITY, lazy, "undelivered", silence_needs_no_delivery),
    (Promise.AUTHORITY, Precedents, "objected", an_earlier_objection_is_forgotten),
    (Promise.CRITICAL, provisional, "_never", a_critical_action_goes_ahead_in_an_outage),
    (Promise.BUDGET, Precedents, "spent", the_budget_forgets_what_was_spent),
    (Promise.SEALED, views, "_votes", a_view_shows_an_open_round),
    (Promise.SEALED, Proposal, "nameless", an_anonymous_round_shows_names),
    (Promise.FINISHES, Proposal, "apply", a_lease_never_lapses),
]


@pytest.fixture(autouse=True)
def fresh_tallies():
    """They are cached, so a sound one would hide a bug, and a planted one would outlive its test."""
    tally.contest_of.cache_clear()
    yield
    tally.contest_of.cache_clear()


@pytest.mark.parametrize(("promise", "owner", "name", "bug"), BUGS, ids=[bug.__name__ for *_, bug in BUGS])
def test_the_checker_names_the_promise_that_a_bug_breaks(promise, owner, name, bug, monkeypatch):
    real = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args: bug(real, *args))

    results = map(simulate, range(MOST_SEEDS))
    caught = next((each for each in results if promise in [violation.promise for violation in each.violations]), None)

    assert caught, f"{MOST_SEEDS} seeds did not show it"
    assert promise in caught.failure()
    assert f"./run simulate --seed {caught.seed}" in caught.failure()


def test_every_promise_has_a_planted_bug():
    assert {promise for promise, *_ in BUGS} == set(Promise)
