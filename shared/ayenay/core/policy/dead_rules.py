"""Points out rules that can never match. What it reports is certain; it does not find every such rule."""

from collections.abc import Iterator
from typing import Any

from msgspec import UNSET

from ayenay.core.policy.conditions import Condition, Fit, glob, is_under
from ayenay.core.policy.document import Policy, Rule
from ayenay.wire.errors import Error
from ayenay.wire.words import Procedure


def dead_rules(policy: Policy) -> Iterator[str]:
    for number, rule in enumerate(policy.rules, 1):
        never = f"rule {number} ({rule.action}) can never match"
        if not rule.proposers:
            yield f"{never}: its list of proposers is empty"
        elif arg := _contradicted_argument(rule):
            yield f"{never}: no value of {arg!r} meets all of its conditions"
        else:
            for earlier_number, earlier in enumerate(policy.rules[: number - 1], 1):
                if _shadows(earlier, rule):
                    yield f"{never}: rule {earlier_number} ({earlier.action}) takes all of its proposals first"
                    break


def _contradicted_argument(rule: Rule) -> str | None:
    for first in rule.when:
        for second in (other for other in rule.when if other.arg == first.arg):
            options = _options(first)
            if options is not None and all(_fit(second, option) is Fit.NONE for option in options):
                return first.arg
            if first.lt is not UNSET and second.gt is not UNSET and first.lt <= second.gt:
                return first.arg
    return None


def _shadows(earlier: Rule, later: Rule) -> bool:
    if not _covers(earlier.action, later.action):
        return False
    # A rule that waives the vote lets a stretched wildcard fall through to later rules.
    least = Fit.EXACT if earlier.procedure is Procedure.NONE else Fit.STRETCHED
    if least is Fit.EXACT and later.procedure is not Procedure.NONE:
        globbed = {condition.arg for condition in earlier.when if condition.glob is not UNSET}
        if any(condition.arg in globbed and _options(condition) is None for condition in later.when):
            return False
    if not all(any(_covers(wide, narrow) for wide in earlier.proposers) for narrow in later.proposers):
        return False
    return all(any(_implies(narrow, wide, least) for narrow in later.when) for wide in earlier.when)


def _covers(wide: str, narrow: str) -> bool:
    """Whether every string that fits `narrow` fits `wide`."""
    return wide == narrow or (bool(glob(wide)(narrow)) and not ("?" in wide and "*" in narrow))


def _implies(narrow: Condition, wide: Condition, least: Fit) -> bool:
    if narrow.arg != wide.arg:
        return False
    if (options := _options(narrow)) is not None:
        return all(_fit(wide, option) >= least for option in options)
    return (
        _options(wide) is None
        and (wide.glob is UNSET or (narrow.glob is not UNSET and _covers(wide.glob, narrow.glob)))
        and (wide.lt is UNSET or (narrow.lt is not UNSET and narrow.lt <= wide.lt))
        and (wide.gt is UNSET or (narrow.gt is not UNSET and narrow.gt >= wide.gt))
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
