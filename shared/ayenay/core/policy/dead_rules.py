"""Points out rules that can never match. What it reports is certain; it does not find every such rule."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from decimal import Decimal
from typing import Any

from msgspec import UNSET

from ayenay.core import values
from ayenay.core.policy.conditions import (
    Condition,
    Fit,
    as_folder,
    fixed_start,
    glob,
    has_wildcard,
    is_stretched,
    is_under,
)
from ayenay.core.policy.document import Policy, Rule
from ayenay.wire.errors import Error

# Enough to compare each of 1,000 rules with every earlier one.
_MOST_COMPARISONS = 500_000
_FOLDER_DEPTH = 8
_START_CHARACTERS = 24

# By argument, what a number must lie between.
Ranges = dict[str, tuple[Decimal, Decimal]]


def dead_rules(policy: Policy) -> Iterator[str]:
    filed: defaultdict[Hashable, list[int]] = defaultdict(list)
    comparisons, ranges = 0, dict(enumerate(map(_ranges, policy.rules), 1))
    for number, rule in enumerate(policy.rules, 1):
        never = f"rule {number} ({rule.action}) can never match"
        if not rule.proposers:
            yield f"{never}: its list of proposers is empty"
        elif arg := _contradicted_argument(rule):
            yield f"{never}: no value of {arg!r} meets all of its conditions"
        else:
            for earlier_number in sorted({each for mark in _marks(rule) for each in filed.get(mark, ())}):
                if (comparisons := comparisons + 1) > _MOST_COMPARISONS:
                    yield f"the policy is too long to check that the rules from {number} on can match"
                    return
                if _reaches_beyond(ranges[number], ranges[earlier_number]):
                    continue
                if _shadows(earlier := policy.rules[earlier_number - 1], rule):
                    yield f"{never}: rule {earlier_number} ({earlier.action}) takes all of its proposals first"
                    break
            for mark in _marks_of_the_shadowed(rule):
                filed[mark].append(number)


def _marks(rule: Rule) -> list[Hashable]:
    marks: list[Hashable] = [rule.action, *_start_marks(None, rule.action)]
    for condition in rule.when:
        marks += [*_listed_marks(condition), ("tested", condition.arg)]
        for text in (condition.glob, *(_options(condition) or ())[:1]):
            marks += _start_marks(condition.arg, text) if isinstance(text, str) else []
        for path in (condition.under, *(_options(condition) or ())[:1]):
            if isinstance(path, str):
                marks += [_folder_mark(condition.arg, path, depth) for depth in range(_FOLDER_DEPTH + 1)]
    return marks


def _marks_of_the_shadowed(rule: Rule) -> list[Hashable]:
    """Every rule that this one shadows bears one of these marks, so no other is compared with it."""
    for condition in reversed(rule.when):
        if marks := _listed_marks(condition):
            return marks
        if condition.under is not UNSET:
            return [_folder_mark(condition.arg, condition.under, _FOLDER_DEPTH)]
        if condition.glob is not UNSET and len(starts := _start_marks(condition.arg, condition.glob)) > 1:
            return starts[-1:]
    if not has_wildcard(rule.action):
        return [rule.action]
    starts = _start_marks(None, rule.action)
    return [("tested", rule.when[-1].arg)] if rule.when and len(starts) == 1 else starts[-1:]


def _start_marks(arg: str | None, text: str) -> list[Hashable]:
    """One for each start of what stands before the first wildcard, from the empty one on. None is the action."""
    fixed = fixed_start(text[:_START_CHARACTERS])
    return [("starts", arg, fixed[:length]) for length in range(len(fixed) + 1)]


def _listed_marks(condition: Condition) -> list[Hashable]:
    return [(condition.arg, values.fingerprint(option)) for option in _options(condition) or ()]


def _folder_mark(arg: str, path: str, depth: int) -> Hashable:
    return arg, *as_folder(path).split("/")[1:-1][:depth]


def _contradicted_argument(rule: Rule) -> str | None:
    for first in rule.when:
        for second in (other for other in rule.when if other.arg == first.arg):
            options = _options(first)
            if options is not None and all(_fit(second, option) is Fit.NONE for option in options):
                return first.arg
            if first.bounds and second.bounds and first.bounds[1] <= second.bounds[0]:
                return first.arg
    return None


def _ranges(rule: Rule) -> Ranges:
    """Of the arguments that it tests only once."""
    tested = Counter(condition.arg for condition in rule.when)
    return {each.arg: each.bounds for each in rule.when if each.bounds and tested[each.arg] == 1 and not _options(each)}


def _reaches_beyond(later: Ranges, earlier: Ranges) -> bool:
    """Ranges bear no marks, and this is a much quicker no than that of `_shadows`."""
    return any(arg in later and not _within(later[arg], earlier[arg]) for arg in earlier)


def _within(narrow: tuple[Decimal, Decimal], wide: tuple[Decimal, Decimal]) -> bool:
    return wide[0] <= narrow[0] and narrow[1] <= wide[1]


def _shadows(earlier: Rule, later: Rule) -> bool:
    if not _covers(earlier.action, later.action) or (later.governs and not earlier.governs):
        return False
    if not all(any(_covers(wide, narrow) for wide in earlier.proposers) for narrow in later.proposers):
        return False
    least, given = _least_fit(earlier), _least_fit(later)
    return all(any(_implies(narrow, given, wide, least) for narrow in later.when) for wide in earlier.when)


def _least_fit(rule: Rule) -> Fit:
    """A rule that waives the vote lets a stretched wildcard fall through to later rules."""
    return Fit.EXACT if rule.waives_the_vote else Fit.STRETCHED


def _covers(wide: str, narrow: str) -> bool:
    """Whether every string that fits `narrow` fits `wide`."""
    return wide == narrow or (bool(glob(wide)(narrow)) and not ("?" in wide and "*" in narrow))


def _implies(narrow: Condition, given: Fit, wide: Condition, least: Fit) -> bool:
    """Whether every value that fits `narrow` as well as `given` fits `wide` as well as `least`."""
    if narrow.arg != wide.arg:
        return False
    if (options := _options(narrow)) is not None:
        return all(_fit(wide, option) >= least for option in options)
    if wide.glob is not UNSET:
        if narrow.glob is UNSET or not _covers(wide.glob, narrow.glob):
            return False
        if least is Fit.EXACT and (given is Fit.STRETCHED or is_stretched(narrow.glob, wide.glob)):
            return False
    return (
        _options(wide) is None
        and (wide.bounds is None or (narrow.bounds is not None and _within(narrow.bounds, wide.bounds)))
        and (wide.under is UNSET or (narrow.under is not UNSET and is_under(narrow.under, wide.under)))
    )


def _options(condition: Condition) -> list[Any] | None:
    """The only values that can meet it, if they are listed."""
    if condition.equals is not UNSET:
        return [condition.equals]
    return condition.among if isinstance(condition.among, list) else None


def _fit(condition: Condition, value: Any) -> Fit:
    try:
        return condition.fit_value(value)
    except Error:
        return Fit.NONE
