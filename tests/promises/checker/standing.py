"""The members, policy, modes, budgets and freezes in force at one place in the ledger."""

import re
import tomllib
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from fnmatch import fnmatchcase
from fractions import Fraction

_MEMBER_KINDS = ("member_enrolled", "member_updated", "keys_rotated", "member_revoked")
_NAMED = {"action": "3/5", "policy": "4/5", "charter": "1/1"}
_BY_TALLY = {"confidence": "3/5", "earned": ">1/2"}
_UNITS_S = {"d": 86_400, "h": 3_600, "m": 60, "s": 1, "ms": 0.001}
# What a frozen rule means by the keys that it leaves out.
_UNSAID = {"shadow": False, "tally": "heads", "rounds": 1, "min_rounds": 1, "proof": False, "anonymous": False}
_DEMANDS = {"class": "critical", "families": 0, "escalate": False, "consensus_mode": "propose_commit", **_UNSAID}


def span(text):
    parts = re.findall(r"([\d.]+) ?(ms|[dhms])", text)
    return timedelta(seconds=sum(float(amount) * _UNITS_S[unit] for amount, unit in parts))


def with_defaults(rule):
    return _UNSAID | {"min_votes": 0, "window_s": 0} | rule


@dataclass(frozen=True)
class Standing:
    members: dict = field(default_factory=dict)
    policy: dict = field(default_factory=dict)
    modes: dict = field(default_factory=dict)
    extensions: dict = field(default_factory=dict)
    freezes: dict = field(default_factory=dict)

    def after(self, event):
        match event["kind"]:
            case kind if kind in _MEMBER_KINDS:
                return replace(self, members=self.members | {event["member"]["name"]: event["member"]})
            case "policy_applied":
                return replace(self, policy=tomllib.loads(event["text"].lstrip("\ufeff")))
            case "mode_changed":
                return replace(self, modes=self.modes | {event["council"]: event})
            case "budget_extended":
                return replace(self, extensions=self.extensions | {(event["council"], event["episode"]): event})
            case "freeze_set":
                return replace(self, freezes=self.freezes | {event["pattern"]: event["until"]})
        return self

    def serves(self, name):
        return name in self.members and not self.members[name]["revoked"]

    def is_person(self, name):
        return name in self.members and self.members[name]["kind"] == "human"

    def seated(self, council):
        on_it = (name for name, each in self.members.items() if council in each["councils"] and not each["shadow"])
        return set(filter(self.serves, on_it))

    def approvers(self, council):
        admins = [name for name, each in self.members.items() if "admin" in each["roles"]]
        named = self._council(council).get("approvers", admins)
        return {name for name in named if self.serves(name) and self.is_person(name)}

    def outage(self, council):
        mode = self.modes.get(council)
        return mode if mode and mode["mode"] == "degraded" else None

    def budget(self, outage):
        """How many provisional decisions each proposer has, and until when."""
        stated = self._council(outage["council"]).get("budget", {})
        added = self.extensions.get((outage["council"], outage["episode"]), {"decisions": 0, "time_s": 0})
        lasts = span(stated.get("time", "24h")) + timedelta(seconds=added["time_s"])
        return stated.get("decisions", 20) + added["decisions"], datetime.fromisoformat(outage["since"]) + lasts

    def silence_ratifies(self, class_):
        usual = "ratify" if class_ == "routine" else "escalate"
        return self.policy.get("classes", {}).get(class_, {}).get("on_silence", usual) == "ratify"

    def frozen(self, action, at):
        ends = (until for pattern, until in self.freezes.items() if until and fnmatchcase(action, pattern))
        return any(at < datetime.fromisoformat(until) for until in ends)

    def gives(self, opened):
        """Whether the policy can give this proposal its rule. A rule with conditions is taken to match or not."""
        action, frozen = opened["action"], opened["rule"]
        for rule in self.policy.get("rules", ()):
            proposers = rule.get("proposer", "*")
            proposers = [proposers] if isinstance(proposers, str) else proposers
            governs = [each.startswith(("ayenay.policy.", "ayenay.member.")) for each in (action, rule["action"])]
            fits = fnmatchcase(action, rule["action"]) and governs != [True, False]
            if fits and any(fnmatchcase(opened["proposer"], each) for each in proposers):
                # A wildcard that stretches over a shell operator makes a rule critical and active.
                tightened = rule | {
                    "class": "critical",
                    "procedure": "active",
                    "threshold": frozen["threshold"].lstrip(">"),
                }
                if self._states(rule, frozen) or (rule.get("when") and self._states(tightened, frozen)):
                    return True
                if not rule.get("when"):
                    return False
        return self._states({}, frozen)

    def _states(self, rule, frozen):
        council = rule.get("council") or self.policy.get("default_council")
        council = council or next(iter(self.policy.get("councils") or ["default"]))
        threshold = rule.get("threshold") or _BY_TALLY.get(rule.get("tally"))
        threshold = threshold or self._council(council).get("threshold", "2/3")
        shares = [Fraction(_NAMED.get(each, each).lstrip(">")) for each in (threshold, frozen["threshold"])]
        procedures = [rule["procedure"]] if "procedure" in rule else ["active", *["none"] * rule.get("read_only", 0)]
        return (
            all(frozen[key] == rule.get(key, usual) for key, usual in _DEMANDS.items())
            and frozen["council"] == council
            and frozen["procedure"] in procedures
            and shares[0] == shares[1]
            and frozen["humans"] == max(rule.get("humans", 0), rule.get("consensus_mode") == "external_gate")
            and set(frozen["veto"]) == set(rule.get("veto", ()))
            and frozen["recuse"] >= rule.get("recuse", False)
        )

    def _council(self, name):
        return self.policy.get("councils", {}).get(name, {})
