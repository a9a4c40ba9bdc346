"""Stops calls to an endpoint that keeps failing, and lets one through now and then to see if it is back."""

from ayenay_services.platform.models.failures import LASTING, Cause, ModelFailure

_FAILURES_IN_A_ROW = 3
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 1.0, 60.0
# A garbled Retry-After must not take a model away for good.
_LONGEST_RETRY_AFTER_S = 3600.0


class Breaker:
    def __init__(self) -> None:
        self._failures = 0
        self._pause_s = 0.0
        self._open_until = 0.0
        self._asked_to_wait_until = 0.0
        self._trial_until = 0.0
        self._cause: Cause | None = None

    def admit(self, now: float, timeout_s: float) -> None:
        """Raises the latest failure's cause, unless the call may go ahead."""
        if self._cause and now < max(self._open_until, self._asked_to_wait_until, self._trial_until):
            raise ModelFailure(self._cause)
        if self._pause_s:
            # A trial that is cancelled never reports back, so its turn runs out.
            self._trial_until = now + timeout_s

    def answered(self) -> None:
        """A Retry-After stands: this answer may be to a call that was sent before it."""
        self._failures, self._pause_s, self._open_until, self._trial_until = 0, 0.0, 0.0, 0.0

    def failed(self, failure: ModelFailure, now: float) -> None:
        self._cause, self._failures, self._trial_until = failure.cause, self._failures + 1, 0.0
        wait_s = min(failure.retry_after_s, _LONGEST_RETRY_AFTER_S)
        self._asked_to_wait_until = max(self._asked_to_wait_until, now + wait_s)
        # Calls that were under way when it opened do not lengthen the pause.
        if now >= self._open_until and (
            self._pause_s or failure.cause in LASTING or self._failures >= _FAILURES_IN_A_ROW
        ):
            self._pause_s = min(2 * self._pause_s or _FIRST_PAUSE_S, _LONGEST_PAUSE_S)
            self._open_until = now + self._pause_s
