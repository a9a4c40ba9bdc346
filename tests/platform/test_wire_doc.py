"""docs/wire.md says what the library does."""

import base64
import json
import re
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import nkeys
import pytest

from ayenay import Credentials, Vote
from ayenay.client.ballots import Ballot
from ayenay.core import signing
from ayenay.wire.entries import decode_entry, encode_entry
from ayenay.wire.errors import Code
from ayenay.wire.quorum import BallotPaper
from ayenay.wire.words import Attachment, Purpose
from ayenay_services.cli.asyncapi import requests

DOC = (Path(__file__).parents[2] / "docs" / "wire.md").read_text("utf-8")
REQUESTS = requests()
VERB_ROWS = dict(re.findall(r"^\| `([a-z_]+\.[a-z_.]+)` \|(.*)", DOC, re.MULTILINE))


def section(title):
    return re.search(rf"^#+ {title}\n(.*?)(?=^#|\Z)", DOC, re.MULTILINE | re.DOTALL)[1]


def test_the_verbs_are_those_of_the_library():
    assert "quorum.propose" in REQUESTS
    assert VERB_ROWS.keys() == REQUESTS.keys()


@pytest.mark.parametrize("verb", REQUESTS)
def test_a_verb_lists_its_fields_and_marks_the_optional_ones(verb):
    fields = {field.encode_name + ("" if field.required else "?") for field in msgspec.structs.fields(REQUESTS[verb])}
    assert fields <= set(re.findall(r"`([^`]+)`", VERB_ROWS[verb]))


def test_the_error_codes_are_those_of_the_library():
    first_cells = re.findall(r"^\|([^|]+)", section("Error codes"), re.MULTILINE)
    assert set(re.findall(r"`(\w+)`", "".join(first_cells))) == set(Code)


def test_the_worked_example_is_what_the_library_computes():
    example = section("A worked example")
    steps = dict(re.findall(r"^\| (.+?) \| `(.+)` \|$", example, re.MULTILINE))
    entry, statement, body = re.findall(r"```\w+\n(.*?)```", example, re.DOTALL)
    entry = entry.removesuffix("\n")
    credentials = Credentials(steps["Seed"])
    args = msgspec.json.decode(steps["The paper's attachment"], type=Attachment)

    ballot = Ballot.read(BallotPaper("", 1, Purpose.VOTE, datetime.now(UTC), entry, [args]))
    vote = ballot.sign(Vote("approve", "Vérifié.", 0.9), credentials)

    assert steps["Raw seed, in hex"] == nkeys.decode_seed(steps["Seed"].encode())[1].hex()
    assert steps["Private ballot key, in hex"] == bytes(credentials.ballot_key).hex()
    assert steps["Public ballot key"] == base64.b64encode(credentials.keys.ballot).decode()
    assert steps["Its digest"] == signing.attachment_digest(args)
    assert entry.encode() == encode_entry(decode_entry(entry))
    assert json.loads(body) == msgspec.to_builtins(vote)
    assert signing.is_signed(vote.key, statement.encode(), vote.signature)
