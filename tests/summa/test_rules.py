import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ayenay.wire.summa import Absence, Answer, Emergence, Mode, Panel, Position, Quote, Said
from ayenay_services.consult.summa.rules import MOST_EMERGENT, summarise
from ayenay_services.consult.summa.topics import Topic

NAMES = ("ash", "birch", "cedar", "elm", "fir")


def panel(answering, absent=0, mode=Mode.INTERPRETIVE):
    answers = tuple(Said(node, Answer(f"The words of {node}.")) for node in NAMES[:answering])
    return Panel("Ship?", answers, tuple(Absence(node, "time-out") for node in NAMES[answering:][:absent]), mode)


def shared(claim, *nodes, **more):
    return Topic(claim, (tuple(Quote(node, claim) for node in nodes),), **more)


def disputed(title, ayes, nays, **more):
    sides = tuple(Quote(node, f"{title}: yes") for node in ayes), tuple(Quote(node, f"{title}: no") for node in nays)
    return Topic(title, sides, **more)


def summa_of(panel, *topics):
    return summarise(panel, topics, "local")


def flags(summa):
    return {flag.kind: flag for flag in summa.meta.flags}


def test_three_answers_give_agreement_dissensus_and_emergence():
    summa = summa_of(
        panel(3),
        shared("Tests pass", "ash", "birch", "cedar"),
        disputed("Safe", ["ash"], ["birch"]),
        shared("Backups are stale", "cedar", relevance=0.8),
    )
    assert [(each.claim, each.confidence, each.provenance) for each in summa.agreement] == [
        ("Tests pass", "unanimous", ("ash", "birch", "cedar"))
    ]
    assert [(each.axis, each.silent) for each in summa.dissensus] == [("Safe", ("cedar",))]
    assert summa.emergence == (Emergence("cedar", "Backups are stale", 0.8),)
    assert (summa.meta.rounds, summa.meta.isolation, summa.meta.recommendation) == (1, "strict", None)


def test_an_agreement_has_a_canonical_claim_and_each_nodes_own_words():
    quotes = Quote("ash", "CI is green"), Quote("birch", "Every test passed")
    [agreement] = summa_of(panel(3), Topic("The tests pass", (quotes,))).agreement
    assert (agreement.claim, agreement.quotes, agreement.silent) == ("The tests pass", quotes, ("cedar",))


@pytest.mark.parametrize(
    ("answering", "absent", "saying", "found"),
    [
        (2, 0, 2, "unanimous"),
        (2, 0, 1, None),
        (3, 0, 2, "majority"),
        (5, 0, 4, "majority"),
        (5, 0, 3, "partial"),
        (4, 1, 4, "majority"),
        (4, 1, 3, "partial"),
        (2, 1, 2, "majority"),
        (2, 3, 2, "partial"),
        (1, 1, 1, None),
    ],
)
def test_support_is_counted_among_all_who_were_asked(answering, absent, saying, found):
    summa = summa_of(panel(answering, absent), shared("Tests pass", *NAMES[:saying]))
    assert [each.confidence for each in summa.agreement] + ["partial"] * len(summa.partial) == [found] * bool(found)


def test_a_node_that_repeats_or_contradicts_itself_counts_once():
    repeats = Topic("Safe", ((Quote("ash", "It is safe"), Quote("ash", "There is no risk")),))
    summa = summa_of(panel(2), repeats, disputed("Fast", ["ash"], ["ash"]))
    assert (summa.agreement, summa.partial, summa.dissensus) == ((), (), ())


@pytest.mark.parametrize("kind", ["fact", "interpretation", "scope", "assumption"])
def test_one_denial_among_five_is_dissensus_with_its_axis_and_every_position_verbatim(kind):
    summa = summa_of(panel(5), disputed("Safe", NAMES[:4], ["fir"], kind=kind))
    [dissent] = summa.dissensus
    assert (summa.agreement, dissent.kind) == ((), kind)
    assert dissent.positions == (
        *(Position(node, "Safe: yes", 0) for node in NAMES[:4]),
        Position("fir", "Safe: no", 1),
    )


def test_a_claim_that_is_denied_in_another_topic_is_no_agreement():
    summa = summa_of(panel(4), shared("Safe: yes", "ash", "birch", "cedar"), disputed("Safe", ["ash"], ["elm"]))
    assert summa.agreement == ()
    assert [(each.node, each.side) for each in summa.dissensus[0].positions] == [
        ("ash", 0),
        ("birch", 0),
        ("cedar", 0),
        ("elm", 1),
    ]


def test_emergence_is_relevant_best_first_and_bounded():
    assert summa_of(panel(2), shared("I hope this helps", "ash", relevance=0.1)).emergence == ()
    summa = summa_of(panel(2), *(shared(f"Idea {n}", "ash", relevance=n / 100) for n in range(60, 80)))
    assert [each.claim for each in summa.emergence] == [f"Idea {79 - n}" for n in range(MOST_EMERGENT)]


@pytest.mark.parametrize(
    ("agreements", "disputes", "quality"),
    [(1, 0, "high"), (10, 1, "high"), (10, 4, "medium"), (10, 10, "low"), (0, 1, "low"), (0, 0, "low")],
)
def test_convergence_follows_the_density_of_dissent(agreements, disputes, quality):
    topics = [shared(f"Claim {n}", "ash", "birch") for n in range(agreements)]
    topics += [disputed(f"Matter {n}", ["ash"], ["birch"]) for n in range(disputes)]
    assert summa_of(panel(2), *topics).meta.convergence_quality == quality


def test_a_split_on_the_answer_itself_comes_first_and_is_never_high_convergence():
    split = Panel("Ship?", (Said("ash", Answer(position="Ship: yes")), Said("birch", Answer(position="Ship: no"))))
    reasons = [shared(f"Claim {n}", "ash", "birch") for n in range(30)]
    summa = summa_of(split, *reasons, disputed("Fast", ["ash"], ["birch"]), disputed("Ship", ["ash"], ["birch"]))
    assert ([each.axis for each in summa.dissensus], summa.meta.convergence_quality) == (["Ship", "Fast"], "medium")


def test_a_position_that_nobody_shares_or_denies_is_kept():
    answers = Said("ash", Answer(position="Use Postgres")), Said("birch", Answer(position="Wait a year"))
    summa = summa_of(Panel("Which store?", answers, mode=Mode.DECISIONAL))
    assert summa.positions == (Quote("ash", "Use Postgres"), Quote("birch", "Wait a year"))
    assert "Read each position" in summa.meta.recommendation


def test_a_recommendation_names_the_dispute_and_takes_no_side():
    deciding = panel(5, mode=Mode.DECISIONAL)
    one_way = summa_of(deciding, disputed("Safe", NAMES[:4], ["fir"])).meta.recommendation
    assert one_way == 'Before you decide, settle what the nodes dispute: "Safe". This authorises nothing.'
    assert summa_of(deciding, disputed("Safe", ["fir"], NAMES[:4])).meta.recommendation == one_way
    assert "split on the question itself" in summa_of(deciding, disputed("Ship?", ["ash"], ["fir"])).meta.recommendation


def test_identical_answers_are_unanimous_and_flagged_for_low_diversity():
    same = Panel("Ship?", tuple(Said(node, Answer("Tests pass."), "gpt") for node in NAMES[:2]))
    summa = summa_of(same, shared("Tests pass.", "ash", "birch"))
    assert (summa.agreement[0].confidence, summa.dissensus, summa.emergence) == ("unanimous", (), ())
    assert list(flags(summa)) == ["low_diversity", "one_family", "no_dissent"]
    assert "expanded node set" in flags(summa)["low_diversity"].message


def test_near_identical_answers_are_named_unless_they_are_opposed():
    text = " ".join(f"word{n}" for n in range(40))
    answers = Said("ash", Answer(text)), Said("birch", Answer(f"Not {text.upper()}!")), Said("cedar", Answer("Other"))
    assert flags(summa_of(Panel("Ship?", answers)))["low_diversity"].nodes == ("ash", "birch")
    assert flags(summa_of(Panel("Ship?", answers), disputed("Safe", ["ash"], ["birch"]))) == {}


def test_a_node_of_unknown_family_is_not_taken_for_the_same_family():
    summa = summa_of(Panel("Ship?", (Said("ash", Answer("One"), "gpt"), Said("birch", Answer("Two")))))
    assert (summa.families, flags(summa)) == (1, {})


@pytest.mark.parametrize("answering", [0, 1])
def test_too_few_answers_give_an_empty_summa_that_says_so(answering):
    summa = summa_of(panel(answering, 2, Mode.DECISIONAL), shared("Alone", *NAMES[:answering], relevance=1))
    assert (summa.emergence, summa.meta.convergence_quality) == ((), "low")
    assert list(flags(summa)) == ["too_few", "absent"]
    assert summa.meta.recommendation.startswith("Too few")


quotes = st.builds(Quote, st.sampled_from(NAMES[:4]), st.sampled_from("abcd"))
topics = st.builds(Topic, st.just("t"), st.lists(st.lists(quotes, max_size=5).map(tuple), max_size=2).map(tuple))


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(topics, max_size=5), st.integers(0, 1))
def test_no_denied_words_are_lost_or_shown_as_undisputed(found, absent):
    summa = summa_of(panel(4, absent), *found)
    disputes = [t for t in found if len(t.sides) == 2 and all(t.sides) and len({q.node for q in sum(t.sides, ())}) > 1]
    denied = {quote for topic in disputes for side in topic.sides for quote in side}
    shown = {Quote(each.node, each.claim) for dissent in summa.dissensus for each in dissent.positions}
    assert denied <= shown
    assert shown.isdisjoint(quote for each in (*summa.agreement, *summa.partial) for quote in each.quotes)
    assert not (absent and any(each.confidence == "unanimous" for each in summa.agreement))
