"""An objection counts against an action and its arguments, even if it comes after its proposal has closed."""

from ayenay.core import values
from ayenay_services.platform.batch import read_texts
from ayenay_services.platform.runtime import Runtime
from ayenay_services.quorum import queries


async def fingerprint_of(runtime: Runtime, sender: str, id: str) -> str | None:
    """A closed case has dropped its own. None if its arguments were erased."""
    async with runtime.reading(sender) as (db, _):
        case = await queries.find(db, id)
        if case.fingerprint:
            return case.fingerprint
        opened = case.proposal.opened
        args = (await read_texts(db, [case.proposal.seq])).get(opened.args)
    return values.action_fingerprint(opened.action, values.fingerprint(values.decode(args.text))) if args else None
