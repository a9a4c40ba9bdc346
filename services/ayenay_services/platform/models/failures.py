"""Why a call to a model failed. A cause is always in our words: an endpoint's may quote the key or the prompt."""

import re
from enum import StrEnum


class Cause(StrEnum):
    WRONG_KEY = "wrong key"
    NO_ACCESS = "the key is denied access"
    NO_CREDIT = "out of credit"
    UNKNOWN_MODEL = "unknown model"
    NOT_FOUND = "unknown model or path"
    RATE_LIMIT = "rate limit"
    TIME_OUT = "time-out"
    UNREACHABLE = "endpoint unreachable"
    SERVER_ERROR = "server error"
    NOT_THE_PROTOCOL = "not a chat-completions endpoint"
    TOO_LONG = "too long for the model"
    REFUSED = "request refused"


REMEDIES = {
    Cause.WRONG_KEY: "correct the variable that `key_env` names, and restart it",
    Cause.NO_ACCESS: "give the key access to the model",
    Cause.NO_CREDIT: "add credit to the key's account",
    Cause.UNKNOWN_MODEL: "correct `model`, and restart it",
    Cause.NOT_FOUND: "check `model` and `endpoint`, which usually ends in /v1",
    Cause.RATE_LIMIT: "lower `concurrency`, or have the limit raised",
    Cause.TIME_OUT: "raise `timeout`, or use a faster model",
    Cause.UNREACHABLE: "check `endpoint`, its certificate and the network",
    Cause.SERVER_ERROR: "see the endpoint's log or status page",
    Cause.NOT_THE_PROTOCOL: "check `endpoint`, which usually ends in /v1",
    Cause.TOO_LONG: "lower `max_tokens`, or use a model with a longer context",
    Cause.REFUSED: "check `parameters`, `json_schema` and `max_tokens`",
}
# Asking again at once cannot help.
LASTING = {Cause.WRONG_KEY, Cause.NO_CREDIT, Cause.UNKNOWN_MODEL, Cause.NOT_FOUND}
# The fault may lie with one prompt, so it says nothing about the next.
OF_THE_REQUEST = {Cause.TOO_LONG, Cause.REFUSED}

_BY_STATUS = {
    401: Cause.WRONG_KEY,
    402: Cause.NO_CREDIT,
    403: Cause.NO_ACCESS,
    408: Cause.TIME_OUT,
    413: Cause.TOO_LONG,
    429: Cause.RATE_LIMIT,
    504: Cause.TIME_OUT,
}
# Endpoints disagree on the status for these.
_BY_WORDS = {
    Cause.TOO_LONG: re.compile(r"context[ _](length|size|window)|prompt is too long"),
    Cause.WRONG_KEY: re.compile(r"(invalid|incorrect|valid)[ _]api[ _]key|api[ _]key[ _](not valid|invalid)"),
    Cause.UNKNOWN_MODEL: re.compile(
        r"(unknown|invalid|no such|not a valid)[ _]model|\bmodel.{0,100}(not[ _]found|not exist)"
    ),
}
_ERROR_CHARACTERS = 2000


class ModelFailure(Exception):
    """`billable` is False where the model cannot have worked on the prompt."""

    def __init__(self, cause: Cause, *, billable: bool = False, retry_after_s: float = 0) -> None:
        super().__init__(cause)
        self.cause = cause
        self.billable = billable
        self.retry_after_s = retry_after_s


def cause_of(status: int, body: str) -> Cause:
    words = body[:_ERROR_CHARACTERS].lower()
    if "insufficient_quota" in words:
        return Cause.NO_CREDIT
    if status in _BY_STATUS:
        return _BY_STATUS[status]
    if status >= 500:
        return Cause.SERVER_ERROR
    if status < 400 or status == 405:
        return Cause.NOT_THE_PROTOCOL
    otherwise = Cause.NOT_FOUND if status == 404 else Cause.REFUSED
    return next((cause for cause, pattern in _BY_WORDS.items() if pattern.search(words)), otherwise)
