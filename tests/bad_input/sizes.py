"""Each limit on a size: how to send a value of any size, and where it must show once it has been accepted."""

import json
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from ayenay.core import limits
from ayenay.wire import entries
from tests.bad_input.scene import POLICY


def text_of(size):
    """A new one each time, with characters that JSON and HTML make longer."""
    words, spare = divmod(size - 8, len('é "a"<\n'.encode()))
    return secrets.token_hex(4) + 'é "a"<\n' * words + "." * spare


def args_of(size):
    quotes, spare = divmod(size - len('{"a":"12345678"}'), 2)
    return {"a": secrets.token_hex(4) + '"' * quotes + "." * spare}


def nested(depth):
    return json.loads('{"a":' * depth + f'"{secrets.token_hex(4)}"' + "}" * depth)


def policy_with(rule):
    return f'{POLICY}\n[[rules]]\naction = "a{secrets.token_hex(4)}"\n{rule}'


def policy_of(size):
    return policy_with("#").ljust(size, "x")


async def on_the_ballot(scene, field, value):
    """A voter is given it, the vote ends, and the receipt has it."""
    [ballot] = [each for each in await scene.birch.inbox() if getattr(each, field) == value]
    await scene.birch.vote(ballot.id, "approve")
    await scene.cedar.vote(ballot.id, "approve")
    assert (await scene.ash.decision(ballot.id)).state == "approved"
    await scene.ash.claim(ballot.id, ballot.args)
    await scene.ash.outcome(ballot.id, "succeeded")
    return (await scene.ash.receipt(ballot.id)).decision[field] == value


async def in_a_question(scene, field, value):
    def part(question):
        return question.context[0].text if field == "context" and question.context else getattr(question, field)

    return value in map(part, await scene.birch.questions())


async def in_a_consultation(scene, field, value):
    return getattr((await scene.admin.consultations())[0], field) == value


async def in_force(scene, _, value):
    return (await scene.ash.policy()).text == value


async def in_a_message(scene, _, value):
    last = (await scene.deployment.events(entries.MessageSubmitted))[-1]
    return (await scene.admin.message(last.id)).text == value


@dataclass(frozen=True)
class Request:
    """One request, as each interface takes it. `rest` holds its other fields."""

    verb: str
    route: str
    tool: str | None
    command: tuple[str, ...]
    rest: dict
    stores: type


@dataclass(frozen=True)
class Size:
    limit: str
    request: Request
    field: str
    value_of: Callable[[int], object]
    far_above: int
    named_as: str
    shows: Callable[..., Awaitable[bool]]

    @property
    def most(self):
        return getattr(limits, self.limit)


PROPOSE = Request(
    *("quorum.propose", "POST /proposals", "propose", ("propose", "db.drop")),
    *({"action": "db.drop"}, entries.ProposalOpened),
)
CONSULT = Request(
    *("consult.ask", "POST /consultations", "consult", ("consult", "--node=birch", "--node=cedar", "--wait=0")),
    *({"question": "Is it so?", "nodes": ["birch", "cedar"]}, entries.ConsultationOpened),
)
SEND = Request("tone.send", "POST /messages", "send", ("send", "team"), {"channel": "team"}, entries.MessageSubmitted)
APPLY = Request("roster.apply", "PUT /policy", None, ("policy", "apply"), {}, entries.PolicyApplied)
# Nearly all that a broker passes on, so that the services are the ones to refuse it.
LARGE = 1300 * limits.KIB

SIZES = [
    Size("ARGS_BYTES", PROPOSE, "args", args_of, LARGE, "512 KiB", on_the_ballot),
    Size("ARGS_DEPTH", PROPOSE, "args", nested, 150, "32 levels", on_the_ballot),
    Size("TEXT_BYTES", PROPOSE, "rationale", text_of, LARGE, "64 KiB", on_the_ballot),
    Size("TEXT_BYTES", PROPOSE, "facts", args_of, 500 * limits.KIB, "64 KiB", on_the_ballot),
    Size("TEXT_BYTES", SEND, "text", text_of, LARGE, "64 KiB", in_a_message),
    Size("TEXT_BYTES", CONSULT, "question", text_of, LARGE, "64 KiB", in_a_question),
    # A file's name counts too.
    Size("CONTEXT_BYTES", CONSULT, "context", lambda size: text_of(size - 16), LARGE, "512 KiB", in_a_question),
    Size("ROUNDS", CONSULT, "max_rounds", int, 2**70, "1 to 5", in_a_consultation),
    Size("POLICY_BYTES", APPLY, "text", policy_of, LARGE, "512 KiB", in_force),
    Size("ROUNDS", APPLY, "text", lambda rounds: policy_with(f"rounds = {rounds}"), 2**60, "<= 5", in_force),
    Size(
        *("DELIBERATION_S", APPLY, "text", lambda seconds: policy_with(f'rounds = 2\ndeadline = "{seconds}s"')),
        *(10**7, "at most 1h", in_force),
    ),
]
