"""Finds the rule for a proposal: the first that matches, or else a critical vote in the default council."""

from functools import lru_cache
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from ayenay.core.policy.conditions import NO_FIT, Fit, glob
from ayenay.core.policy.document import SELF_GOVERNMENT, Policy, Rule, parse_policy
from ayenay.core.policy.sieve import Sieve
from ayenay.core.procedures.weighing import MORE_THAN_HALF, share
from ayenay.wire.errors import Code, Error
from ayenay.wire.words import Class, ConsensusMode, Procedure, Terms, Weighting

_LAZY_WINDOW_S = 86_400
_WEIGHTED_THRESHOLDS = {Weighting.CONFIDENCE: "3/5", Weighting.EARNED: MORE_THAN_HALF}
_MIN_VOTES = 3


class Match(Struct, frozen=True):
    """`number` counts rules from 1. `notes` say where a stretched wildcard changed the result."""

    number: int | None
    terms: Terms
    notes: tuple[str, ...] = ()


class Matcher:
    def __init__(self, policy: Policy) -> None:
        self._rules = [(rule, Match(number, terms_of(rule, policy))) for number, rule in enumerate(policy.rules, 1)]
        self._councils = policy.councils
        self._default = Match(None, terms_of(Rule("*"), policy))
        self._candidates = lru_cache(maxsize=1024)(self._find_candidates)
        # A sieve can be as large as the policy, so the actions that have the same candidates share one.
        self._sifted = lru_cache(maxsize=32)(self._sift)

    def match(self, action: str, proposer: str, args: dict[str, Any]) -> Match:
        """A wildcard that stretches over a shell operator or `..` waives no vote and lowers no threshold."""
        notes: tuple[str, ...] = ()
        looked_up: dict[str, Any] = {}
        candidates, sieve = self._sifted(self._candidates(action, proposer))
        for index in sieve.worth_trying(args):
            rule, found = candidates[index]
            if found is None:
                raise Error(
                    Code.BAD_NAME,
                    f"{action} fits the policy's rule for {rule.action} only in another letter case; spell both alike",
                )
            try:
                fit = _fit(rule, args, looked_up)
            except Error as error:
                raise Error(error.code, f"{error}, since rule {found.number} ({rule.action}) tests it") from None
            if fit is NO_FIT:
                continue
            if fit is Fit.EXACT:
                return replace(found, notes=notes) if notes else found
            stretched = f"rule {found.number} fits only by a wildcard over a shell operator or '..'"
            if rule.procedure is Procedure.DENY and not rule.shadow:
                return replace(found, notes=notes)
            if not rule.waives_the_vote:
                note = f"{stretched}, so the action is critical, at no less than its council's threshold"
                return Match(found.number, self._tightened(found.terms), (*notes, note))
            notes += (f"{stretched}, so it waives no vote",)
        return replace(self._default, notes=notes) if notes else self._default

    def _tightened(self, terms: Terms) -> Terms:
        threshold = max(terms.threshold, str(self._councils[terms.council].threshold), key=share)
        return replace(terms, procedure=Procedure.ACTIVE, window_s=0, class_=Class.CRITICAL, threshold=threshold)

    def _find_candidates(self, action: str, proposer: str) -> frozenset[int]:
        """Rules by number. That of one which fits only in another case is negative, unless both spellings stand."""
        lowered = action.lower()
        near = [
            (number, rule)
            for number, (rule, _) in enumerate(self._rules, 1)
            if glob(rule.action.lower())(lowered) and (rule.governs or not action.startswith(SELF_GOVERNMENT))
        ]
        spelt = {rule.action.lower() for _, rule in near if glob(rule.action)(action)}
        return frozenset(
            number if exact else -number
            for number, rule in near
            if ((exact := glob(rule.action)(action)) or rule.action.lower() not in spelt)
            and any(glob(pattern)(proposer) for pattern in rule.proposers)
        )

    def _sift(self, numbers: frozenset[int]) -> tuple[list[tuple[Rule, Match | None]], Sieve]:
        candidates: list[tuple[Rule, Match | None]] = []
        for number in sorted(numbers, key=abs):
            rule, found = self._rules[abs(number) - 1]
            candidates.append((rule, found if number > 0 else None))
        return candidates, Sieve([rule.when[0] if found and rule.when else None for rule, found in candidates])


def terms_of(rule: Rule, policy: Policy) -> Terms:
    council = rule.council or policy.default_council
    mode = rule.consensus_mode or ConsensusMode.PROPOSE_COMMIT
    return Terms(
        procedure=rule.effective_procedure,
        council=council,
        class_=rule.class_,
        threshold=str(rule.threshold or _WEIGHTED_THRESHOLDS.get(rule.tally) or policy.councils[council].threshold),
        humans=max(rule.humans, 1 if mode is ConsensusMode.EXTERNAL_GATE else 0),
        families=rule.families,
        veto=tuple(sorted(set(rule.veto))),
        recuse=rule.recuse or rule.weighted or mode is ConsensusMode.EXECUTE_THEN_VOTE,
        escalate=rule.escalate,
        deadline_s=float(rule.deadline),
        grant_s=float(rule.grant),
        window_s=float(rule.window or _LAZY_WINDOW_S) if rule.procedure is Procedure.LAZY else 0,
        rounds=rule.rounds,
        min_rounds=rule.min_rounds,
        anonymous=rule.anonymous,
        proof=rule.proof,
        shadow=rule.shadow,
        read_only=rule.read_only,
        performers=rule.performers,
        consensus_mode=mode,
        tally=rule.tally,
        min_votes=rule.min_votes or (_MIN_VOTES if rule.weighted else 0),
    )


def _fit(rule: Rule, args: dict[str, Any], looked_up: dict[str, Any]) -> Fit:
    fits = []
    for condition in rule.when:
        if (fit := condition.fit(args, looked_up)) is NO_FIT:
            return fit
        fits.append(fit)
    return min(fits, default=Fit.EXACT)


@lru_cache(maxsize=2)
def read_policy(text: str) -> tuple[Policy, Matcher]:
    """Each service of a process, and each receipt, needs the same policy. None of them may change it."""
    policy = parse_policy(text)
    return policy, Matcher(policy)
