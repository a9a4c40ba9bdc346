"""Every refusal has a code for programs and a message for people."""

from enum import StrEnum
from typing import Any, Self

import msgspec


class Code(StrEnum):
    # The request itself.
    MALFORMED = "malformed"
    TOO_LARGE = "too_large"
    TOO_DEEP = "too_deep"
    UNKNOWN_VERB = "unknown_verb"
    FOREIGN_REPLY = "foreign_reply"
    FOREIGN_HOST = "foreign_host"
    NOT_FOUND = "not_found"
    AMBIGUOUS_ID = "ambiguous_id"
    CONFLICT = "conflict"
    CREDENTIAL = "credential"
    UNKNOWN_CHANNEL = "unknown_channel"
    NO_TERRITORY = "no_territory"

    # Who is asking.
    BAD_CREDENTIALS = "bad_credentials"
    UNKNOWN_MEMBER = "unknown_member"
    REVOKED = "revoked"
    FORBIDDEN = "forbidden"

    # The roster and the policy.
    BAD_NAME = "bad_name"
    BAD_POLICY = "bad_policy"
    UNKNOWN_COUNCIL = "unknown_council"
    COUNCIL_FULL = "council_full"
    LAST_ADMIN = "last_admin"
    NEEDS_VOTE = "needs_vote"

    # Proposing and voting.
    BAD_ARGUMENT = "bad_argument"
    CANNOT_PASS = "cannot_pass"
    TOO_MANY_OPEN = "too_many_open"
    TOO_MANY_TRIES = "too_many_tries"
    NOT_ON_COUNCIL = "not_on_council"
    BAD_SIGNATURE = "bad_signature"
    ALREADY_VOTED = "already_voted"
    WRONG_STATE = "wrong_state"

    # Claiming.
    UNDECIDED = "undecided"
    REJECTED = "rejected"
    EXPIRED = "expired"
    WITHDRAWN = "withdrawn"
    ALREADY_CLAIMED = "already_claimed"
    ARGS_CHANGED = "args_changed"
    APPROVER_REVOKED = "approver_revoked"
    POLICY_CHANGED = "policy_changed"
    FROZEN = "frozen"
    UNDER_APPEAL = "under_appeal"

    # Proving.
    UNVERIFIED = "unverified"
    FORK = "fork"
    ROLLBACK = "rollback"

    # Faults. The client retries the first two by itself.
    BUSY = "busy"
    UNAVAILABLE = "unavailable"
    INTERNAL = "internal"
    BAD_SETTINGS = "bad_settings"
    STACK_FAILED = "stack_failed"


class Problem(msgspec.Struct, frozen=True, omit_defaults=True):
    """An error as data. The code is a plain string, since a newer service may know more of them."""

    code: str
    message: str
    # With `needs_vote`: the action and the arguments to propose.
    propose: tuple[str, dict[str, Any]] | None = None
    # With `credential`, for a signed request: the `reason` and `remarks` to sign instead.
    redacted: dict[str, str] | None = None


class Failure(msgspec.Struct, frozen=True):
    """The reply to a request that was refused or failed."""

    error: Problem


class Error(Exception):
    """A refusal or a fault. `code` is one of `Code`'s values."""

    def __init__(
        self,
        code: str,
        message: str,
        propose: tuple[str, dict[str, Any]] | None = None,
        redacted: dict[str, str] | None = None,
    ) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message
        self.propose = propose
        self.redacted = redacted

    def __str__(self) -> str:
        return self.message

    @classmethod
    def of(cls, problem: Problem) -> Self:
        return cls(problem.code, problem.message, problem.propose, problem.redacted)

    @property
    def problem(self) -> Problem:
        return Problem(self.code, self.message, self.propose, self.redacted)

    @property
    def passing(self) -> bool:
        """Whether the same request may succeed if it is sent again."""
        return self.code in (Code.BUSY, Code.UNAVAILABLE)
