"""The configured model, and the real local synthesizer behind it."""

import asyncio
import json

import pytest

from ayenay.wire.errors import Code
from ayenay.wire.summa import Answer, Panel, Said
from ayenay_services.consult.summa.synthesis import Synthesis
from ayenay_services.platform.models.prompts import prompt_tokens
from ayenay_services.platform.settings import Consulting, Model
from tests.support.deployment import refused
from tests.support.models import fails, says, scripted_server

AYE, NAY = "It is safe to ship.", "It is not safe to ship."
PANEL = Panel("Ship?", (Said("ash", Answer(position=AYE)), Said("birch", Answer(position=NAY))))


def finds(*sides):
    cited = [[{"answer": number, "quote": quote} for number, quote in side.items()] for side in sides]
    return says(json.dumps({"topics": [{"title": "Safety", "kind": "assumption", "sides": cited}]}))


@pytest.fixture
def server():
    with scripted_server() as started:
        yield started


@pytest.fixture
async def synthesis(server):
    made = []

    def make(folder=None, **model):
        made.append(Synthesis(Consulting(Model(endpoint=server.url, model="chair", retries=0, **model), folder)))
        return made[-1]

    yield make
    await asyncio.gather(*(each.close() for each in made))


async def test_a_faithful_model_makes_the_summa_within_the_budget_and_needs_no_local_models(
    server, synthesis, tmp_path
):
    server.script("chair", finds({1: AYE}, {2: NAY}))
    maker = synthesis(tmp_path)
    await maker.warm()
    summa, spent = await maker.summa(PANEL, 2000)
    assert [(each.axis, each.kind) for each in summa.dissensus] == [("Safety", "assumption")]
    assert (summa.meta.synthesizer, summa.meta.flags, spent) == ("chair", (), 120)
    [call] = server.calls["chair"]
    assert prompt_tokens(call.body["messages"]) + call.body["max_tokens"] == 2000


async def test_on_any_failure_the_local_synthesizer_takes_over_and_a_flag_says_why(server, synthesis):
    maker = synthesis()
    for response, budget, why, cost in [
        (finds({1: AYE}, {2: "It is dangerous."}), None, "a quotation is not in its answer", 120),
        (finds({1: AYE, 2: NAY}), None, "it hid a denial", 120),
        (says("They mostly agree."), None, "malformed reply", 120),
        (finds({1: AYE}, {2: NAY}), 0, "token budget", 0),
        (fails(402), None, "out of credit", 0),
    ]:
        server.script("chair", response)
        summa, spent = await maker.summa(PANEL, budget)
        [flag] = summa.meta.flags
        assert (summa.meta.synthesizer, flag.kind, spent) == ("local", "model_failed", cost)
        assert why in flag.message
        assert ([each.claim for each in summa.dissensus[0].positions], summa.agreement) == ([AYE, NAY], ())
    assert len(server.calls["chair"]) == 4


async def test_if_both_fail_the_error_names_both_causes(synthesis, tmp_path, monkeypatch):
    monkeypatch.delenv("CHAIR_KEY", raising=False)
    with refused(Code.BAD_SETTINGS, f"CHAIR_KEY.*{tmp_path.name}"):
        await synthesis(tmp_path, key_env="CHAIR_KEY").summa(PANEL)


async def test_one_answer_needs_no_synthesizer(server, synthesis, tmp_path):
    summa, spent = await synthesis(tmp_path).summa(Panel("Ship?", PANEL.answers[:1]))
    assert ([flag.kind for flag in summa.meta.flags], spent, server.calls) == (["too_few"], 0, {})
