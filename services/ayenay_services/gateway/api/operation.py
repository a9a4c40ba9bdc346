"""One operation of the API, and how the parts of an HTTP request fill the fields of what it takes."""

import re
import secrets
from collections.abc import Awaitable, Callable, Iterable, Mapping
from functools import cached_property
from typing import Annotated, Any, NamedTuple, cast, get_type_hints
from urllib.parse import parse_qs

import msgspec
from msgspec import NODEFAULT, Meta, Struct
from msgspec.structs import FieldInfo, asdict

from ayenay.core import limits
from ayenay.core.names import suggestion
from ayenay.wire.errors import Code, Error
from ayenay.wire.request import Request
from ayenay.wire.words import Key
from ayenay_services.gateway.api.presence import Presence
from ayenay_services.gateway.members import Delegate
from ayenay_services.platform.bodies import read_body

Wait = Annotated[float, Meta(ge=0, le=limits.WAIT_S, description="How many seconds to wait for news.")]
# The gateway fills these in, or they are not a caller's to give.
_HIDDEN = frozenset({"nonce", "attested"})


class Caller(NamedTuple):
    """The member whose token came with a request, and what the request says beside its fields."""

    me: Delegate
    wait: float
    deployment: str
    presence: Presence


class Input(Struct, frozen=True, forbid_unknown_fields=True):
    """What an operation takes where no request of the bus fits."""


class Operation:
    """`does` is a request of the bus, which is passed on, or an annotated function of a `Caller` and its input.

    A field comes from the path if the path names it, and else from the query of a GET or DELETE, or from the body.
    With `keyed`, the field `key` may come as the Idempotency-Key header instead. With `resumes`, Last-Event-ID sets
    the field `start`.
    """

    def __init__(
        self,
        route: str,
        does: type[Request[Any]] | Callable[..., Awaitable[Any]],
        summary: str,
        *,
        waits: bool = False,
        keyed: bool = False,
        resumes: bool = False,
    ) -> None:
        self.method, path = route.split()
        self.path, self.summary, self.waits, self.keyed = f"/v1{path}", summary, waits, keyed
        self.resumes = resumes
        self.name = "".join(word[0].upper() + word[1:] for word in does.__name__.split("_"))
        self.in_path = re.findall(r"{(\w+)}", path)
        self.run: Callable[..., Awaitable[Any]]
        self.takes: type[Struct]
        if isinstance(does, type):
            self.run, self.takes, self.gives = _pass_on, does, cast(type[Request[Any]], does).reply_type()
        else:
            self.run, (_, self.takes, self.gives) = does, get_type_hints(does).values()

    @cached_property
    def _fields(self) -> list[FieldInfo]:
        return [field for field in msgspec.structs.fields(self.takes) if field.name not in _HIDDEN]

    @cached_property
    def parameters(self) -> type[Struct]:
        """What comes in the path and the query."""
        fields = [field for field in self._fields if self.method in ("GET", "DELETE") or field.name in self.in_path]
        return _struct(f"{self.name}Parameters", fields, [("wait", Wait, 0)] * self.waits)

    @cached_property
    def body(self) -> type[Struct]:
        elsewhere = {*self.parameters.__struct_fields__, *["key"] * self.keyed}
        fields = [field for field in self._fields if field.name not in elsewhere]
        return _struct(f"{self.name}Body", fields, [("key", Key | None, None)] * self.keyed)

    @cached_property
    def _decode(self) -> Callable[[bytes], Any]:
        return msgspec.json.Decoder(self.body).decode

    def read(self, path: Mapping[str, str], query: bytes, body: bytes, key: str | None) -> tuple[Any, float]:
        """Its input, and the seconds to wait."""
        fields = asdict(self._read_parameters(path, query)) | asdict(read_body(self._decode, body))
        wait = fields.pop("wait", 0)
        if self.keyed:
            fields["key"] = self._key(fields["key"], key)
        return self.takes(**fields), wait

    def _read_parameters(self, path: Mapping[str, str], query: bytes) -> Any:
        given: dict[str, Any] = dict(path)
        try:
            asked = parse_qs(query.decode(), keep_blank_values=True, errors="strict") if query else {}
        except UnicodeError:
            raise Error(Code.MALFORMED, "the query is not valid UTF-8") from None
        for name, each in asked.items():
            if name not in self._in_query:
                known = suggestion(name, self._in_query) if self._in_query else "this takes none"
                raise Error(Code.MALFORMED, f"there is no query parameter {name[:80]!r}; {known}")
            given[name] = each if self._in_query[name] or len(each) > 1 else each[0]
        return _convert(given, self.parameters)

    @cached_property
    def _in_query(self) -> dict[str, bool]:
        """Whether each may be repeated."""
        fields = [field for field in msgspec.structs.fields(self.parameters) if field.name not in self.in_path]
        return {each.name: isinstance(each.default, tuple) for each in fields}

    def _key(self, in_body: str | None, header: str | None) -> str | None:
        if header is not None:
            # The header's standard puts it in quotes, and most clients do not.
            key: str = _convert({"Idempotency-Key": re.sub(r'^"(.*)"$', r"\1", header)}, _KeyHeader).key
            if in_body not in (None, key):
                raise Error(Code.MALFORMED, "the body's key and the Idempotency-Key header differ; give one")
            return key
        needed = any(field.name == "key" and field.required for field in self._fields)
        return in_body or (secrets.token_hex(16) if needed else None)


class _KeyHeader(Struct):
    key: Key = msgspec.field(name="Idempotency-Key")


async def _pass_on(caller: Caller, request: Request[Any]) -> Any:
    return await caller.me.link.call(request)


def _convert(texts: dict[str, Any], kind: type[Struct]) -> Any:
    return read_body(lambda _: msgspec.convert(texts, kind, strict=False), b"")


def _struct(name: str, fields: Iterable[FieldInfo], more: list[Any]) -> type[Struct]:
    def declared(field: FieldInfo) -> tuple[Any, ...]:
        if field.default_factory is not NODEFAULT:
            return field.name, field.type, msgspec.field(default_factory=field.default_factory)
        if isinstance(raw := field.default, msgspec.Raw):
            # A schema cannot show such a default.
            return field.name, field.type, msgspec.field(default_factory=lambda: raw)
        return field.name, field.type, field.default

    return msgspec.defstruct(name, [*map(declared, fields), *more], kw_only=True, forbid_unknown_fields=True)
