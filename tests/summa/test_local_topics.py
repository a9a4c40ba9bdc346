"""What the local synthesizer finds, with the real models."""

import random
import string

import pytest

from ayenay.wire.summa import Answer, Mode, Panel, Said
from ayenay_services.consult.summa.local.finding import find_topics
from ayenay_services.consult.summa.local.models import Models
from ayenay_services.consult.summa.local.prepare import cached_folder
from ayenay_services.consult.summa.local.statements import MOST_CLAIMS_A_NODE
from ayenay_services.consult.summa.rules import summarise

pytestmark = pytest.mark.slow

QUESTION = "What should we know before we migrate the orders database?"
NODES = ("ash", "birch", "cedar", *(f"node-{number}" for number in range(61)))


@pytest.fixture(scope="module")
def models():
    return Models(cached_folder())


@pytest.fixture
def topics_of(models):
    def find(*answers, question=QUESTION):
        return find_topics(panel_of(answers, question), models)

    return find


@pytest.fixture
def summa_of(models):
    def sum_up(*answers, question=QUESTION):
        panel = panel_of(answers, question)
        return summarise(panel, find_topics(panel, models), "local")

    return sum_up


def panel_of(answers, question):
    answers = (Answer(each) if isinstance(each, str) else each for each in answers)
    return Panel(question, tuple(map(Said, NODES, answers)), mode=Mode.FACTUAL)


def claiming(*claims):
    """With a position that all share, so that the claims are compared as mere claims."""
    return Answer(position="Go ahead.", claims=claims)


def nodes_by_side(topic):
    return sorted([quote.node for quote in side] for side in topic.sides)


def conflicts(topics):
    return [topic for topic in topics if len(topic.sides) > 1]


def test_three_answers_give_agreement_dissensus_and_emergence(summa_of):
    summa = summa_of(
        "Sure! Here are my thoughts:\n\n1. Take a full backup before the migration.\n2. The migration locks the table.",
        "- You should make a complete backup before migrating.\n- The migration does not lock the table.",
        "* Back up everything before you start the migration.\n"
        "* The nightly billing export still reads the old orders schema and would break silently.\n\nHope this helps!",
    )
    [agreement], [dissensus], [emergence] = summa.agreement, summa.dissensus, summa.emergence
    assert agreement.confidence == "unanimous"
    assert agreement.claim in [quote.claim for quote in agreement.quotes]
    assert "back" in agreement.claim.lower()
    assert [each.claim for each in dissensus.positions] == [
        "The migration locks the table.",
        "The migration does not lock the table.",
    ]
    assert (dissensus.silent, dissensus.possible) == (("cedar",), False)
    assert (emergence.node, "billing export" in emergence.claim) == ("cedar", True)


@pytest.mark.parametrize(
    "text",
    [
        "The cache is safe. The cache is not safe. Retry 3 times. Retry 5 times.",
        "```sql\nDROP TABLE orders;\n```",
        "Sure!",
        "迁移是安全的。先备份。",
    ],
)
def test_identical_answers_give_only_unanimity(summa_of, text):
    summa = summa_of(text, text, text)
    assert {each.confidence for each in summa.agreement} == {"unanimous"}
    assert summa.dissensus == summa.partial == summa.emergence == ()
    assert "low_diversity" in [flag.kind for flag in summa.meta.flags]


@pytest.mark.parametrize(
    ("one", "other", "title"),
    [
        ("The rollback is tested.", "The rollback isn't tested.", "The rollback [is / isn't] tested"),
        ("The rollback is safe.", "The rollback is unsafe.", "The rollback is [safe / unsafe]"),
        ("The copy takes 20 minutes.", "The copy takes 90 minutes.", "The copy takes [20 / 90] minutes"),
        ("Use Redis for the queue.", "Use Postgres for the queue.", "Use [Redis / Postgres] for the queue"),
        ("Use plan A for this.", "Use plan B for this.", "Use plan [A / B] for this"),
        ("Die Migration ist sicher.", "Die Migration ist nicht sicher.", "Die Migration ist [nicht] sicher"),
        ("Le déploiement est sûr.", "Le déploiement n'est pas sûr.", "Le déploiement [est / n'est pas] sûr"),
        ("迁移是安全的。", "迁移不是安全的。", "Whether this holds: 迁移是安全的。"),
        ("The table is 5 GB.", "The table is 5 TB.", "The table is 5 [GB / TB]"),
        ("The pool holds 10² sockets.", "The pool holds 102 sockets.", "The pool holds [10² / 102] sockets"),
    ],
)
def test_a_plain_conflict_is_certain_and_its_title_shows_the_difference(topics_of, one, other, title):
    [topic] = conflicts(topics_of(claiming(one), claiming(one), claiming(other)))
    assert (nodes_by_side(topic), topic.possible, topic.title) == ([["ash", "birch"], ["cedar"]], False, title)


@pytest.mark.parametrize(
    ("one", "other", "kind"),
    [
        ("The new index speeds up the queries.", "The new index slows the queries down.", "fact"),
        ("The outage began on Monday.", "The outage began on Tuesday.", "fact"),
        ("The cache is the cause of the latency.", "It is a myth that the cache is the cause.", "fact"),
        ("The trial migration was a success.", "The trial migration was a failure.", "interpretation"),
        ("The migration affects all customers.", "The migration affects only a few customers.", "scope"),
        ("The plan assumes that traffic will fall.", "The plan assumes that traffic will grow.", "assumption"),
    ],
)
def test_a_conflict_that_only_the_model_sees_is_possible_and_has_its_kind(topics_of, one, other, kind):
    [topic] = conflicts(topics_of(claiming(one), claiming(other)))
    assert (topic.possible, topic.kind) == (True, kind)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Postgres needs more memory.", "Postgres needs more disk space on the standby, which is nearly full."),
        ("We also run Redis in production.", "We also run Kafka in production."),
        ("The rollback works.", "The rollback works only if nobody has written since."),
        ("Step 1 needs a review.", "Step 2 needs a review."),
        ("Wir sollten die Datenbank heute migrieren.", "Wir sollten die Datenbank niemals migrieren."),
        ("La migración es segura.", "La migración es peligrosa."),
        ("迁移是安全的。", "迁移是不安全的。"),
        ("Миграция безопасна.", "Миграция опасна."),
    ],
)
def test_claims_that_only_look_alike_are_not_merged(topics_of, one, other):
    topics = topics_of(claiming(one), claiming(other))
    assert not any({one, other} <= {quote.claim for quote in side} for topic in topics for side in topic.sides)


def test_a_vague_claim_does_not_chain_two_that_deny_each_other(summa_of):
    early, vague, late = (f"The migration should run {when}." for when in ("by day", "on Sunday", "by night"))
    summa = summa_of(claiming(early), claiming(vague), claiming(late))
    assert [each.claim for each in summa.agreement] == ["Go ahead."]
    [dissensus] = summa.dissensus
    sides = {each.claim: each.side for each in dissensus.positions}
    assert sides[early] != sides[late]


def test_one_denial_among_64_nodes_is_kept(topics_of):
    openings = ("Clearly", "In my view", "Frankly", "Overall", "To me", "As I see it", "Plainly")
    claims = [f"{openings[number % 7]}, the migration can be rolled back." for number in range(63)]
    [topic] = conflicts(topics_of(*map(claiming, [*claims, "Rolling the migration back is impossible."])))
    assert [len(side) for side in topic.sides] == [63, 1]


@pytest.mark.parametrize(
    "answers",
    [
        ["Locks are brief. The answer is (B).", "It follows that the answer is B.", "Locks last. The answer is (D)."],
        ["Yes. The tests pass.", "Yes, the rollback works.", "No, nobody is on call."],
        ["Ja, heute migrieren.", "Ja.", "Nein, wir warten bis Montag."],
        ["We add both.\n\nTherefore, the total is 39.", "39", "The total is 40."],
    ],
)
def test_positions_are_compared_however_unlike_their_words(topics_of, answers):
    [topic] = conflicts(topics_of(*answers))
    assert (nodes_by_side(topic), topic.possible, topic.title) == ([["ash", "birch"], ["cedar"]], False, QUESTION)


def test_positions_that_lean_apart_on_the_question_are_a_possible_conflict(topics_of):
    positions = ("We should migrate on Friday.", "Wait until Monday, when the team is in.")
    [topic] = topics_of(*(Answer(position=each) for each in positions), question="Should we migrate on Friday?")
    assert (len(topic.sides), topic.possible) == (2, True)


@pytest.mark.parametrize(
    ("claims", "canonical"),
    [
        (
            [
                "The backups are stale and the replica lags by an hour.",
                "Backups are stale.",
                "The backups are out of date and the replica is lagging.",
            ],
            "Backups are stale.",
        ),
        (["There is no risk, and no data will be lost.", "No data will be lost."], "No data will be lost."),
        (["The backups are stale, so we wait.", "The backups are stale because cron died."], "The backups are stale."),
        (["The cost of a join grows as n³ does."] * 2, "The cost of a join grows as n³ does."),
    ],
)
def test_a_canonical_claim_says_no_more_than_each_node_did(summa_of, claims, canonical):
    assert [each.claim for each in summa_of(*map(claiming, claims)).agreement] == ["Go ahead.", canonical]


def test_noes_for_different_reasons_are_one_no_without_a_reason(summa_of):
    noes = ("No, because the tests fail.", "No, because nobody is on call.", "No, it is Friday.")
    [agreement] = summa_of(*noes, question="Should we deploy today?").agreement
    assert (agreement.claim, agreement.confidence) == ("No.", "unanimous")


def test_a_yes_on_a_condition_is_not_counted_as_a_plain_yes(summa_of):
    [agreement] = summa_of("Yes.", "Yes.", "Yes, but only if the restore works.", question="Should we ship?").agreement
    assert agreement.provenance == ("ash", "birch")


def test_each_answer_to_an_open_question_has_a_side_of_its_own(topics_of):
    causes = ("The cache was cold after the restart.", "A missing index on orders.", "The cache was cold.")
    [topic] = topics_of(*causes, "A noisy neighbour on the host.", question="Why did latency double?")
    assert nodes_by_side(topic) == [["ash", "cedar"], ["birch"], ["node-0"]]


def test_a_node_that_denies_a_claim_is_not_also_counted_for_it_by_a_loose_paraphrase(topics_of):
    safe, unsafe, loose = "The cache is safe.", "The cache is not safe.", "The cache is mostly safe for reads."
    [topic] = conflicts(topics_of(claiming(safe), claiming(safe), claiming(loose, unsafe)))
    assert nodes_by_side(topic) == [["ash", "birch"], ["cedar"]]


def test_a_node_that_changes_its_mind_stands_with_its_last_answer(topics_of):
    first, last = "The answer is (G).", "The answer is (F)."
    [topic] = conflicts(topics_of(first, first, f"{first}\n\nWait, the lock matters.\n\n{last}"))
    assert nodes_by_side(topic) == [["ash", "birch"], ["cedar"]]


def test_the_careful_model_confirms_a_conflict_once_however_many_nodes_share_it(topics_of, models, monkeypatch):
    careful, infer = [], models.infer

    def counted(pairs, model):
        careful.extend(pairs if model == "careful" else ())
        return infer(pairs, model)

    monkeypatch.setattr(models, "infer", counted)
    faster = [f"{opening}he new index speeds up the queries." for opening in ("T", "I think t", "Clearly t")]
    slower = [f"{opening}he new index slows the queries down." for opening in ("T", "I think t")]
    [topic] = conflicts(topics_of(*map(claiming, faster + slower)))
    assert (sorted(map(len, topic.sides)), len(careful)) == ([2, 3], 2)


def test_a_novel_claim_scores_above_variation_and_chatter(topics_of):
    novel = "Foreign keys from the invoices table will block the migration of old orders."
    missed = "Nobody has asked the auditors."
    minor = ("That is what you should know before you migrate the orders database.", "My cat enjoys sunny windowsills.")
    topics = topics_of(
        claiming("Take a backup first."), Answer(position="Go ahead.", claims=(novel, *minor), missing=(missed,))
    )
    score = {topic.title: topic.relevance for topic in topics}
    assert min(score[novel], score[missed]) > 0.7
    assert max(score[each] for each in minor) < 0.3


@pytest.mark.parametrize(
    "babble",
    [
        "".join(random.Random(0).choices(string.printable, k=65536)),
        "All is well. " * 5000,
        "a" * 65536,
        ". " * 32768,
        "".join(f"{number}\n" for number in range(12000)),
    ],
    ids=["noise", "repeats", "one word", "stops", "numbers"],
)
def test_a_babbling_node_is_bounded_and_leaves_the_agreement_of_others(topics_of, babble):
    topics = topics_of(claiming("Take a backup first."), claiming("Make a backup first."), babble)
    quotes = [quote.claim for topic in topics for side in topic.sides for quote in side if quote.node == "cedar"]
    assert 0 < len(quotes) <= MOST_CLAIMS_A_NODE
    assert all(len(quote) <= 600 and quote in babble for quote in quotes)
    assert [["ash", "birch"]] in [nodes_by_side(topic) for topic in topics if "backup" in topic.title]


def test_empty_answers_have_no_topics(topics_of):
    assert topics_of("", " \n") == []
