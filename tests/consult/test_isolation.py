"""No node reads another's question or answer, or answers for it, and a round that leaked is run again."""

import asyncio
import io

from ayenay import Answer, Code
from ayenay.wire import subjects
from ayenay.wire.consult import GiveAnswer
from ayenay.wire.entries import ConsultationOpened, NodesAsked
from tests.support.deployment import eventually, refused
from tests.support.ledgers import recount

SEALED = (
    "Purple herons roost on the primary every night, and that is why the replica has been falling behind since the"
    " first week of March."
)


def flags(summa):
    return {flag.kind: flag.nodes for flag in summa.meta.flags}


async def test_the_broker_keeps_a_node_from_the_questions_and_answers_of_another(panel):
    ash, birch = panel.nodes["ash"], panel.nodes["birch"]
    heard, own = [], []
    for subject in subjects.to("ash", ">"), subjects.to("*", ">"), subjects.request("*", ">"), "_INBOX.>", ">":
        await birch.link.nats.listen(subject, lambda *message: heard.append(message))
    await birch.link.nats.listen(subjects.to("birch", "question"), lambda *message: own.append(message))
    await birch.link.nats.flush()
    id = (await panel.open()).id
    [question] = await ash.questions()

    await birch.link.nats.publish(question.reply_to, b'{"answer": {"text": "Forged."}}', "_INBOX.birch.x")
    await birch.link.nats.flush()
    await ash.answer(question, SEALED)
    await eventually(lambda: asyncio.sleep(0, own))
    await birch.link.nats.flush()

    assert heard == []
    assert "permissions violation" in str(birch.link.nats.last_error).lower()
    with refused(Code.FORBIDDEN, "not asked"):
        await panel.bot.link.call(GiveAnswer(Answer("Me too.")), verb=f"consult.answer.{id}.1")
    with refused(Code.FORBIDDEN, "not asked"):
        await panel.bot.question(id)
    await panel.bot.stop_consultation(id)
    await panel.end(id)
    assert [(each.node, each.answer.text) for each in await birch.answers(id)] == [("ash", SEALED)]


async def test_until_the_end_no_query_feed_or_export_shows_an_answer(panel):
    admin, id = panel.deployment.admin, (await panel.open(max_rounds=2)).id
    for node in panel.nodes.values():
        await node.answer(id, SEALED if node.name == "ash" else f"{node.name} sees no problem.")
    await eventually(panel.nodes["ash"].questions, 150)

    async def export():
        await admin.export(file := io.BytesIO())
        return file.getvalue().decode()

    for reader in admin, panel.bot, panel.nodes["birch"]:
        with refused(Code.WRONG_STATE, "sealed"):
            await reader.answers(id)
        assert "herons" not in repr([await reader.consultation(id), await reader.consultations()])
    assert "herons" not in await export()
    assert [event.kind async for event in admin.events(0, follow=False)].count("sealed") == 4
    with refused(Code.WRONG_STATE):
        await admin.erase(id, "consultation")
    await recount(panel.deployment)

    await panel.bot.stop_consultation(id)
    await panel.end(id)
    assert "herons" in await export()
    await admin.erase(id, "consultation")
    assert "herons" not in await export()
    erased = await panel.bot.consultation(id)
    assert (erased.question, erased.summa, await panel.bot.answers(id)) == (None, None, [])
    await recount(panel.deployment)


async def test_relaxed_isolation_shows_earlier_answers_and_is_on_the_record(panel):
    id = (await panel.open(["ash", "birch"], isolation="relaxed")).id
    await panel.nodes["ash"].answer(id, SEALED)
    [question] = await panel.nodes["birch"].questions()
    await panel.nodes["birch"].answer(question, f"As ash says: {SEALED}")
    summa = (await panel.end(id)).summa

    assert [(said.node, said.answer.text) for said in question.earlier] == [("ash", SEALED)]
    assert (summa.meta.isolation, "contaminated" in flags(summa)) == ("relaxed", False)
    assert [opened.isolation for opened in await panel.deployment.events(ConsultationOpened)] == ["relaxed"]


async def test_a_node_that_saw_a_draft_has_the_round_run_again_strictly(panel):
    panel.serve(
        ash="The disk is full.", birch=[Answer("The disk is full, yes.", saw_draft=True), "The disk is not full."]
    )
    done = await panel.end((await panel.open(["ash", "birch"], isolation="relaxed")).id)

    asked = await panel.deployment.events(NodesAsked)
    assert [(each.round, each.isolation) for each in asked] == [(1, "relaxed"), (1, "strict")]
    assert (flags(done.summa)["contaminated"], done.summa.meta.rounds) == (("birch",), 1)
    assert {each.claim for each in done.summa.dissensus[0].positions} == {"The disk is full.", "The disk is not full."}
    assert [(each.node, each.turn) for each in await panel.bot.answers(done.id) if each.set_aside] == [("birch", 1)]
    assert all(not question.earlier and not question.own for _, question in panel.asked if question.turn == 2)


async def test_an_answer_that_carries_sealed_text_is_caught_each_time(panel):
    id = (await panel.open(["ash", "birch"])).id
    for _ in range(2):
        await eventually(panel.nodes["ash"].questions)
        await panel.nodes["ash"].answer(id, SEALED)
        await panel.nodes["birch"].answer(id, f"My own view: {SEALED.upper()} Fix it.")
    found = flags((await panel.end(id)).summa)

    assert (found["contaminated"], found["not_independent"]) == (("birch",), ("birch",))


async def test_quoting_the_context_is_no_contamination(panel):
    panel.serve(ash=f"The report says: {SEALED}", birch=f"{SEALED} I doubt it.")
    assert "contaminated" not in flags(await panel.summa(["ash", "birch"], context=SEALED))
