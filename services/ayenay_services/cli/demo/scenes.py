"""The demo's scenes. Each checks that what it tells has happened."""

import asyncio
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
from ayenay_services.cli.demo.voters import DAY_S, VOTERS
from ayenay_services.cli.describe import print_decision
from ayenay_services.cli.terminal import say

POLICY = """
[councils.files]
threshold = "2/3"

[[rules]]
action = "fs.delete"
class = "consensus"
"""


class Stage:
    """The members and files of the demo, and the record of its scenes."""

    def __init__(self, url: str, admin: Client, exits: AsyncExitStack, folder: Path, aloud: bool) -> None:
        self.admin = admin
        self.folder = folder
        self.scenes: list[dict[str, Any]] = []
        self._url = url
        self._exits = exits
        self._aloud = aloud

    async def enrol(self, name: str, *councils: str) -> Client:
        credentials = Credentials.generate()
        enrolment = await self.admin.enrol(name, credentials.keys, councils=councils)
        return await self._exits.enter_async_context(ayenay.connect(self._url, credentials.with_jwt(enrolment.jwt)))

    def tell(self, title: str, ending: str, happened: bool, decision: Decision | None = None) -> None:
        if not happened:
            raise Error(Code.INTERNAL, f"the demo went wrong in {title!r}")
        self.scenes.append({"title": title, "decision": decision, "ending": ending})
        if self._aloud:
            say(f"{len(self.scenes)}. {title}", bold=True, fg="cyan")
            if decision:
                print_decision(decision)
            say(ending, bold=True)
            say()


async def play(url: str, admin: Credentials, folder: Path, aloud: bool) -> list[dict[str, Any]]:
    _lay_out(folder)
    async with AsyncExitStack() as exits:
        stage = Stage(url, await exits.enter_async_context(ayenay.connect(url, admin)), exits, folder, aloud)
        await stage.admin.apply_policy(POLICY)
        for judge in VOTERS:
            voter = await stage.enrol(judge.__name__, "files")
            exits.callback(asyncio.create_task(voter.serve(vote=judge)).cancel)
        janitor = await stage.enrol("janitor")
        spent = await _approved(stage, janitor)
        await _rejected(stage, janitor)
        await _only_once(stage, janitor, spent)
        await _proved(stage, spent)
    return stage.scenes


def _lay_out(folder: Path) -> None:
    (folder / "backup").mkdir(parents=True)
    (folder / "app.conf").write_text("database = customers.db\n")
    for name, age_days in (("build.log", 90), ("customers.db", 45)):
        (folder / name).write_text(f"the content of {name}\n")
        os.utime(folder / name, (time.time() - age_days * DAY_S,) * 2)
    shutil.copy(folder / "build.log", folder / "backup")


async def _delete(janitor: Client, path: Path, rationale: str) -> Decision:
    """What an agent does: propose, wait, claim, act, report."""
    args = {"path": str(path)}
    decision = await janitor.propose("fs.delete", args, rationale=rationale, wait=30)
    if decision.claimable:
        await janitor.claim(decision.id, args)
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
