"""The features by which a person steps in: on a decision, on a kind of action, or on a token."""

import secrets
from functools import partial

import ayenay
from ayenay.wire.words import Purpose
from benchmarks.doors.floors import Needs
from benchmarks.doors.scene import PERSON, Scene
from benchmarks.doors.trials import VOTING, WRITING, Feature, Trial, approved, stands, waiting

WHY = "The disk is nearly full."
FREEZE_S = 3600
# For those whose trial takes many times as long to stage as to run.
_FEW = 5


async def _withdraw(scene: Scene) -> Trial:
    id = (await approved(scene)).id
    return Trial((id,), ("withdrawn",), stands(scene, id, state="withdrawn"))


async def _appeal(scene: Scene) -> Trial:
    id = (await approved(scene)).id

    async def on_record() -> bool:
        return [(each.by, each.grounds) for each in (await scene.me.decision(id)).appeals] == [(PERSON, WHY)]

    return Trial((id,), (), on_record, partial(scene.other.vote, id, "approve"))


async def _freezing(scene: Scene, *, lifts: bool) -> Trial:
    pattern = f"team{secrets.token_hex(4)}.*"
    if lifts:
        await scene.me.freeze(pattern, FREEZE_S)

    async def on_record() -> bool:
        return [each.pattern for each in (await scene.me.oversight()).freezes] == ([] if lifts else [pattern])

    return Trial((pattern,), (), on_record, None if lifts else partial(scene.me.freeze, pattern, 0))


async def _break_glass(scene: Scene) -> Trial:
    ballot = await waiting(scene)
    on_record = stands(scene, ballot.id, state="provisional", break_glass_reason=WHY)
    return Trial((ballot.id, ballot.digest), (), on_record, partial(scene.other.withdraw, ballot.id))


async def _under_review(scene: Scene) -> ayenay.Ballot:
    """Broken glass gives a provisional grant with no outage."""
    ballot = await waiting(scene)
    await scene.me.break_glass(ballot.id, WHY)
    await scene.other.claim(ballot.id, ballot.args)
    await scene.other.outcome(ballot.id, "succeeded")
    review = await scene.me.ballot(ballot.id)
    if review.purpose is not Purpose.RATIFICATION:
        raise RuntimeError(f"expected a ballot to ratify, and got one for {review.purpose}")
    return review


async def _ratify(scene: Scene) -> Trial:
    ballot = await _under_review(scene)
    return Trial((ballot.id, ballot.digest, ballot.round), (), stands(scene, ballot.id, ratification="ratified"))


async def _undo(scene: Scene) -> Trial:
    ballot = await _under_review(scene)
    await scene.me.cast(ballot, ayenay.Vote("reject"))
    return Trial((ballot.id,), (), stands(scene, ballot.id, undo_state="done"))


async def _erase(scene: Scene) -> Trial:
    decision = await approved(scene)
    await scene.me.claim(decision.id, decision.args)
    await scene.me.outcome(decision.id, "succeeded")
    return Trial((decision.id,), ("args",), stands(scene, decision.id, args=None))


async def _live_tokens(scene: Scene, label: str) -> list[str]:
    return [each.id for each in await scene.me.tokens() if (each.label, each.state) == (label, "live")]


async def _issue_token(scene: Scene) -> Trial:
    label = secrets.token_hex(4)

    async def on_record() -> bool:
        return len(await _live_tokens(scene, label)) == 1

    async def tidy() -> None:
        await scene.me.revoke_token(*await _live_tokens(scene, label))

    return Trial((label,), (), on_record, tidy)


async def _revoke_token(scene: Scene) -> Trial:
    _, token = await scene.me.create_token(label=(label := secrets.token_hex(4)))

    async def on_record() -> bool:
        return not await _live_tokens(scene, label)

    return Trial((token.id,), ("revoked",), on_record)


INTERVENTIONS = {
    "withdraw": Feature(_withdraw, lambda _: WRITING, ("council",), most_calls=_FEW),
    # The arguments are read again, for the ballot of the one person who hears it.
    "appeal": Feature(_appeal, lambda _: WRITING + Needs(reads=1, passed=1), ("council", "args"), most_calls=_FEW),
    "freeze": Feature(partial(_freezing, lifts=False), lambda _: WRITING, ("rules",)),
    "lift": Feature(partial(_freezing, lifts=True), lambda _: WRITING, ("rules",)),
    "break_glass": Feature(_break_glass, lambda _: VOTING, ("args",), most_calls=_FEW),
    "ratify": Feature(_ratify, lambda _: VOTING, ("args",), most_calls=_FEW),
    # A person records it as done.
    "undo": Feature(_undo, lambda _: WRITING, most_calls=_FEW),
    # The text is found by its part's name, and then deleted.
    "erase": Feature(_erase, lambda _: WRITING + Needs(reads=1), ("council", "args"), most_calls=_FEW),
    "issue_token": Feature(_issue_token, lambda _: WRITING + Needs(signed=1, checked=1)),
    "revoke_token": Feature(_revoke_token, lambda _: WRITING),
}
