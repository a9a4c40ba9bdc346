"""The AsyncAPI document, made from the wire types. It tells of the bus as a member sees it."""

import inspect
import pkgutil
from functools import cache
from importlib import import_module
from typing import Any

import msgspec

import ayenay.wire
from ayenay import __version__
from ayenay.wire import consult, degraded, health, intent, quorum, subjects
from ayenay.wire.entries import Entry
from ayenay.wire.errors import Failure
from ayenay.wire.ledger import SEALED
from ayenay.wire.request import Inspect, Ping, Request
from ayenay.wire.words import Seq

Node = dict[str, Any]

_PARAMETERS = {
    "member": "The name in the member's credentials",
    "service": "A service, such as quorum",
    "id": "The id of the record that has news",
    "kind": f"The kind of entry, or `{SEALED}` for one that must stay unread for now",
}
_HEADERS = {"type": "object", "properties": {subjects.TRACE_HEADER: {"type": "string", "description": "W3C's"}}}
_ASK = "It may be lost, and an empty one means: ask."
# Each push's topic, its body, and the body of the answer, if it is answered on its reply subject.
_PUSHES: dict[str, tuple[Any, Any]] = {
    quorum.BALLOT_TOPIC: (quorum.BallotPaper, None),
    f"{quorum.VERDICT_TOPIC}.{{id}}": (quorum.Verdict, None),
    degraded.UNDO_TOPIC: (None, None),
    health.PROBE_TOPIC: (None, health.ProbeReply),
    consult.QUESTION_TOPIC: (consult.Question, None),
    f"{consult.PROGRESS_TOPIC}.{{id}}": (None, None),
    intent.CALL_TOPIC: (intent.Call, intent.Offer),
    intent.TASK_TOPIC: (intent.Task, None),
    f"{intent.NEWS_TOPIC}.{{id}}": (None, None),
    "refused": (Failure, None),
}


class Sealed(msgspec.Struct):
    """Stands for an entry of an open round."""

    seq: Seq


def requests() -> dict[str, type[Request[Any]]]:
    """Every request that has a verb of its own."""
    modules = (import_module(each.name) for each in pkgutil.walk_packages(ayenay.wire.__path__, "ayenay.wire."))
    found = (each for module in modules for each in vars(module).values() if inspect.isclass(each))
    return {each.verb: each for each in found if issubclass(each, Request) and hasattr(each, "verb")}


def document() -> Node:
    draft, verbs = _Draft(), requests()
    verbs["{service}.ping"], verbs["{service}.inspect"] = Ping, Inspect
    for verb, request in sorted(verbs.items()):
        name = verb.replace("{service}", "service")
        # An answer's subject goes on with tokens that only its question knows.
        address = None if request is consult.GiveAnswer else subjects.request("{member}", verb)
        operation = draft.operation(name, "send", address, {"request": _without_raw_defaults(request)}, request.__doc__)
        draft.channels[name]["messages"]["request"]["headers"] = _HEADERS
        where = f"The request's reply subject, which must lie under {subjects.replies('{member}')}"
        operation["reply"] = draft.reply(name, where, {"result": request.reply_type(), "failure": Failure})
    for topic, (body, answer) in _PUSHES.items():
        name = f"push.{topic.partition('.')[0]}"
        operation = draft.operation(name, "receive", subjects.to("{member}", topic), {"push": body or ...}, _ASK)
        if answer:
            operation["description"] = "Answer at once."
            operation["reply"] = draft.reply(name, "The push's reply subject", {"answer": answer})
    feed = "Every entry of the ledger. `ledger.events` fills any gap."
    draft.operation("events", "receive", subjects.event("{kind}"), {"entry": Entry, "sealed": Sealed}, feed)
    server = {"host": "{host}", "protocol": "nats", "variables": {"host": {"description": "As in AYENAY_URL"}}}
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "A member of ayenay", "version": __version__},
        "defaultContentType": "application/json",
        "servers": {"broker": server | {"description": "Connect with the member's .creds file."}},
        "channels": draft.channels,
        "operations": draft.operations,
        "components": {"schemas": draft.fill_in_schemas()},
    }


class _Draft:
    def __init__(self) -> None:
        self.channels: Node = {}
        self.operations: Node = {}
        self._bodies: list[tuple[Node, Any]] = []

    def operation(self, name: str, action: str, address: str | None, bodies: Node, words: str | None) -> Node:
        made: Node = {"action": action, "channel": self._channel(name, address, bodies)}
        if words:
            made["description"] = inspect.cleandoc(words)
        self.operations[name] = made
        return made

    def reply(self, name: str, where: str, bodies: Node) -> Node:
        channel = self._channel(f"{name}.reply", None, bodies)
        self.channels[f"{name}.reply"]["description"] = where
        return {"channel": channel}

    def fill_in_schemas(self) -> Any:
        """All at once, so that two types of one name are told apart."""
        types = [body for _, body in self._bodies]
        schemas, components = msgspec.json.schema_components(types, ref_template="#/components/schemas/{name}")
        for (message, _), schema in zip(self._bodies, schemas, strict=True):
            message["payload"] = _in_draft_7(schema)
        return _in_draft_7(components)

    def _channel(self, name: str, address: str | None, bodies: Node) -> Node:
        """A body of `...` is empty."""
        messages: Node = {key: {"name": f"{name}.{key}"} for key in bodies}
        self._bodies += [(messages[key], body) for key, body in bodies.items() if body is not ...]
        named = {key: {"description": words} for key, words in _PARAMETERS.items() if f"{{{key}}}" in (address or "")}
        self.channels[name] = {"address": address, "messages": messages} | ({"parameters": named} if named else {})
        return {"$ref": f"#/channels/{name}"}


@cache
def _without_raw_defaults(request: Any) -> Any:
    """msgspec cannot put one into a schema."""
    changed: list[Any] = []
    for field in msgspec.structs.fields(request):
        if isinstance(field.default, msgspec.Raw):
            changed.append((field.name, Any, msgspec.json.decode(field.default)))
        elif inspect.isclass(field.type) and issubclass(field.type, Request):
            changed.append((field.name, _without_raw_defaults(field.type)))
    return msgspec.defstruct(request.__name__, changed, bases=(request,)) if changed else request


def _in_draft_7(schema: Any) -> Any:
    """msgspec writes JSON Schema 2020-12, with Python's patterns and OpenAPI's discriminators."""
    if isinstance(schema, list):
        return [_in_draft_7(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    converted = {key: _in_draft_7(value) for key, value in schema.items() if key != "discriminator"}
    match converted:
        case {"prefixItems": _}:
            converted["items"] = converted.pop("prefixItems")
        case {"pattern": str(pattern)}:
            converted["pattern"] = pattern.replace(r"\Z", "$")
    return converted
