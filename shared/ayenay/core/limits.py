"""Every bound that a user can meet."""

from ayenay.wire.errors import Code, Error

KIB = 1024

ARGS_BYTES = 512 * KIB
ARGS_DEPTH = 32
TEXT_BYTES = 64 * KIB
POLICY_BYTES = 512 * KIB
REQUEST_BYTES = 2048 * KIB
HEADER_BYTES = 8 * KIB
COUNCIL_MEMBERS = 64
CONTEXT_BYTES = 512 * KIB
OPEN_CONSULTATIONS = 100
OPEN_INTENTS = 1_000
ROUNDS = 5
DELIBERATION_S = 3600
OPEN_PROPOSALS = 10_000
REQUESTS_PER_S = 5_000
LIVE_TOKENS = 100
# Over HTTP: the longest long poll, and the long polls and streams, and the exports, that one member may have open.
WAIT_S = 300
OPEN_WAITS = 1_000
OPEN_EXPORTS = 2

PAGE_ROWS = 200
PAGE_BYTES = 2048 * KIB


def check_size(what: str, size_bytes: int, limit_bytes: int) -> None:
    if size_bytes > limit_bytes:
        raise Error(Code.TOO_LARGE, f"{what}: {size_bytes:,} bytes is over the limit of {limit_bytes // KIB} KiB")


def check_text(what: str, text: str | None, limit_bytes: int = TEXT_BYTES) -> None:
    try:
        check_size(what, len((text or "").encode()), limit_bytes)
    except UnicodeEncodeError:
        raise Error(Code.MALFORMED, f"{what}: the text is not valid Unicode") from None
