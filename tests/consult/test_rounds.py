"""The summa goes back to the nodes until it stops moving."""

import msgspec
import pytest

from ayenay import Answer
from ayenay.client.answerer import CannotAnswer

SAFE = Answer(position="The migration is safe to run today.")
UNSAFE = Answer(position="The migration is not safe to run today.")


def flags(summa):
    return {flag.kind: flag for flag in summa.meta.flags}


async def test_stability_at_round_two_of_three_converges_early(panel):
    panel.serve(ash=SAFE, birch=SAFE, cedar=SAFE)
    summa = await panel.summa(max_rounds=3)

    assert (summa.meta.rounds, summa.meta.stopped) == (2, "agreement_stable")
    assert "Converged early" in flags(summa)["converged_early"].message
    assert "echo" not in flags(summa)


async def test_dissent_that_does_not_move_ends_it_and_stays(panel):
    panel.serve(ash=SAFE, birch=SAFE, cedar=UNSAFE)
    summa = await panel.summa(max_rounds=5)

    assert (summa.meta.rounds, summa.meta.stopped, len(summa.dissensus)) == (2, "dissent_stable", 1)


async def test_a_later_round_hides_the_names_and_the_first_positions_are_kept(panel):
    panel.serve(ash=SAFE, birch=SAFE, cedar=[UNSAFE, SAFE])
    summa = await panel.summa(max_rounds=2, mode="decisional")

    again = next(question for name, question in panel.asked if (name, question.round) == ("cedar", 2))
    shown = msgspec.json.encode(again.summa).decode()
    assert (again.own, UNSAFE.position in shown) == (UNSAFE, True)
    assert not any(name in shown for name in panel.nodes)
    assert (summa.meta.stopped, summa.dissensus) == ("max_rounds", ())
    assert {each.node: each.claim for each in summa.meta.first_positions}["cedar"] == UNSAFE.position


async def test_a_wider_node_joins_in_round_two_and_is_flagged_if_it_only_echoes(panel):
    panel.serve(ash=SAFE, birch=SAFE, cedar=lambda question: question.summa.agreement[0].claim)
    summa = await panel.summa(["ash", "birch"], widen="cedar", max_rounds=2)

    assert [question.round for name, question in panel.asked if name == "cedar"] == [2]
    assert (summa.answered, flags(summa)["echo"].nodes) == (("ash", "birch", "cedar"), ("cedar",))


async def test_the_dissent_of_a_node_that_falls_silent_does_not_vanish(panel):
    panel.serve(ash=SAFE, birch=SAFE, cedar=[UNSAFE, None])
    summa = await panel.summa(max_rounds=2)

    assert UNSAFE.position in [each.claim for each in summa.dissensus[0].positions]
    assert flags(summa)["fell_silent"].nodes == ("cedar",)


async def test_the_budget_bounds_each_answer_and_ends_the_rounds(panel):
    panel.serve(ash=(SAFE, 2900), birch=(UNSAFE, 2900))
    done = await panel.end((await panel.open(["ash", "birch"], max_rounds=3, tokens=6000)).id)

    assert all(200 <= question.max_tokens <= 1000 for _, question in panel.asked)
    assert (done.tokens, done.summa.meta.rounds, done.summa.meta.stopped) == (5800, 1, "budget")


async def test_tokens_that_gave_no_answer_count_toward_the_budget(panel):
    def wastes(question):
        raise CannotAnswer("truncated reply", 700)

    panel.serve(ash=wastes, birch=(None, 50), cedar=("word " * 20_000, 4))
    done = await panel.end((await panel.open()).id)

    assert [each.node for each in sorted(done.absent, key=lambda each: each.node)] == ["ash", "birch", "cedar"]
    assert done.tokens == 754


KAFKA, REDIS = (Answer(position=f"Use {name} for the queue.") for name in ("Kafka", "Redis"))


@pytest.mark.parametrize(
    ("ash", "birch"),
    [([SAFE, UNSAFE], [SAFE, UNSAFE]), ([KAFKA, REDIS], [REDIS, KAFKA])],
    ids=["all turn around", "the sides swap"],
)
async def test_nodes_that_change_their_minds_in_one_word_have_not_stopped_moving(panel, ash, birch):
    panel.serve(ash=ash, birch=birch)
    summa = await panel.summa(["ash", "birch"], max_rounds=2)

    assert summa.meta.stopped == "max_rounds"


async def test_the_numbers_of_the_sides_do_not_tell_who_is_who(panel):
    panel.serve(**{name: f"The answer is ({letter})." for name, letter in zip(panel.nodes, "ABC", strict=True)})
    await panel.summa(max_rounds=2)

    [dispute] = panel.asked[-1][1].summa.dissensus
    assert [(each.node, each.side) for each in dispute.positions] == [("node A", 0), ("node B", 1), ("node C", 2)]


async def test_a_node_with_a_huge_position_does_not_swell_the_summa(panel):
    panel.serve(ash=SAFE, birch=SAFE, cedar=Answer(position="word " * 13_000))
    summa = await panel.summa()

    assert len(msgspec.json.encode(summa)) < 8000
