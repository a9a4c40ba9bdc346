"""Reads an export in one pass, and sorts its entries by proposal."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from hashlib import sha256

import msgspec

from tests.promises.checker.standing import Standing, with_defaults
from tests.promises.checker.story import Entry, Story


@dataclass
class History:
    # By number. One that is still sealed is None.
    entries: list = field(default_factory=list)
    stories: dict = field(default_factory=dict)
    # How many entries the checkpoint covers, and the numbers of the lines that are out of place.
    size: int = 0
    misplaced: list = field(default_factory=list)


def read_history(ledger):
    lines = (each if isinstance(each, dict) else msgspec.json.decode(each) for each in ledger)
    history, standing = History(size=int(next(lines)["head"]["checkpoint"].split("\n")[1])), Standing()
    for line in lines:
        if line["seq"] != len(history.entries):
            history.misplaced.append(line["seq"])
        entry = _entry(line, standing) if "entry" in line else None
        history.entries.append(entry)
        if entry is None:
            continue
        if entry.kind == "proposal_opened":
            history.stories[entry.event["id"]] = Story(entry)
        elif story := history.stories.get(entry.event.get("id")):
            story.add(entry)
        else:
            standing = standing.after(entry.event)
    return history


def _entry(line, standing):
    entry = msgspec.json.decode(line["entry"])
    event = entry["event"]
    event.pop("signature", None)
    if event["kind"] == "proposal_opened":
        event["rule"], event["roster"] = _shared(msgspec.json.encode([event["rule"], event["roster"]]))
    attached = line.get("attachments", ())
    texts = {sha256((each["salt"] + each["text"]).encode()).hexdigest(): each["text"] for each in attached}
    return Entry(entry["seq"], datetime.fromisoformat(entry["at"]), event["kind"], event, texts, standing)


@lru_cache(maxsize=256)
def _shared(encoded):
    """Most proposals have the same rule and roster, which would otherwise be most of the memory."""
    rule, roster = msgspec.json.decode(encoded)
    return with_defaults(rule), roster
