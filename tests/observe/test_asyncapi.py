"""The AsyncAPI document is valid, and true of what goes over the bus."""

import json
import shutil
import subprocess

import jsonschema
import pytest

from ayenay.wire import subjects
from ayenay_services.cli.asyncapi import document, requests
from ayenay_services.local.catalog import SERVICES
from ayenay_services.local.stack import AYENAY
from tests.support.deployment import eventually


def references(node):
    if isinstance(node, dict) and "$ref" in node:
        yield node["$ref"]
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from references(child)


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm on PATH, for AsyncAPI's own schema")
@pytest.mark.slow
def test_the_command_prints_what_asyncapis_schema_accepts(tmp_path):
    install = ["npm", "install", "--no-audit", "--no-fund", "--ignore-scripts", "--prefix", tmp_path]
    subprocess.run([*install, "@asyncapi/specs@6.11.1"], check=True)
    schema = json.loads((tmp_path / "node_modules/@asyncapi/specs/schemas/3.0.0-without-$id.json").read_bytes())
    validator = jsonschema.Draft7Validator(schema)

    printed = json.loads(subprocess.check_output([*AYENAY, "asyncapi"]))

    validator.validate(printed)
    assert not validator.is_valid(printed | {"channels": {}, "components": {}, "operations": {"a": {"action": "b"}}})


def test_it_has_every_verb_and_push_and_no_loose_reference():
    whole = document()

    assert "quorum.propose" in requests().keys() <= whole["operations"].keys()
    addresses = {
        each["address"].format(member="*", id="*", kind="*", service="*")
        for each in whole["channels"].values()
        if each["address"]
    }
    pushes = {each for rights in SERVICES.values() for each in rights.publish if each.startswith(subjects.to("*", ""))}
    assert pushes and pushes <= addresses
    for reference in references(whole):
        node = whole
        for step in reference.split("/")[1:]:
            assert step in node, reference
            node = node[step]


async def test_real_messages_fit_it(bare):
    await bare.start_services("roster", "quorum", "ledger")
    whole, (ash, *_), heard = document(), await bare.council(), {}

    def fits(channel, message, data):
        payload = whole["channels"][channel]["messages"][message]["payload"]
        return jsonschema.Draft7Validator({"allOf": [payload], "components": whole["components"]}).is_valid(data)

    for subject in subjects.to("ash", "ballot"), subjects.event("proposal_opened"):
        await ash.link.nats.listen(subject, lambda subject, _, data, __: heard.update({subject: json.loads(data)}))
    await ash.link.nats.flush()
    request, subject = {"action": "db.migrate", "args": {"to": 2}}, subjects.request(bare.admin.name, "quorum.propose")
    reply = await bare.admin.link.nats.request(subject, json.dumps(request).encode(), timeout=60)

    async def both_are_heard():
        return len(heard) == 2

    await eventually(both_are_heard)
    assert fits("quorum.propose", "request", request) and not fits("quorum.propose", "request", request | {"typo": 1})
    assert fits("quorum.propose.reply", "result", json.loads(reply.data))
    assert fits("push.ballot", "push", heard[subjects.to("ash", "ballot")])
    assert fits("events", "entry", heard[subjects.event("proposal_opened")])
