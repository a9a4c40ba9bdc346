"""The life of an intent. What its members report stays sealed until it ends."""

from ayenay.wire.entries.event import RecordEvent


class IntentEvent(RecordEvent, frozen=True):
    noun = "intent"


class ResultsJudged(IntentEvent, frozen=True):
    """Whom the evidence has shown right (true) or wrong. Each piece of work is judged once, or never."""

    action: str
    proposal: str
    performers: dict[str, bool]
    checkers: dict[str, bool] = {}
