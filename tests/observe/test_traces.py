"""A consultation and a message are each one trace, as an OTLP receiver gets it from separate processes."""

import asyncio
import json
import sys

from tests.platform.test_tracing import receiver, spans  # noqa: F401
from tests.support.deployment import clean_environment, eventually
from tests.support.models import says, scripted_server
from tests.support.monitored import Monitored
from tests.support.receivers import Receivers

NODES = """
import asyncio, ayenay
from ayenay_services.platform.telemetry import start_tracing

def answer(question):
    return "Yes, for a private reason."

# With one answer, the summa takes no model.
def fail(question):
    raise ayenay.CannotJudge("no model")

async def node(name, handler):
    async with ayenay.connect(member=name) as me:
        await me.serve(answer=handler)

async def main():
    start_tracing("nodes")
    await asyncio.gather(node("ash", answer), node("birch", fail))

asyncio.run(main())
"""


def otel(receiver):  # noqa: F811
    return {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{receiver.server_port}", "OTEL_BSP_SCHEDULE_DELAY": 50}


async def one_trace(receiver, root, *names):  # noqa: F811
    """The attributes of its spans by name, once these have come and none lacks its parent."""

    async def connected():
        got = spans(receiver)
        ids = {span.span_id for span in got}
        roots = [span.name for span in got if span.parent_span_id not in ids]
        return roots == [root] and set(names) <= {span.name for span in got} and got

    got = await eventually(connected)
    assert len({span.trace_id for span in got}) == 1
    assert b"private" not in b"".join(receiver.bodies + receiver.metrics)
    return {span.name: {each.key: each.value.string_value for each in span.attributes} for span in got}


async def test_a_message_is_one_trace_through_the_gate_to_its_delivery(receiver, bare, tmp_path, monkeypatch):  # noqa: F811
    hooks, model = await Receivers().start(monkeypatch), bare.exits.enter_context(scripted_server())
    bare.exits.callback(hooks.stop)
    model.script("critic", says(json.dumps({"issue": "", "rule": "", "quote": "", "pass": True})))
    (config := tmp_path / "ayenay.toml").write_text(
        f'[channels.team]\nurls = ["{hooks.urls["json"]}"]\n[tone]\nendpoint = "{model.url}"\nmodel = "critic"\n'
    )
    await asyncio.gather(
        *(
            Monitored(bare).start(*names, "--config", config, **otel(receiver))
            for names in (("roster", "ledger", "tone"), ("notifier",))
        )
    )

    sent = await bare.cli("send", "team", "The private work is done.", env=otel(receiver))

    assert sent.code == 0, sent.out + sent.err
    found = await one_trace(
        receiver, "send", "tone.send", "journal batch", "review", "chat critic", "filter", "deliver"
    )
    assert set(hooks.texts("json")) == {"The private work is done."}
    assert found["tone.send"]["messaging.destination.template"] == "ayenay.v1.req.{member}.tone.send"
    assert found["tone.send"]["messaging.system.name"] == "nats"
    assert found["journal batch"]["db.system.name"] == "postgresql"
    assert found["chat critic"]["gen_ai.operation.name"] == "chat"
    assert b"s3cret" not in b"".join(receiver.bodies)


async def test_a_consultation_is_one_trace_from_question_to_summa(receiver, bare, tmp_path):  # noqa: F811
    (config := tmp_path / "ayenay.toml").write_text(f'[consult]\nfolder = "{tmp_path / "no-models"}"\n')
    await Monitored(bare).start("roster", "health", "consult", "--config", config, **otel(receiver))
    for name in "ash", "birch":
        await bare.member(name, family=name)
    environment = clean_environment(AYENAY_HOME=bare.home.path, **otel(receiver))
    nodes = await asyncio.create_subprocess_exec(sys.executable, "-c", NODES, env=environment)
    bare.exits.push_async_callback(nodes.wait)
    bare.exits.callback(nodes.terminate)

    asked = await bare.cli("consult", "Is the private plan sound?", "--node=ash", "--node=birch", env=otel(receiver))

    assert asked.code == 0, asked.out + asked.err
    await one_trace(receiver, "consult", "consult.ask", "answer", "consult.answer", "journal batch", "summa")
