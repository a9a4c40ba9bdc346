"""The OpenAPI document, made from the same types that read the requests and write the replies."""

from collections.abc import Iterator
from functools import cache
from types import NoneType
from typing import Any, get_args, get_origin

import msgspec

from ayenay import __version__
from ayenay.wire.words import Key
from ayenay_services.gateway import problems
from ayenay_services.gateway.api.operation import Operation
from ayenay_services.gateway.api.streams import Events, Lines
from ayenay_services.gateway.api.table import OPERATIONS, SECTIONS

Schema = dict[str, Any]

_KEY = "The same key finds the same record again. For a claim, make a random one for each attempt to run."
_RESUME = "The id of the last event that was handled. It outweighs `start`."


@cache
def document() -> bytes:
    types = [kind for each in OPERATIONS for kind in (each.parameters, each.body, _reply_type(each))]
    found, components = msgspec.json.schema_components(
        [problems.ProblemDetails, Key, *types], ref_template="#/components/schemas/{name}"
    )
    problem, key, *rest = found
    schemas, paths = iter(rest), dict[str, Schema]()
    for section, operations in SECTIONS.items():
        for each in operations:
            paths.setdefault(each.path, {})[each.method.lower()] = _describe(each, section, schemas, components, key)
    refusal = {"description": "A refusal or a fault", "content": {problems.MEDIA_TYPE: {"schema": problem}}}
    whole = {
        "openapi": "3.1.0",
        "info": {"title": "ayenay", "version": __version__, "summary": "Ask before you touch production."},
        "security": [{"token": []}],
        "tags": [{"name": section} for section in SECTIONS],
        "paths": paths,
        "components": {
            "schemas": components,
            "responses": {"Problem": refusal},
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer", "description": "`ayenay token create`"}},
        },
    }
    return msgspec.json.encode(_portable(whole))


def _portable(node: Any) -> Any:
    if isinstance(node, list):
        return list(map(_portable, node))
    if not isinstance(node, dict):
        return node
    node = {name: _portable(child) for name, child in node.items()}
    # JSON Schema's patterns are JavaScript's, in which the end of the text is `$`.
    if isinstance(node.get("pattern"), str):
        node["pattern"] = node["pattern"].replace(r"\Z", "$")
    # schemathesis cannot check a reply against `prefixItems`. The tuple's length is still given.
    if "prefixItems" in node:
        node["items"] = {"anyOf": node.pop("prefixItems")}
    return node


def _reply_type(operation: Operation) -> Any:
    if get_origin(operation.gives) is Events:
        return get_args(operation.gives)[0]
    return str if operation.gives is Lines else operation.gives


def _describe(operation: Operation, section: str, schemas: Iterator[Schema], components: Schema, key: Schema) -> Schema:
    given, body = (components.pop(next(schemas)["$ref"].rpartition("/")[2]) for _ in range(2))
    parameters = [
        {
            "name": name,
            "in": "path" if name in operation.in_path else "query",
            "required": name in given["required"],
            "schema": _never_null(schema),
        }
        for name, schema in given["properties"].items()
    ]
    if operation.keyed:
        parameters.append({"name": "Idempotency-Key", "in": "header", "description": _KEY, "schema": key})
    if operation.resumes:
        number = {"type": "integer", "minimum": 0}
        parameters.append({"name": "Last-Event-ID", "in": "header", "description": _RESUME, "schema": number})
    described = {
        "operationId": operation.name,
        "summary": operation.summary,
        "tags": [section],
        "parameters": parameters,
        "responses": _success(operation, next(schemas)) | {"default": {"$ref": "#/components/responses/Problem"}},
    }
    if body["properties"]:
        # The bus keeps these unread, and their services take only an object.
        for name, kind in ("args", "object"), ("facts", ["object", "null"]):
            body["properties"].get(name, {})["type"] = kind
        described["requestBody"] = {
            "required": bool(body["required"]),
            "content": {"application/json": {"schema": body}},
        }
    return described


def _success(operation: Operation, schema: Schema) -> Schema:
    if operation.gives in (None, NoneType):
        return {"204": {"description": "Done"}}
    media_type = getattr(operation.gives, "media_type", "application/json")
    if media_type == Events.media_type:
        # OpenAPI 3.1 has no word of its own for the schema of each event's data.
        return {"200": {"description": "Server-sent events", "content": {media_type: {"x-event-data": schema}}}}
    return {"200": {"description": "Done", "content": {media_type: {"schema": schema}}}}


def _never_null(schema: Schema) -> Schema:
    """A query has no null: the parameter is left out."""
    kinds = [each for each in schema.get("anyOf", ()) if each != {"type": "null"}]
    return kinds[0] if len(kinds) == 1 else schema
