"""Every verb in the wire's table, with awkward and ill-typed fields, gets a reply or a named refusal."""

import json
from base64 import b64encode
from contextlib import suppress

import msgspec
import pytest

import ayenay
from ayenay.core import signing
from ayenay.wire import subjects
from ayenay.wire.words import Attachment
from ayenay_services.cli.asyncapi import requests
from tests.bad_input.awkward import as_json, tries

pytestmark = pytest.mark.slow


async def signed(scene, member, verb, body):
    """With a true signature, where the fields allow one, so that it reaches what lies behind that check."""
    with suppress(ayenay.Error, ValueError, TypeError, KeyError):
        ballot, credentials = await scene.ash.ballot(body["id"]), member.link.credentials
        texts = [msgspec.convert(body.get(name), Attachment | None) for name in ("reason", "remarks")]
        statement = signing.vote_statement(
            *(ballot.deployment, ballot.digest, body["round"]),
            body["vote"] if verb == "quorum.vote" else "break_glass",
            body.get("confidence"),
            *(text and signing.attachment_digest(text) for text in texts),
            body.get("review_at"),
        )
        proof = {"key": credentials.keys.ballot, "signature": credentials.ballot_key.sign(statement).signature}
        return body | {"proposal": ballot.digest} | {name: b64encode(each).decode() for name, each in proof.items()}
    return body


async def test_every_request_gets_a_reply_or_a_named_refusal(scene, gateway, logged):
    accepted, question = set(), None
    for verb, kind in requests().items():
        fields = kind.__struct_fields__
        sound = await scene.sound_values(verb.partition(".")[0], fields)
        for awkward in tries(verb, 2 + 6 * len(fields)):
            member = awkward.choice([scene.ash, scene.admin])
            body = awkward.anything() if awkward.one_in(16) else awkward.message(kind, sound)
            subject = subjects.request(member.name, verb)
            if verb in ("quorum.vote", "quorum.break_glass"):
                body = await signed(scene, member, verb, body)
            if verb == "consult.answer":
                question = question or await scene.question(scene.ash)
                member, subject = scene.ash, question.reply_to
            reply = json.loads((await member.link.nats.request(subject, as_json(body), 60)).data, parse_int=str)
            if error := isinstance(reply, dict) and reply.get("error"):
                scene.judge(error["code"], error["message"], (verb, member.name, body))
            else:
                accepted.add(verb)
                question = None

    await scene.check(logged)
    assert len(accepted) > len(requests()) / 2
