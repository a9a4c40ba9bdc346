"""Who takes part, and a random policy for them."""

import nkeys

from ayenay import Credentials
from ayenay.wire.words import Kind, Member, Role

AGENTS = ("ash", "birch", "cedar", "elm", "fir")
PEOPLE = ("ana", "oak", "pine")
ACTIONS = ("job.a", "job.b")
CREDENTIALS = {
    name: Credentials(nkeys.encode_seed(name.encode().ljust(32), nkeys.PREFIX_BYTE_USER).decode())
    for name in (*AGENTS, *PEOPLE, "bot", "novice")
}

_LAZY = 'procedure = "lazy"\nwindow = "10s"'
# These take no further demands.
_PLAIN = ('procedure = "none"', 'procedure = "deny"', 'consensus_mode = "execute_then_vote"', _LAZY, _LAZY)
_VOTES = (
    *[""] * 6,
    "shadow = true",
    "rounds = 2",
    "rounds = 3\nmin_rounds = 2\nanonymous = true",
    "rounds = 3\nproof = true",
    'consensus_mode = "external_gate"',
    'tally = "confidence"\nmin_votes = 2',
    'tally = "earned"\nmin_votes = 2',
    'tally = "earned"\nmin_votes = 2\nrounds = 2',
)
_DEMANDS = (
    *[""] * 5,
    "humans = 1",
    "humans = 2",
    "families = 2",
    'veto = ["cedar"]',
    'veto = ["oak"]\nescalate = true',
    "recuse = true",
    "escalate = true",
    "escalate = true",
)


def members(pick):
    """The first is the founder. Sometimes a person sits on the council, and an agent is on trial there."""
    seated = AGENTS[: pick.choice([3, 3, 4, 5])] + pick.choice([(), (), (), ("pine",), ("novice",)])
    return [
        Member(
            name,
            Kind.HUMAN if name in PEOPLE else Kind.AGENT,
            CREDENTIALS[name].keys,
            roles=(Role.ADMIN,) * (name == "ana"),
            councils=("ops",) * (name in seated),
            family=pick.choice(["oak", "elm", "yew"]) + "s" if name in AGENTS else None,
            shadow=name == "novice",
        )
        for name in dict.fromkeys((*PEOPLE, "bot", *seated))
    ]


def settings(pick):
    return f"""
[councils.ops]
threshold = "{pick.choice(["1/5", "action", "2/3", "2/3", "charter"])}"
approvers = ["ana", "oak"]
committee = {pick.choice([["oak"], ["oak", "pine"], list(PEOPLE)])}
appeal_within = "1m"
retries = 1
health = {{ probe_every = "5s", failures = 2, degrade_after = "5s", restore_after = "5s" }}
budget = {{ decisions = {pick.choice([1, 1, 2, 20])}, time = "{pick.choice(["30s", "1h", "1h"])}" }}
ratification = {{ window = "15s", undo_grace = "5s" }}
[classes.consensus]
on_silence = "{pick.choice(["ratify", "escalate"])}"
[[rules]]
action = "revert"
class = "routine"
"""


def rule(pick, action, simple=False):
    """A `simple` one mostly lets an outage lead to provisional grants."""
    procedure = pick.choice(["", "", "", _LAZY, "rounds = 2"] if simple else _PLAIN + _VOTES)
    classes = ["routine", "routine", "consensus", "emergency"] + ["critical"] * (procedure != _LAZY) * (2 - simple)
    return f"""
[[rules]]
action = "{action}"
class = "{pick.choice(classes)}"
deadline = "45s"
grant = "20s"
performers = ["*"]
{procedure}
{"" if procedure in _PLAIN else pick.choice(["", "", "", "", "recuse = true"] if simple else _DEMANDS)}
"""
