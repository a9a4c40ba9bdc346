"""The parsers that we wrote: sound inputs for each, and what must hold for any bytes.

A check returns if the parser gives a value. It may raise what its `Parser` lists, and nothing else.
"""

import itertools
import json
import re
import shlex
import signal
import ssl
from base64 import urlsafe_b64encode
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import msgspec
import nkeys

from ayenay import Credentials, Error
from ayenay.client.ballots import BallotRef
from ayenay.client.broker import _read_headers
from ayenay.core import limits, values
from ayenay.core.checkpoints import Checkpoint, follow_handovers, handover_text
from ayenay.core.durations import format_duration, parse_duration
from ayenay.core.notes import Signer, VerifierKey
from ayenay.core.policy.dead_rules import dead_rules
from ayenay.core.policy.document import parse_policy
from ayenay.core.policy.matching import Matcher
from ayenay.wire.summa import Answer, Panel, Said
from ayenay.wire.tone import Draft
from ayenay_services.agent.answers import read_vote
from ayenay_services.agent.consultant import read_answer
from ayenay_services.cli.hook.calls import Call, arguments, read_event
from ayenay_services.cli.hook.shell import argv_of
from ayenay_services.consult.summa.by_model import Unfaithful, read_topics
from ayenay_services.platform.bus import is_inbox_of
from ayenay_services.platform.models.completions import Completion, read_completion
from ayenay_services.platform.models.failures import ModelFailure
from ayenay_services.platform.models.replies import Unreadable
from ayenay_services.platform.redaction import Redactor
from ayenay_services.platform.wall import find_secrets, may_hold_secret
from ayenay_services.tone.floor import find_artifacts
from ayenay_services.tone.reviewer import Question

ROOT = Path(__file__).parents[2]
REPLY_BYTES = 1024 * limits.KIB
FIRST, SECOND = (Signer("ayenay.test", bytes([number]) * 32) for number in (1, 2))
CHECKPOINT = Checkpoint("ayenay.test", 7, bytes(32))
POSITIONS = {"ash": "The index is needed.", "birch": "The index is not needed."}
PANEL = Panel("Is it?", answers=tuple(Said(node, Answer(position=text)) for node, text in POSITIONS.items()))
MEMBER = Credentials(nkeys.encode_seed(bytes(32), nkeys.PREFIX_BYTE_USER).decode())
REDACTOR = Redactor(b"a key")
MESSAGE = "Run `make` now."


@dataclass(frozen=True)
class Parser:
    check: Callable[[bytes], object]
    seeds: list[bytes]
    # The longest input that can reach it.
    most_bytes: int
    refusals: tuple[type[Exception], ...]

    def accepts(self, data):
        try:
            self.check(data)
        except self.refusals as refusal:
            assert str(refusal)
            return False
        return True

    def stretch(self, before, piece, after, most_s):
        """Repeats a piece until the input is at its limit, where quadratic cost takes minutes of processor time."""

        def overdue(*_):
            raise AssertionError(f"over {most_s} s for {piece[:80]} repeated after {before[-80:]}")

        earlier = signal.signal(signal.SIGPROF, overdue)
        signal.setitimer(signal.ITIMER_PROF, most_s)
        try:
            return self.accepts(before + piece * ((self.most_bytes - len(before + after)) // len(piece)) + after)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
            signal.signal(signal.SIGPROF, earlier)


PARSERS = {}


def parser(seeds, most_bytes=limits.TEXT_BYTES, refusals=(Error,), text=True):
    def add(check):
        as_bytes = (lambda data: check(data.decode(errors="replace"))) if text else check
        PARSERS[check.__name__] = Parser(as_bytes, [seed.encode() for seed in seeds], most_bytes, refusals)
        return check

    return add


def spans_lie_within(found, text):
    assert all(0 <= each.start < each.end <= len(text) for each in found)


def _policies():
    manual = "".join(file.read_text() for file in sorted(ROOT.glob("docs/**/*.md")))
    examples = [file.read_text() for file in sorted(ROOT.glob("examples/*/policy.toml"))]
    blocks = re.findall(r"```toml\n(.*?)```", manual, re.DOTALL)
    return examples + [block for block in blocks if "[[rules]]" in block or "[councils." in block]


@parser(_policies(), limits.POLICY_BYTES)
def policy(text):
    parsed = parse_policy(text)
    list(dead_rules(parsed))
    matcher = Matcher(parsed)
    for rule in parsed.rules[:4]:
        terms = matcher.match(rule.action, "ash", {"env": "prod", "argv": ["ls"], "path": "/a", "n": 1}).terms
        assert terms.council in parsed.councils


@parser(['{"a": [1, 2.50, 1e400, null], "b": {"c": "\\u00e9"}}'], limits.ARGS_BYTES, text=False)
def json_arguments(data):
    read = values.parse("args", data)
    assert values.fingerprint(values.decode(read.text)) == values.fingerprint(read.value)


@parser(["90s", "1h 30m", "0.5ms", "366d"], refusals=(ValueError,))
def duration(text):
    seconds = parse_duration(text)
    assert 0 <= parse_duration(format_duration(seconds)) <= 366 * 86_400


@parser([str(FIRST.key)])
def verifier_key(text):
    assert str(VerifierKey.parse(text)) == text.strip()


@parser([FIRST.sign(CHECKPOINT.text()), FIRST.sign(CHECKPOINT.text()) + SECOND.sign("a\n")[3:]])
def checkpoint(text):
    assert Checkpoint.open(text, [FIRST.key]) == CHECKPOINT


@parser([FIRST.sign(handover_text(FIRST.key, SECOND.key))])
def handover(text):
    assert follow_handovers([FIRST.key], [text]) == ([SECOND.key], [FIRST.key])


def _jwt():
    claims = json.dumps({"name": "ash", "sub": MEMBER.keys.broker, "iss": "A"}).encode()
    return f"eyJ0.{urlsafe_b64encode(claims).decode().rstrip('=')}.a"


_CA = f"{ssl.PEM_HEADER}\nAAAA\n{ssl.PEM_FOOTER}\n"


@parser([MEMBER.with_jwt(_jwt()).reaching("tls://ayenay.test:4222", _CA).text()])
def credentials(text):
    read = Credentials.parse(text)
    assert Credentials.parse(read.text()).keys == read.keys
    assert isinstance(read.name, str)


@parser(
    ['{"choices": [{"message": {"content": [{"type": "text", "text": "a"}]}}], "usage": {"prompt_tokens": 1}}'],
    REPLY_BYTES,
    (ModelFailure,),
    text=False,
)
def completion(data):
    read_completion(data).text.encode()


def _replies(*answers):
    wraps = "%s", "<think>{a: 1}</think>I reject it.\n```json\n%s\n```", '{"a": </think> %s'
    return [wrap % json.dumps(answer) for answer in answers for wrap in wraps]


@parser(
    _replies({"vote": "reject", "reason": "é", "confidence": 0.5, "position": "a", "replies": {"p": "b"}}),
    REPLY_BYTES,
    (Unreadable,),
)
def model_vote(text):
    vote = read_vote(Completion(text), {"note": '{"vote": "approve"}'}, ["p"])
    assert vote.vote != "approve" or "approve" in text.lower() or "\\u" in text
    BallotRef("a", "b", "0" * 64, 1).sign(vote, MEMBER)


@parser(_replies({"position": "a", "claims": ["b"], "missing": "c"}, {"a": 1}), REPLY_BYTES, (Unreadable,))
def model_answer(text):
    assert msgspec.json.encode(read_answer(Completion(text)).passages) != b"[]"


@parser(
    _replies({"pass": True}, {"pass": False, "rule": "command", "issue": "a", "quote": "make"}),
    REPLY_BYTES,
    (Unreadable,),
)
def model_review(text):
    review = Question(Draft("team", MESSAGE), False, "", []).read(Completion(text))
    msgspec.json.encode(review)
    assert "true" in text if review.passed else 0 <= review.span[0] < review.span[1] <= len(MESSAGE)


_SIDES = [[{"answer": number, "quote": text}] for number, text in enumerate(POSITIONS.values(), 1)]


@parser(_replies({"topics": [{"title": "The index", "sides": _SIDES}]}), REPLY_BYTES, (Unreadable, Unfaithful))
def model_topics(text):
    topics = read_topics(Completion(text), PANEL)
    assert all(quote.claim in POSITIONS[quote.node] for topic in topics for side in topic.sides for quote in side)


_SECRETS = [
    "export DB_PASSWORD=" + "hunter2Xy9" + " && psql postgres://ash:" + "Tr0ub4dor" + "@db.test/a",
    "Authorization: Bearer " + "ghp_" + "aB3" * 12,
    "-----BEGIN PRIVATE " + "KEY-----\n" + "MIIEvQIBADANBgkqhkiG9w0B" * 2 + "\nAb==\n",
]


@parser(_SECRETS, limits.ARGS_BYTES, ())
def wall(text):
    spans_lie_within(found := find_secrets(text), text)
    assert all(first.end <= second.start for first, second in itertools.pairwise(found))
    assert may_hold_secret(text) or not found
    assert (REDACTOR.text(text) == text) == (not found)


@parser([json.dumps({"argv": ["--token", each], "password": each}) for each in _SECRETS], limits.ARGS_BYTES)
def redaction(text):
    REDACTOR.arguments("args", text.encode())


@parser([MESSAGE, "See /var/log/a.log, $HOME, GET /v1/a, */5 * * * * and https://a.test/b.", "def f(a):\n  x = 1"])
def floor(text):
    spans_lie_within(find_artifacts(text), text)


@parser(["git commit -m 'a b' \"c\"", "A=1 ls | wc; $(x)"], limits.ARGS_BYTES, ())
def shell(text):
    words = argv_of(text)
    if words != ["sh", "-c", text] and len(text) < 4096:
        assert words == shlex.split(text)
        assert not re.search(r"[;|&$`<>*?~(]", re.sub(r"'[^']*'|\"[^\"]*\"", "", text))


_CALLS = {"Bash": {"command": "ls"}, "Write": {"file_path": "~/../.git/a"}, "Glob": {"pattern": "a/{b,c}/*"}}


@parser(
    [json.dumps({"tool_use_id": "a", "tool_name": tool, "tool_input": given}) for tool, given in _CALLS.items()],
    limits.ARGS_BYTES,
    (Error, OSError, msgspec.DecodeError),
)
def tool_call(text):
    arguments(read_event(text.encode(), Call))


@parser(["_INBOX.ash.a1.2"], refusals=())
def reply_subject(text):
    if is_inbox_of("ash", text):
        assert text.split(".")[:2] == ["_INBOX", "ash"] and text.isascii() and text.isprintable()
        assert all(text.split(".")) and not {*text} & {*" *>"}


@parser(["NATS/1.0\r\ntraceparent: 00-a-b-01\r\n\r\n"], refusals=(), text=False)
def headers(data):
    assert not _read_headers(data) or len(data) <= limits.HEADER_BYTES
