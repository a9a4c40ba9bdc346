"""Bad input on the bus gets a refusal that names its cause. Nothing is written, and the service goes on."""

import json
from contextlib import asynccontextmanager

import msgspec
import pytest
from msgspec.structs import replace

from ayenay import Credentials, Vote
from ayenay.core import limits
from ayenay.wire import subjects
from tests.support.raw import RawMember

PROPOSE = b"ayenay.v1.req.ash.quorum.propose"
PROPOSAL = b'{"action":"db.drop"}'


@pytest.fixture
async def council(deployment):
    return await deployment.council()


@pytest.fixture
async def ash(deployment, council):
    return await RawMember.connect(deployment, "ash")


@pytest.fixture
def harmless(deployment, council):
    """The block writes nothing, and leaves proposals working."""

    @asynccontextmanager
    async def check():
        before = await deployment.events()
        yield
        assert await deployment.events() == before
        assert (await deployment.admin.propose("still.serving")).state == "pending"

    return check


def assert_refused(reply, code, cause):
    assert reply["error"]["code"] == code, reply
    assert cause in reply["error"]["message"]


async def next_json(subscription):
    return json.loads((await subscription.next_msg(timeout=10)).data)


def with_args(args):
    return b'{"action":"db.drop","args":%b}' % args


def nested(depth):
    return with_args(b'{"a":' * depth + b"1" + b"}" * depth)


def args_of(size):
    return with_args(b'{"a":"%b"}' % (b"x" * (size - len(b'{"a":""}'))))


async def test_a_malformed_request_is_refused(ash, harmless):
    causes = {
        b'{"action":': "truncated",
        b"db.drop": "invalid character",
        PROPOSAL + b"{}": "trailing characters",
        b'{"action":"db.\xff"}': "UTF-8",
        b'{"\xff":1}': "UTF-8",
        with_args(b'{"a":"\xff"}'): "UTF-8",
        with_args(b'{"a":"\\ud800 alone"}'): "hex escape",
        with_args(b'{"a":NaN}'): "invalid character",
        with_args(b'{"a":%b}' % (b"9" * 5000)): "out of range",
        with_args(b"[]"): "must be a JSON object",
        b"[]": "Expected `object`, got `array`",
        b"": "missing required field `action`",
        b'{"action":7}': "Expected `str`, got `int` - at `$.action`",
        b'{"action":"db.drop","undo":"x"}': "at `$.undo`",
        b'{"action":"db.drop","key":"a\\u0000"}': "at `$.key`",
        b'{"action":"db.drop","arsg":{}}': "unknown field `arsg`",
        b'{"action":"db.drop","proposer":"birch"}': "unknown field `proposer`",
    }
    async with harmless():
        for body, cause in causes.items():
            assert_refused(await ash.ask("quorum.propose", body), "malformed", cause)


async def test_an_unknown_verb_is_refused_and_a_wildcard_is_only_a_character(ash, harmless):
    async with harmless():
        assert_refused(await ash.ask("quorum.porpose", PROPOSAL), "unknown_verb", "did you mean 'quorum.propose'")
        for verb in ("quorum.*", "quorum.>", "quorum.propose.*", "roster.*"):
            assert_refused(await ash.ask(verb, PROPOSAL), "unknown_verb", repr(verb))


@pytest.mark.parametrize(
    ("what", "limit", "body_of"),
    [
        ("the request", limits.REQUEST_BYTES, PROPOSAL.ljust),
        ("args", limits.ARGS_BYTES, args_of),
        ("the rationale", limits.TEXT_BYTES, lambda size: {"action": "db.drop", "rationale": "é" + "x" * (size - 2)}),
    ],
)
async def test_one_byte_over_a_limit_is_refused_and_the_limit_itself_is_not(ash, harmless, what, limit, body_of):
    async with harmless():
        cause = f"{what}: {limit + 1:,} bytes is over the limit of {limit // 1024} KiB"
        assert_refused(await ash.ask("quorum.propose", body_of(limit + 1)), "too_large", cause)

    assert (await ash.ask("quorum.propose", body_of(limit)))["state"] == "pending"


async def test_a_reason_has_a_limit_too(deployment, council, ash, harmless):
    ballot = await council[0].ballot((await deployment.admin.propose("db.drop")).id)
    vote = ballot.sign(Vote("reject", "x" * limits.TEXT_BYTES), council[0].link.credentials)
    longer = replace(vote, reason=replace(vote.reason, text=vote.reason.text + "x"))

    async with harmless():
        assert_refused(await ash.ask("quorum.vote", msgspec.json.encode(longer)), "too_large", "the reason")

    assert (await ash.ask("quorum.vote", msgspec.json.encode(vote)))["state"] == "pending"


async def test_arguments_nest_32_levels_and_no_more(ash, harmless):
    async with harmless():
        for depth in (33, 900, 100_000):
            assert_refused(await ash.ask("quorum.propose", nested(depth)), "too_deep", "limit of 32 levels")

    assert (await ash.ask("quorum.propose", nested(32)))["args"] == json.loads(nested(32))["args"]


async def test_a_valid_jwt_does_not_make_a_member(servers, deployment, harmless):
    asked = await deployment.admin.propose("db.drop")
    credentials = Credentials.generate()
    jwt = servers.root.authority().member_jwt("stranger", credentials.keys.broker)
    credentials.with_jwt(jwt).write(deployment.home.creds_file("stranger"))
    stranger = await RawMember.connect(deployment, "stranger")
    requests = {
        "quorum.propose": PROPOSAL,
        "quorum.claim": {"id": asked.id, "args": {}, "key": "k"},
        "roster.enrol": {"name": "stranger", **msgspec.to_builtins({"keys": credentials.keys, "signature": bytes(64)})},
        "roster.explain": PROPOSAL,
        **{verb: {"id": asked.id} for verb in ("quorum.show", "quorum.ballot", "quorum.withdraw")},
        **{verb: {} for verb in ("quorum.log", "quorum.inbox", "quorum.workload", "roster.members", "roster.policy")},
    }

    async with harmless():
        for verb, body in requests.items():
            assert_refused(await stranger.ask(verb, body), "unknown_member", "'stranger' is not enrolled")


async def test_a_vote_counts_only_with_its_members_signature_of_that_very_vote(deployment, council, ash, harmless):
    own, others = (member.link.credentials for member in council[:2])
    ballot, another = [await council[0].ballot((await deployment.admin.propose(name)).id) for name in ("a", "b")]
    approval = Vote("approve", "fine", 0.5)
    vote = ballot.sign(approval, own)
    causes = [
        (replace(vote, signature=bytes(64)), "does not match"),
        (replace(vote, vote="reject"), "does not match"),
        (replace(vote, confidence="0.6"), "does not match"),
        (replace(vote, reason=None), "does not match"),
        (replace(ballot, deployment="elsewhere").sign(approval, own), "does not match"),
        (replace(another.sign(approval, own), id=ballot.id), "signs another proposal"),
        (ballot.sign(approval, others), "not signed with ash's current ballot key"),
    ]

    async with harmless():
        for wrong, cause in causes:
            assert_refused(await ash.ask("quorum.vote", msgspec.json.encode(wrong)), "bad_signature", cause)

    assert (await ash.ask("quorum.vote", msgspec.json.encode(vote)))["state"] == "pending"


async def test_a_foreign_or_missing_reply_subject_is_refused_to_the_sender(deployment, ash, harmless):
    birch = await RawMember.connect(deployment, "birch")
    overheard = await birch.nats.subscribe("_INBOX.birch.>")
    await birch.settle()
    refusals = await ash.nats.subscribe(subjects.to("ash", "refused"))
    foreign = [b"", b"_INBOX.birch.1", b"_INBOX.ashley.1", b"ayenay.v1.to.birch.ballot", b"ayenay.v1.events.1"]
    unusable = [b"_INBOX.ash." + end for end in (b"", b"*", b">", b"a..b", b"\xff", b"a\x0bb", b"x" * 300)]

    async with harmless():
        for reply in foreign + unusable:
            await ash.send(PROPOSE, reply, body=PROPOSAL)
            assert_refused(await next_json(refusals), "foreign_reply", "under _INBOX.ash.>")

    assert overheard.pending_msgs == 0


async def test_a_subject_that_nats_py_cannot_decode_is_refused(ash, harmless):
    replies = await ash.nats.subscribe("_INBOX.ash.1")

    async with harmless():
        for end in (b"\xff", b"\x0bx", b"\x0cx", b"\rx", b"\x00"):
            await ash.send(PROPOSE + end, b"_INBOX.ash.1", body=PROPOSAL)
            assert_refused(await next_json(replies), "unknown_verb", "there is no verb 'quorum.propose")


async def test_headers_that_nats_py_cannot_decode_are_refused(ash, harmless):
    replies = await ash.nats.subscribe("_INBOX.ash.1")
    huge = b"NATS/1.0\r\na: %b\r\n\r\n" % (b"x" * 10_000)

    async with harmless():
        for headers in (b"x", b"NATS/1.0", b"NATS/1.0 \xff\r\n\r\n", b"NATS/1.0\r\na: \xff\r\n\r\n", huge):
            await ash.send(PROPOSE, b"_INBOX.ash.1", headers, PROPOSAL)
            assert_refused(await next_json(replies), "malformed", "headers")


async def test_headers_that_start_with_a_number_are_not_taken_for_the_messages_size(ash, harmless):
    refusals = await ash.nats.subscribe(subjects.to("ash", "refused"))

    async with harmless():
        await ash.send(PROPOSE, headers=b"0\r\n\r\n", body=PROPOSAL)
        assert_refused(await next_json(refusals), "foreign_reply", "under _INBOX.ash.>")
