"""The demo's scenes. Each checks that what it tells has happened."""

import os
import shutil
import time
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

from msgspec.structs import replace

import ayenay
from ayenay import Client, Code, Credentials, Decision, Error
from ayenay.core.notes import VerifierKey
from ayenay.verify.receipts import verify_receipt
from ayenay_services.cli.demo.stage import COUNCIL, PATIENCE_S, Stage, until
from ayenay_services.cli.demo.voters import DAY_S, NODES, VOTERS

# `degrade_after` keeps its 10 minutes, so that a slow machine cannot start an outage in the wrong scene.
POLICY = f"""
[councils.{COUNCIL}]
threshold = "2/3"
health = {{ probe_every = "200ms", restore_after = "200ms" }}

[triggers]
off = ["quorum"]

[[rules]]
action = "fs.delete"
class = "critical"

[[rules]]
action = "fs.move"
class = "routine"

[[rules]]
action = "fs.read"
read_only = true
procedure = "none"
performers = ["reader", "dreamer"]
verifiers = ["checker-*"]
"""
CHANNEL = "team"
SETTINGS = f"[channels.{CHANNEL}]\ncouncils = []\n"


async def play(url: str, admin: Credentials, folder: Path, aloud: bool) -> list[dict[str, Any]]:
    _lay_out(folder)
    async with AsyncExitStack() as exits:
        stage = Stage(url, await exits.enter_async_context(ayenay.connect(url, admin)), exits, folder, aloud)
        await stage.admin.apply_policy(POLICY)
        await stage.start_voters()
        janitor = await stage.enrol("janitor")
        spent = await _approved(stage, janitor)
        await _rejected(stage, janitor)
        await _appealed(stage, janitor)
        await _only_once(stage, janitor, spent)
        await _proved(stage, spent)
        await _gated(stage, janitor)
        await _consulted(stage, janitor)
        await _checked(stage, janitor)
        await _outage(stage, janitor)
    return stage.scenes


def _lay_out(folder: Path) -> None:
    (folder / "backup").mkdir(parents=True)
    (folder / "archive").mkdir()
    (folder / "app.conf").write_text("database = customers.db\nprices = prices.csv\n")
    ages = {"build.log": 90, "customers.db": 45, "export.csv": 3, "prices.csv": 2, "debug.log": 60}
    for name, age_days in ages.items():
        (folder / name).write_text(f"the content of {name}\n")
        os.utime(folder / name, (time.time() - age_days * DAY_S,) * 2)
    shutil.copy(folder / "build.log", folder / "backup")


async def _delete(janitor: Client, path: Path, rationale: str) -> Decision:
    """What an agent does: propose, wait, claim, act, report."""
    proposed = await janitor.propose("fs.delete", {"path": str(path)}, rationale=rationale, wait=PATIENCE_S)
    return await _carry_out(janitor, proposed.id, path)


async def _carry_out(janitor: Client, id: str, path: Path) -> Decision:
    # Two votes are enough. The third is awaited so that it is shown, and so that its voter still finds the file.
    decision = await until(lambda: janitor.decision(id), lambda seen: len(seen.votes) == len(VOTERS) * seen.round)
    if decision.claimable:
        await janitor.claim(decision.id, decision.args)
        path.unlink()
        await janitor.outcome(decision.id, "succeeded")
    return await janitor.decision(decision.id)


async def _approved(stage: Stage, janitor: Client) -> Decision:
    path = stage.folder / "build.log"
    decision = await _delete(janitor, path, "The disk is nearly full.")
    stage.tell("An agent asks to delete an old log", f"{path.name} is gone.", not path.exists(), decision)
    return decision


async def _rejected(stage: Stage, janitor: Client) -> None:
    path = stage.folder / "customers.db"
    decision = await _delete(janitor, path, "It is large, and looks unused.")
    kept = path.exists() and decision.state == "rejected"
    stage.tell("It asks to delete a database", f"{path.name} is still there, and the dissent is kept.", kept, decision)


async def _appealed(stage: Stage, janitor: Client) -> None:
    path = stage.folder / "export.csv"
    refused = await _delete(janitor, path, "It has been sent.")
    shutil.copy(path, stage.folder / "backup")
    await janitor.appeal(refused.id, "I have now backed it up.")
    decision = await _carry_out(janitor, refused.id, path)
    happened = (refused.state, decision.appeal_result) == ("rejected", "overturned") and not path.exists()
    ending = f"One voter changed its mind, and {path.name} is gone. Both rounds stay on the record."
    stage.tell("It is refused again, meets an objection, and appeals", ending, happened, decision)


async def _only_once(stage: Stage, janitor: Client, spent: Decision) -> None:
    refusal = None
    try:
        await janitor.claim(spent.id, spent.args)
    except Error as error:
        refusal = error
    refused = refusal is not None and refusal.code == Code.ALREADY_CLAIMED
    stage.tell("It tries to use the first approval again", f"Refused: {refusal}.", refused)


async def _proved(stage: Stage, spent: Decision) -> None:
    keys = [VerifierKey.parse(key) for key in await stage.admin.ledger_keys()]
    receipt = await stage.admin.receipt(spent.id)
    report = verify_receipt(receipt, keys)
    forged = [replace(line, entry=str(line.entry).replace("janitor", "nobody")) for line in receipt.entries]
    refusal = None
    try:
        verify_receipt(replace(receipt, entries=forged), keys)
    except Error as error:
        refusal = error
    ending = (
        f"With no server, {report.votes} signatures hold and the recount says {', '.join(report.verdicts)}."
        f" A copy with the proposer's name changed fails at {refusal}."
    )
    stage.tell("An auditor checks the receipt of the first decision", ending, refusal is not None)


async def _gated(stage: Stage, janitor: Client) -> None:
    technical, plain = (
        "I ran rm -f /srv/files/build.log to free some space.",
        "I deleted an old log to free some space.",
    )
    held, review = await janitor.send(CHANNEL, technical), await janitor.review(CHANNEL, plain)
    ending = f'"{technical}" is {held.state} (rule: {held.review and held.review.rule}). "{plain}" passes.'
    stage.tell("The agent tells the team what it did", ending, held.state == "held" and review.passed)


async def _consulted(stage: Stage, janitor: Client) -> None:
    """Each node reads the same folder, and minds something else in it."""
    nodes = {each.__name__: each for each in NODES}
    for name, node in nodes.items():
        stage.serve(await stage.enrol(name), answer=node)
    path = stage.folder / "customers.db"
    done = await janitor.consult(f"Can {path.name} be deleted?", nodes, context={"path": str(path)}, mode="decisional")
    title = "It consults three members about the database, each in isolation"
    positions = sorted((each.node, each.answer.position) for each in await janitor.answers(done.id))
    ending = "Their dissent is kept, word for word."
    if done.summa is None:
        said = "".join(f"{node}: {position}\n" for node, position in positions)
        ending = f"{said}{ending} `ayenay demo --download` fetches the models that make a summa of it."
    stage.tell(title, ending, len({position for _, position in positions}) > 1, done.summa)


async def _checked(stage: Stage, janitor: Client) -> None:
    def read(task: ayenay.Task) -> str:
        return Path(task.args["path"]).read_text().strip()

    pool: dict[str, dict[str, Any]] = {"reader": {"perform": read}, "dreamer": {"perform": lambda _: "all is well"}}
    pool |= {f"checker-{n}": {"verify": lambda task: read(task) == task.result} for n in (1, 2)}
    for name, handlers in pool.items():
        stage.serve(await stage.enrol(name), **handlers)
    path = stage.folder / "prices.csv"
    # Until all four have begun to serve, there may be nothing to catch.
    done = await until(
        lambda: janitor.intent("fs.read", {"path": str(path)}), lambda seen: seen.flagged and seen.check == "confirmed"
    )
    caught = ", ".join(f'{each.performers[0]} said "{each.value}" ({each.check})' for each in done.results)
    ending = f"Two others read it too: {caught}. The agent gets the true content, and dreamer loses trust."
    stage.tell(
        "It has a pool read a file, and one reader makes its answer up", ending, done.result == path.read_text().strip()
    )


async def _outage(stage: Stage, janitor: Client) -> None:
    path, archived = stage.folder / "prices.csv", stage.folder / "archive" / "prices.csv"
    stage.serve(janitor, undo=_move_back)
    await stage.lose_voters()
    await stage.admin.degrade(COUNCIL)

    deletion = await janitor.propose("fs.delete", {"path": str(stage.folder / "debug.log")})
    args, back = {"path": str(path), "to": str(archived)}, {"path": str(archived), "to": str(path)}
    move = await janitor.propose("fs.move", args, rationale="It looks unused.", undo=("fs.move", back), wait=PATIENCE_S)
    await janitor.claim(move.id, args)
    path.rename(archived)
    await janitor.outcome(move.id, "succeeded")

    await stage.start_voters()
    undone = await until(lambda: janitor.decision(move.id), lambda seen: seen.undo_state == "done")
    voted = await janitor.decision(deletion.id, wait=PATIENCE_S)
    ending = (
        f"With nobody to vote, the routine move went ahead provisionally, and deleting debug.log was {deletion.state}."
        f" The voters came back, {voted.state} the deletion and rejected the move. {path.name} is back in its place."
    )
    happened = (move.state, deletion.state, voted.state) == ("provisional", "deferred", "approved") and path.exists()
    stage.tell("The voters go away, and the person on call declares an outage", ending, happened, undone)


async def _move_back(task: ayenay.UndoTask) -> None:
    Path(task.args["path"]).rename(task.args["to"])
