"""Holds what clients saw, and the exported ledger, against each promise.

It is a second, naive reading of the entries' JSON, and imports nothing of ayenay. Signatures and the tree are left
to `ayenay verify`.
"""

from tests.promises.checker import authority, claims, endings, kept, sealed, verdicts
from tests.promises.checker.history import read_history
from tests.promises.checker.seen import Seen
from tests.promises.checker.violations import Promise, Violation

__all__ = ["Promise", "Seen", "Violation", "check", "check_history"]

_CHECKS = (
    kept.lost,
    verdicts.second_verdicts,
    claims.second_claims,
    claims.void_claims,
    authority.wrong_terms,
    authority.unfounded_grants,
    authority.overridden_objections,
    authority.overspent_budgets,
    sealed.early_reads,
    endings.unfinished,
)


def check(seen, ledger):
    """`ledger` is the lines of an export, as text, bytes or dicts. Take it last, once all should have finished."""
    return check_history(seen, read_history(ledger))


def check_history(seen, history):
    return [violation for each in _CHECKS for violation in each(seen, history)]
