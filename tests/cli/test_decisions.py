"""Proposing, voting, claiming and looking back, from a shell script."""

import asyncio
import signal

import pytest

from tests.support.deployment import cli, eventually, finish, start_cli
from tests.support.stacks import heed_ctrl_c

PROMISED = {"id", "action", "args", "state", "execution", "ratification", "votes"}


async def test_a_script_proposes_claims_and_reports_with_exact_arguments(deployment):
    _, birch, _ = await deployment.council()
    args = '{"rows": 9007199254740993, "name": "é\\u0000"}'
    propose = ["propose", "db.migrate", "--args", args, "--key", "INC-42", "--json"]

    asked = await deployment.cli(*propose)
    id = asked.json["id"]
    assert (asked.code, asked.json["args"]) == (4, {"rows": 2**53 + 1, "name": "é\0"})
    assert asked.json.keys() >= PROMISED
    assert [ballot["id"] for ballot in (await deployment.cli("inbox", "--json", "--as", "ash")).json] == [id]
    voted = await deployment.cli("--json", "--as", "ash", "vote", id[:6], "approve", "--confidence", "0.9")
    assert [(vote["member"], vote["confidence"]) for vote in voted.json["votes"]] == [("ash", "0.9")]

    waiting = await start_cli(deployment.home, *propose, "--wait", "60")
    await waiting.stderr.readline()
    await birch.vote(id, "approve")
    granted = await finish(waiting)
    assert (granted.code, granted.json["id"], granted.json["state"]) == (0, id, "approved")

    changed = await deployment.cli("claim", id, "--args", args.replace("993", "992"), "--json")
    assert (changed.code, changed.json["error"]["code"]) == (1, "args_changed")
    claimed = await deployment.cli("claim", id, "--args", "@-", "--json", stdin=args.encode())
    assert (claimed.code, claimed.json["execution"]) == (0, "claimed")
    assert (await deployment.cli("claim", id, "--args", args)).code == 1
    assert (await deployment.cli(*propose)).code == 5

    reported = await deployment.cli("outcome", id, "failed", "--detail", "lock time-out", "--json")
    assert (reported.code, reported.json["execution"]) == (0, "failed")
    shown = (await deployment.cli("show", id[:8])).out
    assert shown.startswith(f"{id[:8]}  db.migrate  approved, failed\n")
    assert "outcome   lock time-out" in shown


async def test_propose_tells_rejected_from_expired_and_withdrawn(deployment):
    await deployment.admin.apply_policy('[[rules]]\naction = "hasty"\ndeadline = "100ms"')
    ash, birch, _ = await deployment.council()
    rejected, withdrawn = [await deployment.admin.propose(name, key=name) for name in ("bad", "regretted")]
    await ash.vote(rejected.id, "approve")
    await birch.vote(rejected.id, "reject", reason="No.")
    await deployment.cli("vote", rejected.id, "REJECT", "--as", "cedar")
    assert (await deployment.cli("withdraw", withdrawn.id, "--json")).json["state"] == "withdrawn"

    ended = [
        await deployment.cli("propose", name, "--key", name, "--wait", "30s") for name in ("bad", "regretted", "hasty")
    ]

    assert [(each.code, each.out.split()[2]) for each in ended] == [(3, "rejected"), (5, "withdrawn"), (5, "expired")]
    assert "  reject by birch\n    | No.\n  reject by cedar\n  approve by ash\n" in ended[0].out


async def test_with_no_service_propose_exits_6_run_125_and_doctor_says_why(home, tmp_path):
    proposed, ran, checked = await asyncio.gather(
        cli(home, "propose", "db.migrate", "--json"),
        cli(home, "run", "--json", "--action", "fs.touch", "--", "touch", tmp_path / "ran"),
        cli(home, "doctor", "--json"),
    )

    assert (proposed.code, proposed.json["error"]["code"]) == (6, "unavailable")
    assert (ran.code, ran.json["error"]["code"], (tmp_path / "ran").exists()) == (125, "unavailable", False)
    assert (checked.code, checked.json["ok"]) == (1, False)
    assert {each["name"] for each in checked.json["checks"] if each["result"] == "fail"} >= {"roster", "quorum"}


async def test_ctrl_c_ends_a_wait_and_leaves_the_proposal_open(deployment):
    await deployment.council()
    process = await start_cli(deployment.home, "propose", "a", "--wait", "1m", "--json", preexec_fn=heed_ctrl_c)
    await process.stderr.readline()

    process.send_signal(signal.SIGINT)
    ended = await finish(process)

    assert (ended.code, ended.json["error"]["code"]) == (130, "interrupted")
    assert [each.state for each in await deployment.admin.log()] == ["pending"]


async def test_log_lists_the_newest_first_and_filters(deployment):
    await deployment.council()
    admin, bot = deployment.admin, await deployment.member("bot")
    await admin.withdraw((await admin.propose("db.drop")).id)
    await bot.propose("db.migrate")
    await admin.propose("fs.delete", {"argv": ["rm", "a b"], "cwd": "/", "host": "web"})

    for options, actions in {
        "": ["fs.delete", "db.migrate", "db.drop"],
        "--action db.* --state pending": ["db.migrate"],
        "--proposer bot --council default": ["db.migrate"],
        "--since 1h -n 1": ["fs.delete"],
        "--since 1ms": [],
        "--council other": [],
        "--execution succeeded": [],
    }.items():
        assert [each["action"] for each in (await deployment.cli("log", "--json", *options.split())).json] == actions

    heading, newest, *older = (await deployment.cli("log")).out.splitlines()
    assert heading.split() == ["id", "opened", "proposer", "action", "state", "args"]
    assert (newest.endswith("  rm 'a b'"), len(older)) == (True, 2)


@pytest.mark.every_service
async def test_status_and_doctor_show_the_councils_and_what_needs_a_person(deployment):
    await deployment.admin.apply_policy('[[rules]]\naction = "free"\nprocedure = "none"')
    await deployment.council()
    await deployment.admin.propose("db.drop")
    free = await deployment.admin.propose("free")
    await deployment.cli("claim", free.id, "--lease", "1s")
    await eventually(lambda: deployment.admin.log(execution="unknown"))
    deployment.home.creds_file("ash").chmod(0o644)

    assert (await deployment.cli("status", "--json")).json["councils"]["default"]["mode"] == "standard"
    status = (await deployment.cli("status")).out
    assert "default  standard" in status and "of 3 reachable, 2 needed" in status
    assert "Open: 1 pending, 1 unknown." in status
    checked = await deployment.cli("doctor", "--json")
    assert (checked.code, checked.json["ok"]) == (0, True)
    warned = {each["name"] for each in checked.json["checks"] if each["result"] != "ok"}
    assert warned - {"council default"} == {"channels", "credentials", "executions"}
    assert "`ayenay log --execution unknown`" in (await deployment.cli("doctor")).out
