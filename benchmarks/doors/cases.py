"""A base case, and the same with one thing at a time made large."""

import random
import secrets
from functools import cache
from typing import Any, Literal

import msgspec
from msgspec import Struct

from ayenay.core import limits
from benchmarks.measure import VOTERS

Axis = Literal["council", "args", "rules"]

# Every rule below is tried on each of these. They go to the council, to a person, to the pool and into the log.
VOTED, BY_HAND, POOLED, LISTED = "db.migrate", "manual.migrate", "pool.migrate", "listed.migrate"
_ROOM_BYTES = limits.ARGS_BYTES - limits.KIB
_WORDS = "order invoice customer région shipment ledger refund session audit stock".split()  # noqa: SIM905
_NEAR_MISSES = (
    'action = "service{0}.deploy.*"\nclass = "routine"',
    'action = "*.migrate"\nwhen = [{{ arg = "target.host", equals = "db-{0}.example.com" }}]\nthreshold = "2/3"',
    'action = "*.migrate"\nwhen = [{{ arg = "file", under = "/srv/team{0}" }}]\nveto = ["ash"]',
    'action = "*.migrate"\nwhen = [{{ arg = "target.schema", glob = "tenant{0}_*" }}]\nprocedure = "deny"',
    'action = "*.migrate"\nwhen = [{{ arg = "batch", gt = {0}000, lt = {0}500 }}]\nclass = "consensus"',
)
_MATCHES = (
    f'action = "{BY_HAND}"\ncouncil = "people"',
    f'action = "{POOLED}"\nread_only = true\nperformers = ["ash", "birch", "cedar"]\nanswers = 1\nchecks = 1',
    'action = "*.migrate"\nwhen = [{ arg = "target.env", in = ["staging", "prod"] }]',
)
# All must approve, so that every vote is committed before the verdict.
_COUNCILS = 'default_council = "default"\n[councils.default]\nthreshold = "1/1"\n[councils.people]\nthreshold = "1/1"\n'


class Case(Struct, frozen=True):
    name: str
    axis: Axis | None = None
    voters: tuple[str, ...] = VOTERS
    bulk: Literal["text", "fields"] | None = None
    rules: int = 10

    def arguments(self) -> dict[str, Any]:
        """Their `revision` is new each time, so that no proposal joins another."""
        return {
            "revision": secrets.token_hex(6),
            "target": {"env": "prod", "host": "pg-eu-2.example.com", "port": 5432, "schema": "billing"},
            "file": "/srv/app/migrations/0042_split_invoices.sql",
            "batch": 500,
            "sample": 0.25,
            "dry_run": False,
            "after": None,
            "sort_key": ["région", "id"],
            "note": 'Adds "due_at"',
            **({"bulk": _bulk(self.bulk)} if self.bulk else {}),
        }

    def policy(self) -> str:
        """Its first line is new each time, so that applying it is no retry."""
        misses = (_NEAR_MISSES[n % len(_NEAR_MISSES)].format(n + 1) for n in range(self.rules - len(_MATCHES)))
        rules = "".join(f"\n[[rules]]\n{rule}\n" for rule in (*misses, *_MATCHES))
        return f"# Revision {secrets.token_hex(6)}\n{_COUNCILS}{rules}"


CASES = (
    Case("base"),
    Case("long-text", "args", bulk="text"),
    Case("many-fields", "args", bulk="fields"),
    Case("1000-rules", "rules", rules=1000),
    Case("64-voters", "council", voters=(*VOTERS, *(f"voter{n}" for n in range(limits.COUNCIL_MEMBERS - len(VOTERS))))),
)


@cache
def _bulk(shape: str) -> Any:
    dice, parts, size = random.Random(0), [], 0
    while True:
        part = (_statement if shape == "text" else _row)(dice)
        if (size := size + len(msgspec.json.encode(part)) + 1) > _ROOM_BYTES:
            return "\n".join(parts) if shape == "text" else parts
        parts.append(part)


def _statement(dice: random.Random) -> str:
    one, other, number = *dice.sample(_WORDS, 2), dice.randrange(10**6)
    return dice.choice(
        (
            f'CREATE TABLE "{one}_{number}" (id bigint PRIMARY KEY, {other} text NOT NULL);',
            f"UPDATE {one} SET {other}_id = {number}, price = price * 1.{number % 97} WHERE state <> 'paid';",
            f"-- The first pass over each {one} leaves its {other} alone: see https://wiki.example.com/db/{number}",
        )
    )


def _row(dice: random.Random) -> dict[str, Any]:
    one, other = dice.sample(_WORDS, 2)
    return {
        "id": dice.randrange(10**7),
        "key": f"{one}/{dice.getrandbits(32):08x}",
        "price": dice.randrange(10**5) / 100,
        "paid": dice.random() < 0.5,
        "parent": dice.choice((None, dice.randrange(10**4))),
        "labels": {"kind": other, "tags": dice.sample(_WORDS, 2)},
    }
