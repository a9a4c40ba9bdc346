"""Where a rule names them, changes of the policy and the members take a vote of their own."""

from typing import Any

import msgspec

from ayenay.core.directory import Directory
from ayenay.wire import entries
from ayenay.wire.entries import MemberEvent, PolicyApplied

_ACTIONS: dict[type[entries.Event], str] = {
    entries.PolicyApplied: "ayenay.policy.apply",
    entries.MemberEnrolled: "ayenay.member.enrol",
    entries.MemberUpdated: "ayenay.member.update",
    entries.KeysRotated: "ayenay.member.rotate",
}


def grant_needed(event: MemberEvent | PolicyApplied, directory: Directory) -> tuple[str, dict[str, Any]] | None:
    """The action and arguments that must have been approved for this change, if the policy before it says so.

    Taking trust away never waits for a vote: an admin revokes at once, and so a member replaces its own keys.
    """
    action = _ACTIONS.get(type(event))
    if action is None or not directory.rulebook.governs(action):
        return None
    if isinstance(event, PolicyApplied):
        return action, {"replaces": event.version - 1, "text": event.text}
    if isinstance(event, entries.KeysRotated) and event.by == event.member.name:
        return None
    return action, msgspec.json.decode(msgspec.json.encode(event.member))
