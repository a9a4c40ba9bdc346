"""The fold of evidence into trust, with no server."""

import math
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ayenay.wire.entries import Entry, HindsightGiven, ResultsJudged
from ayenay.wire.trust import Evidence
from ayenay_services.trust import beta
from ayenay_services.trust.beta import Beta
from ayenay_services.trust.credit import Credit, Finding
from ayenay_services.trust.rules import HEARSAY_MOST, Account, Books
from tests.support import vectors

START = datetime(2030, 1, 1, tzinfo=UTC)
DAY_S = 86_400


class Story:
    def __init__(self, prior=beta.PRIOR, **departments):
        self.seq = 0
        self.books = Books(
            {
                name: Account(Beta.start(prior, START.timestamp()), department)
                for name, department in (departments or {"ash": None}).items()
            }
        )

    def _apply(self, at_s, event, finding=None):
        self.seq += 1
        self.books.apply(Entry(self.seq, START + timedelta(seconds=at_s), event), "deploy", finding)

    def work(self, at_s=0, **performers):
        self._apply(at_s, ResultsJudged("intent", "read", f"read-{self.seq}", performers))

    def vote(self, right, at_s=0, id=None, evidence=Evidence.HINDSIGHT, share=1.0, reporter=None, member="ash"):
        finding = Finding(evidence, [Credit(member, "voter", right, share, "")], reporter)
        self._apply(at_s, HindsightGiven(id or f"decision-{self.seq}", "ana", right), finding)

    def trust(self, name="ash"):
        return self.books.accounts[name].trust

    def held(self, name="ash"):
        return pytest.approx((self.trust(name).alpha, self.trust(name).beta))


def test_the_known_answers_hold():
    runs = vectors.load("trust_updates.json")
    assert len(runs) == 9
    for run in runs:
        story = Story(tuple(run["priors"].get("a", beta.PRIOR)))
        for step in run["steps"]:
            story.vote(step["success"], step["t"], share=step["weight"])
            [move] = story.books.moves["ash", story.seq]
            assert (move.cause.factor, move.cause.breaker) == (step["factor"], step["breaker"]), run["name"]
            assert (move.alpha, move.beta, story.trust().score) == pytest.approx(
                (step["alpha"], step["beta"], step["score"]), abs=1e-12
            )


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 3), st.integers(0, 40)), max_size=30))
def test_no_run_of_evidence_and_its_replacement_goes_below_the_floor(steps):
    story, at_s = Story(), 0
    story.trust().beta = 37.5
    for right, id, days in steps:
        at_s += days * days * 3600
        story.vote(right, at_s, id=f"decision {id}")
        assert story.trust().score >= beta.FLOOR - 1e-12


def test_a_member_at_the_floor_stores_no_debt():
    story = Story()
    for number in range(100):
        story.work(400 * number, ash=False)
    assert story.held() == (2, 38)
    story.work(40_000, ash=True)
    assert story.held() == (3, 38)


def test_the_breaker_takes_real_losses_of_three_members_in_two_departments_within_the_window():
    def trips(departments, right=False, apart_s=1, prior=beta.PRIOR):
        story = Story(prior, **dict(zip(("ash", "birch", "cedar"), departments, strict=False)))
        for number, name in enumerate(story.books.accounts):
            story.work(number * apart_s, **{name: right})
        return story.books.breaker_until is not None

    assert trips(["east", "east", "west"])
    assert trips([None, None, None])
    assert not trips(["east", "east", "east"])
    assert not trips(["east", "west"])
    assert not trips(["east", "east", "west"], right=True)
    assert not trips(["east", "east", "west"], apart_s=150)
    assert not trips(["east", "east", "west"], prior=(2.0, 38.0))


def test_the_breaker_halves_only_penalties_and_only_for_ten_minutes():
    story = Story(ash=None, birch=None, cedar=None)
    story.work(0, ash=False, birch=False, cedar=False)
    story.work(599, ash=False, birch=True)
    story.work(600, cedar=False)
    assert [story.held(name) for name in ("ash", "birch", "cedar")] == [(2, 3.5), (3, 3), (2, 4)]


def test_stronger_evidence_takes_back_what_is_left_of_the_weaker():
    story, direct = Story(), Story()
    story.vote(True, id="one", evidence=Evidence.RED_TEAM)
    story.vote(False, 90 * DAY_S, id="one")
    direct.vote(False, 90 * DAY_S)
    assert story.held() == (2, 3)
    assert story.books.accounts["ash"].record.right == 0
    assert story.books.accounts["ash"].record.wrong == direct.books.accounts["ash"].record.wrong


def test_weaker_or_agreeing_evidence_is_not_spent_again():
    story = Story()
    story.vote(True, id="one", evidence=Evidence.RED_TEAM)
    story.vote(True, id="one", evidence=Evidence.HINDSIGHT)
    story.vote(False, id="one", evidence=Evidence.REVIEW)
    assert story.held() == (3, 2)
    assert len(story.books.moves) == 1


def test_all_of_one_members_reports_are_bounded_and_touch_neither_weight_nor_breaker():
    story = Story(ash=None, birch=None, cedar=None)
    for right in [False] * 50 + [True] * 50:
        for name in story.books.accounts:
            story.vote(right, evidence=Evidence.SELF_REPORT, reporter="bot", member=name)
    assert story.held() == (2 + HEARSAY_MOST, 2 + HEARSAY_MOST)
    assert (story.books.accounts["ash"].record.votes, story.books.breaker_until) == (0, None)
    story.vote(True)
    assert story.trust().alpha == 3 + HEARSAY_MOST


def test_affinity_follows_recent_success():
    story = Story()
    for _ in range(3):
        story.work(ash=False)
    assert story.books.affinities["read", "ash"] == pytest.approx(0.256)
    for number in range(101):
        story.work(ash=number % 10 == 0)
    assert story.books.affinities["read", "ash"] < 0.25


@pytest.mark.parametrize(
    ("alpha", "beta_", "expected"),
    [
        (1, 3, (1 - 0.95 ** (1 / 3), 1 - 0.05 ** (1 / 3))),
        (50, 1, (0.05 ** (1 / 50), 0.95 ** (1 / 50))),
        (5000, 5000, (0.5 - 1.645 * math.sqrt(0.25 / 10_001), 0.5 + 1.645 * math.sqrt(0.25 / 10_001))),
    ],
)
def test_an_interval_holds_nine_tenths(alpha, beta_, expected):
    assert beta.interval(alpha, beta_) == pytest.approx(expected, abs=0.001)
