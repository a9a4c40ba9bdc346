"""Why a call may not run, and what to do about it."""

from ayenay.core.legible import safe
from ayenay.integrations import telling
from ayenay.wire.errors import Code, Error
from ayenay.wire.quorum import Decision
from ayenay.wire.words import State
from ayenay_services.cli.hook.process import BEFORE, INSTALL, Denial

# Claude Code shows at most 10,000 characters of a hook's answer.
_DISSENT_CHARACTERS = 8000
_WAIT = "Meet any objection, or tell the user and repeat exactly this call, which waits for them. Do not go around it."
_MENDED_BY_INSTALL = (
    Code.UNAVAILABLE,
    Code.UNKNOWN_MEMBER,
    Code.BAD_CREDENTIALS,
    Code.BAD_SETTINGS,
    Code.CANNOT_PASS,
    Code.REVOKED,
)


def of_a_decision(decision: Decision, trouble: str | None) -> Denial:
    id = decision.id
    if decision.undecided:
        by_vote = decision.state is State.ESCALATED or (decision.state is State.PENDING and decision.roster.humans)
        release = f"`ayenay vote {id} approve`" if by_vote else f"`ayenay break-glass {id} --reason REASON`"
        lines = [
            f"ayenay has not let this call run yet: {id} is {decision.state}.",
            f"The user can read it with `ayenay show {id}` and let it run with {release}, in a terminal of their own.",
        ]
    else:
        why = decision.obstacle.message if decision.obstacle else decision.state
        lines = [f"ayenay refused this call: {why}."]
    lines += [f"{member} could not judge: {cause}. See `ayenay doctor`." for member, cause in decision.failures.items()]
    lines += [trouble] if trouble else []
    dissent = telling.dissent(decision)
    if len(dissent) > _DISSENT_CHARACTERS:
        dissent = f"{dissent[:_DISSENT_CHARACTERS]}\n`ayenay show {id}` has the rest."
    reason = "\n".join(filter(None, [*map(safe, lines), dissent]))
    return Denial(reason, tell_user=True, advice=_WAIT) if decision.undecided else Denial(reason, tell_user=False)


def of_a_fault(event: str, fault: Exception) -> Denial:
    lead = "ayenay could not review this call, so it may not run" if event == BEFORE else "ayenay was told no outcome"
    if not isinstance(fault, Error):
        remedy = (
            "check AYENAY_HOME" if isinstance(fault, OSError) else "check that Claude Code and ayenay are up to date"
        )
        return Denial(safe(f"{lead}: {fault}. The user should {remedy}."), tell_user=True)
    mended = fault.code in _MENDED_BY_INSTALL
    remedy = f" The user can run `{INSTALL}` in the project to mend it, or `ayenay doctor`." if mended else ""
    return Denial(safe(f"{lead}: {fault} [{fault.code}].{remedy}"), tell_user=mended)
