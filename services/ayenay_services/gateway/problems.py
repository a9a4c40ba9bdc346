"""Every error as RFC 9457 problem details, with the same `code` as on the bus."""

from http import HTTPStatus
from typing import Any

import msgspec
import structlog
from litestar import Response
from litestar.exceptions import HTTPException

from ayenay.core import limits
from ayenay.wire.errors import Code, Error
from ayenay_services.platform.bodies import encode

MEDIA_TYPE = "application/problem+json"

_CODES = {
    400: (Code.MALFORMED, Code.TOO_DEEP, Code.BAD_NAME, Code.AMBIGUOUS_ID),
    401: (Code.BAD_CREDENTIALS,),
    403: (Code.FORBIDDEN, Code.NOT_ON_COUNCIL),
    404: (Code.NOT_FOUND, Code.UNKNOWN_MEMBER),
    405: (Code.UNKNOWN_VERB,),
    413: (Code.TOO_LARGE,),
    421: (Code.FOREIGN_HOST,),
    422: (
        Code.CREDENTIAL,
        Code.UNKNOWN_CHANNEL,
        Code.UNKNOWN_COUNCIL,
        Code.NO_TERRITORY,
        Code.BAD_POLICY,
        Code.BAD_ARGUMENT,
        Code.BAD_SIGNATURE,
        Code.CANNOT_PASS,
    ),
    429: (Code.BUSY, Code.TOO_MANY_OPEN, Code.TOO_MANY_TRIES),
    500: (Code.INTERNAL, Code.BAD_SETTINGS, Code.STACK_FAILED, Code.FOREIGN_REPLY),
    503: (Code.UNAVAILABLE,),
}
_STATUSES = {str(code): status for status, codes in _CODES.items() for code in codes}

log = structlog.get_logger()


class ProblemDetails(msgspec.Struct, frozen=True, omit_defaults=True):
    """A refusal or a fault. Programs go by `code`, and `detail` is for people."""

    status: int
    title: str
    code: str
    detail: str
    # With `needs_vote`: the action and the arguments to propose.
    propose: tuple[str, dict[str, Any]] | None = None
    # With `credential`, for a signed vote: the `reason` and `remarks` to sign instead.
    redacted: dict[str, str] | None = None


def status_of(error: Error) -> int:
    """Any refusal that is not listed says that the request conflicts with how things stand."""
    return _STATUSES.get(error.code, 409)


def details(error: Error, status: int | None = None) -> ProblemDetails:
    status = status or status_of(error)
    # A message may quote what the caller sent, which need not be valid Unicode.
    detail = error.message.encode(errors="replace").decode()
    return ProblemDetails(status, HTTPStatus(status).phrase, error.code, detail, error.propose, error.redacted)


def respond(_: object, fault: Exception) -> Response[bytes]:
    """The exception handler of every route."""
    headers: dict[str, str] = {}
    if isinstance(fault, Error):
        problem = details(fault)
    elif isinstance(fault, HTTPException) and fault.status_code < 500:
        code, headers = _CODES.get(fault.status_code, _CODES[400])[0], dict(fault.headers or {})
        over = f"the request's body is over its limit, which for the API is {limits.REQUEST_BYTES:,} bytes"
        problem = details(Error(code, over if code is Code.TOO_LARGE else fault.detail), fault.status_code)
    else:
        log.error("an HTTP request failed", exc_info=fault)
        problem = details(Error(Code.INTERNAL, "the gateway failed; its log has the cause"))
    if problem.status == 401:
        headers["WWW-Authenticate"] = 'Bearer realm="ayenay"'
    elif problem.code in (Code.BUSY, Code.UNAVAILABLE):
        headers["Retry-After"] = "1"
    return Response(encode(problem), status_code=problem.status, media_type=MEDIA_TYPE, headers=headers)
