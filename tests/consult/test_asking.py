"""One round: who is asked, what may be asked, and what becomes of nodes that fail."""

import json

import pytest

import ayenay
from ayenay import Answer, Artifact, Code
from ayenay.wire.entries import AlertRaised, ProposalOpened, SummaMade
from ayenay_services.local.catalog import SERVICES
from ayenay_services.platform.settings import Consulting
from tests.support.deployment import eventually, refused
from tests.support.ledgers import recount

SAFE = "The migration is safe to run today."
UNSAFE = "The migration is not safe to run today."
BACKUP = "A full backup must be taken first."
NOVEL = "The billing export reads this database every night, and nobody has told its owners about the migration."
SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "a1B2c3"


async def test_three_answers_give_agreement_dissent_and_emergence(panel):
    panel.serve(
        ash=Answer(position=SAFE, claims=(BACKUP,)),
        birch=f"{SAFE} {BACKUP}",
        cedar=Answer(position=UNSAFE, claims=(BACKUP,), missing=(NOVEL,), artifacts=(Artifact("plan", "1. wait"),)),
    )
    done = await panel.end((await panel.open(context={"notes": "It is 2 TB."}, mode="decisional")).id)
    summa = done.summa

    assert (summa.answered, summa.families, summa.absent) == (("ash", "birch", "cedar"), 3, ())
    assert [(each.claim, each.confidence) for each in summa.agreement] == [(BACKUP, "unanimous")]
    [dispute] = summa.dissensus
    assert {each.node: each.claim for each in dispute.positions} == {"ash": SAFE, "birch": SAFE, "cedar": UNSAFE}
    assert [(each.node, each.claim) for each in summa.emergence] == [("cedar", NOVEL)]
    assert (summa.meta.rounds, summa.meta.stopped, bool(summa.meta.recommendation)) == (1, "max_rounds", True)
    assert {question.context for _, question in panel.asked} == {(Artifact("notes", "It is 2 TB."),)}
    assert len({question.reply_to for _, question in panel.asked}) == 3
    assert {each.node: each.answer.artifacts for each in await panel.bot.answers(done.id)}["cedar"][0].text == "1. wait"
    await recount(panel.deployment)


async def test_identical_answers_are_unanimous_and_flagged_for_low_diversity_but_not_as_copies(panel):
    text = f"{SAFE} The table is small, the replica is healthy and the last three rehearsals all passed."
    panel.serve(ash=text, birch=text)
    summa = await panel.summa(["ash", "birch"])

    assert {each.confidence for each in summa.agreement} == {"unanimous"}
    assert (summa.dissensus, summa.emergence) == ((), ())
    kinds = {flag.kind for flag in summa.meta.flags}
    assert "low_diversity" in kinds
    assert "contaminated" not in kinds


async def test_dead_failing_and_babbling_nodes_are_named_and_do_not_sink_the_run(panel):
    for name in "babbler", "dead", "shy":
        panel.nodes[name] = await panel.deployment.member(name)
    panel.serve(ash=SAFE, birch=SAFE, cedar=lambda _: 1 / 0, babbler="la " * 30_000, shy=None)
    opened = await panel.open(list(panel.nodes))

    async def only_the_dead_one_is_left():
        return (await panel.bot.consultation(opened.id)).waiting_on == ("dead",)

    await eventually(only_the_dead_one_is_left)
    await panel.bot.stop_consultation(opened.id)
    summa = (await panel.end(opened.id)).summa

    assert {each.node: each.why for each in summa.absent} == {
        "cedar": "raised ZeroDivisionError",
        "babbler": "too_large",
        "dead": "bot stopped waiting",
        "shy": "declined",
    }
    assert "unanimous" not in [each.confidence for each in summa.agreement]


async def test_the_deadline_ends_a_round_that_nobody_answers(panel):
    done = await panel.end((await panel.open(deadline=0.2, max_rounds=2)).id)

    assert [each.why for each in done.summa.absent] == ["no answer by the deadline"] * 3
    assert (done.summa.agreement, done.summa.meta.stopped) == ((), "too_few")
    with refused(Code.WRONG_STATE, "closed"):
        await panel.nodes["ash"].answer(done.id, "Too late.")


async def test_a_restart_resumes_and_asks_nobody_twice(panel):
    deployment, id = panel.deployment, (await panel.open()).id
    await panel.nodes["ash"].answer(id, SAFE)
    await deployment.services.aclose()
    for _ in range(2):
        await deployment.start_services(*SERVICES)
    panel.serve(ash=UNSAFE, birch=SAFE, cedar=SAFE)

    assert [each.confidence for each in (await panel.end(id)).summa.agreement] == ["unanimous"]
    assert sorted(name for name, _ in panel.asked) == ["birch", "cedar"]
    assert len(await deployment.events(SummaMade)) == 1


async def test_the_asker_can_stop_waiting(panel):
    id = (await panel.open(max_rounds=3)).id
    for name in "ash", "birch":
        await panel.nodes[name].answer(id, SAFE)
    with refused(Code.FORBIDDEN):
        await panel.nodes["ash"].stop_consultation(id)
    await panel.bot.stop_consultation(id)
    summa = (await panel.end(id)).summa

    assert (summa.meta.stopped, [each.why for each in summa.absent]) == ("request", ["bot stopped waiting"])


async def test_with_no_models_the_answers_are_kept_and_the_cause_is_named(panel, tmp_path):
    await panel.deployment.services.aclose()
    await panel.deployment.start_services(*SERVICES, consult=Consulting(folder=tmp_path / "empty"))
    panel.serve(ash=SAFE, birch=UNSAFE)
    ended = await panel.bot.consult("Is it safe?", ["ash", "birch"])

    assert (ended.stage, ended.summa) == ("failed", None)
    assert "empty" in ended.problem
    assert {each.answer.text for each in await panel.bot.answers(ended.id)} == {SAFE, UNSAFE}


async def test_a_key_finds_the_same_consultation_and_an_answer_can_be_sent_again(panel):
    first = await panel.open(key="k", context="notes")
    assert (await panel.open(key="k", context="notes")).id == first.id
    for other in ({"context": "other notes"}, {"context": "notes", "mode": "factual"}):
        with refused(Code.CONFLICT):
            await panel.open(key="k", **other)

    ash = panel.nodes["ash"]
    [question] = await ash.questions()
    for _ in range(2):
        await ash.answer(question, SAFE)
    with refused(Code.CONFLICT):
        await ash.answer(question, UNSAFE)
    assert await ash.questions() == []


async def test_a_bad_inquiry_is_refused_with_its_cause_and_nobody_is_asked(panel):
    await panel.deployment.admin.update_member("ash", territories=["prod"])
    for terms, code, words in [
        ({"territories": "prod"}, Code.NO_TERRITORY, "birch lacks the territory 'prod'"),
        ({"nodes": ["ash"]}, Code.MALFORMED, "two or more"),
        ({"nodes": ["ash", "ash"]}, Code.MALFORMED, "twice"),
        ({"nodes": ["ash", "brich"]}, Code.UNKNOWN_MEMBER, "birch"),
        ({"nodes": [f"n{n}" for n in range(65)]}, Code.TOO_LARGE, "64"),
        ({"question": " "}, Code.MALFORMED, "empty"),
        ({"context": "x" * (512 * 1024 + 1)}, Code.TOO_LARGE, "512 KiB"),
        ({"max_rounds": 6}, Code.MALFORMED, "from 1 to 5"),
        ({"mode": "vote"}, Code.MALFORMED, "mode"),
        ({"deadline": -1}, Code.MALFORMED, "deadline"),
        ({"tokens": 100}, Code.MALFORMED, "budget is 100"),
        ({"nodes": ["ash", "birch"], "widen": "cedar"}, Code.MALFORMED, "second round"),
    ]:
        with refused(code, words):
            await panel.open(**terms)
    assert await panel.bot.consultations() == []


async def test_a_member_has_only_so_many_open(panel, monkeypatch):
    monkeypatch.setattr(ayenay.core.limits, "OPEN_CONSULTATIONS", 2)
    await panel.open(), await panel.open()
    with refused(Code.TOO_MANY_OPEN, "limit of 2"):
        await panel.open()


async def test_credentials_reach_neither_the_nodes_nor_the_database(panel):
    panel.serve(ash=f"Rotate {SECRET} now.", birch=Answer(claims=(f"{SECRET} leaked.",)))
    await panel.summa(["ash", "birch"], f"Is {SECRET} still in use?", context=f"token: {SECRET}")

    stored = b"".join(body for (body,) in await panel.deployment.sql("SELECT body FROM journal.attachments"))
    assert SECRET not in repr(panel.asked) + stored.decode()
    assert "still in use" in stored.decode()


async def test_a_proposal_cites_a_summa_and_its_voters_can_then_read_it(panel):
    deployment = panel.deployment
    voter, _ = await deployment.council(names=("oak", "pine"))
    id = (await panel.open(["ash", "birch"])).id
    with refused(Code.NOT_FOUND, "finished"):
        await panel.bot.propose("db.migrate", cites=id)
    panel.serve(ash=SAFE, birch=UNSAFE)
    await panel.end(id)
    for attempt in voter.consultation(id), voter.propose("db.migrate", cites=id):
        with refused(Code.FORBIDDEN):
            await attempt

    decision = await panel.bot.propose("db.migrate", cites=id[:8])

    assert (decision.state, decision.cites, (await voter.ballot(decision.id)).cites) == ("pending", (id,), (id,))
    assert (await voter.consultation(id)).summa.dissensus
    [opened], [made] = await deployment.events(ProposalOpened), await deployment.events(SummaMade)
    assert opened.cites == {id: made.summa}


@pytest.mark.timeout(300)
@pytest.mark.every_service
async def test_a_person_answers_from_the_command_line_and_the_summa_goes_out_through_the_gate(panel, tmp_path):
    deployment = panel.deployment
    await deployment.member("dana", kind="human")
    panel.serve(ash="Run `rm -rf /var/lib/old` first.\x1b[2J")
    (notes := tmp_path / "notes.txt").write_bytes(b"\xef\xbb\xbfIt is 2 TB.\r\n")
    ask = ["consult", "What color for the button?", "--node", "ash", "--node", "dana", "--file", notes, "--key", "k"]

    started = await deployment.cli(*ask, "--wait", "0", "--as", "bot", "--json")
    assert (started.code, "may not be worth" in started.err) == (4, True)
    id = started.json["id"][:8]
    assert "| It is 2 TB." in (await deployment.cli("inbox", "--as", "dana")).out
    assert [id in alert.text for alert in await deployment.events(AlertRaised)] == [True]
    answer = "Do not run `rm -rf /var/lib/old` first."
    assert (await deployment.cli("answer", id, "--position", answer, "--as", "dana")).code == 0

    shown = await deployment.cli(*ask, "--as", "bot", "--publish", "team")
    assert (shown.code, "To team: held" in shown.err) == (3, True)
    assert answer in shown.out
    assert "\x1b" not in shown.out
    line = (await deployment.cli("consultation", id, "--answers", "--json")).out
    again = await deployment.cli("summa", "-", "--json", stdin=line.encode())
    assert sorted(json.loads(again.out)["answered"]) == ["ash", "dana"]
