"""Each feature: what it is given, what its reply must say, what must then be on record, and the least that it needs."""

import secrets
from collections.abc import Awaitable, Callable

import msgspec

from benchmarks.doors.cases import BY_HAND, LISTED, Axis, Case
from benchmarks.doors.floors import Needs
from benchmarks.doors.interventions import INTERVENTIONS
from benchmarks.doors.scene import Scene
from benchmarks.doors.trials import READING, VOTING, WRITING, Feature, Trial, approved, stands, waiting

QUESTION = "Why does the replica lag, and is this migration safe to run while it does?"
_BALLOTS = 3


def _decided(execution: str, *says: str) -> Callable[[Scene], Awaitable[Trial]]:
    async def trial(scene: Scene) -> Trial:
        args = scene.case.arguments()

        async def on_record() -> bool:
            [last] = await scene.me.log(limit=1)
            found = last.args, last.state, last.execution, len(last.votes)
            return found == (args, "approved", execution, len(scene.case.voters))

        return Trial((args,), says, on_record)

    return trial


async def _claim(scene: Scene) -> Trial:
    decision = await approved(scene)
    on_record = stands(scene, decision.id, state="approved", execution="succeeded")
    return Trial((decision.id, decision.args), ("succeeded",), on_record)


async def _vote(scene: Scene) -> Trial:
    ballot = await waiting(scene)
    return Trial((ballot.id, ballot.digest), (), stands(scene, ballot.id, state="approved", execution="unclaimed"))


async def _show(scene: Scene) -> Trial:
    decision = await approved(scene)
    return Trial((decision.id,), (decision.args["revision"], "approved", scene.case.voters[-1]))


async def _inbox(scene: Scene) -> Trial:
    for _ in range(_BALLOTS - len(await scene.me.inbox())):
        await scene.other.propose(BY_HAND, scene.case.arguments())
    return Trial((), tuple(ballot.id[:8] for ballot in await scene.me.inbox()))


def _rows(case: Case) -> int:
    """As many as fit on one page."""
    return 3 if case.bulk else 20


async def _log(scene: Scene) -> Trial:
    ids = [(await approved(scene, LISTED)).id[:8] for _ in range(_rows(scene.case))]
    return Trial(({"state": "approved", "action": "listed.*"},), tuple(ids))


async def _apply(scene: Scene) -> Trial:
    text = scene.case.policy()

    async def on_record() -> bool:
        return (await scene.me.policy()).text == text

    return Trial((text,), ("version",), on_record)


async def _explain(scene: Scene) -> Trial:
    return Trial((scene.case.arguments(),), (rf'(Rule |"number":){scene.case.rules}\b',))


async def _receipt(scene: Scene) -> Trial:
    decision = await approved(scene)
    return Trial((decision.id,), (decision.id, decision.args["revision"], "attestation_hash"))


async def _send(_: Scene) -> Trial:
    return Trial((f"The backup finished at noon, and holds {secrets.randbelow(10**6):,} invoices.",), ("(?i)cleared",))


async def _consult(scene: Scene) -> Trial:
    return Trial((scene.case.voters, msgspec.json.encode(scene.case.arguments()).decode()), ("Only one node answered",))


async def _intent(scene: Scene) -> Trial:
    return Trial((scene.case.arguments(),), ("succeeded",))


async def _names_the_voters(scene: Scene) -> Trial:
    return Trial((), scene.case.voters)


async def _add_member(scene: Scene) -> Trial:
    name = f"bot-{secrets.token_hex(4)}"

    async def on_record() -> bool:
        return any(member.name == name for member in await scene.me.members())

    return Trial((name,), (name,), on_record)


def _deciding(case: Case) -> Needs:
    """The proposal and its reply, a ballot, a vote and a reply for each voter, and the verdict."""
    voters = len(case.voters)
    return Needs(trips=1.5 + 1.5 * voters, signed=voters, checked=voters, commits=2, passed=1 + voters, stored=1)


def _consulting(case: Case) -> Needs:
    nodes = len(case.voters)
    return Needs(trips=1.5 + 1.5 * nodes, commits=3, passed=1 + nodes, stored=1)


def _showing(case: Case, decisions: int = 1) -> Needs:
    return READING + Needs(passed=decisions, listed=decisions * len(case.voters))


_CLAIMING = Needs(trips=2, commits=2, passed=1)
_ALL: tuple[Axis, ...] = ("council", "args", "rules")

FEATURES = {
    "decide": Feature(_decided("unclaimed", "approved"), _deciding, _ALL),
    "claim": Feature(_claim, lambda _: _CLAIMING, _ALL),
    # A tool call: the decision, the claim and the outcome.
    "guard": Feature(_decided("succeeded"), lambda case: _deciding(case) + _CLAIMING, _ALL),
    "vote": Feature(_vote, lambda _: VOTING, ("args",)),
    "show": Feature(_show, _showing, _ALL, reads=True),
    "inbox": Feature(_inbox, lambda _: READING + Needs(passed=_BALLOTS), ("args",), reads=True),
    "log": Feature(_log, lambda case: _showing(case, _rows(case)), _ALL, reads=True),
    "apply": Feature(_apply, lambda _: Needs(trips=1, commits=1, policies=1), ("rules", "council")),
    "explain": Feature(_explain, lambda _: READING + Needs(passed=1), _ALL, reads=True),
    "receipt": Feature(
        _receipt, lambda case: READING + Needs(signed=1, checked=len(case.voters), passed=1), _ALL, reads=True
    ),
    "send": Feature(_send, lambda _: WRITING),
    "consult": Feature(_consult, _consulting, ("council", "args")),
    # It is submitted, proposed, performed and checked, and its submitter is told.
    "intent": Feature(_intent, lambda _: Needs(trips=5.5, commits=4, passed=4, stored=1), _ALL),
    "trust": Feature(_names_the_voters, lambda _: READING, ("council",), reads=True),
    "status": Feature(_names_the_voters, lambda _: Needs(trips=4, reads=4), ("council", "rules"), reads=True),
    "members": Feature(_names_the_voters, lambda _: READING, ("council",), reads=True),
    "add_member": Feature(_add_member, lambda _: Needs(trips=1, signed=2, checked=1, commits=1), ("council", "rules")),
    **INTERVENTIONS,
}
