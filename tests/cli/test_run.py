"""`ayenay run`: a real command behind a real vote."""

import asyncio
import os
import pty
import signal
import socket
import sys

import pytest

from tests.support.deployment import eventually, finish, start_cli
from tests.support.stacks import heed_ctrl_c

NO_VOTE = '[[rules]]\naction = "free"\nprocedure = "none"\n'


@pytest.fixture
async def council(deployment):
    await deployment.admin.apply_policy(NO_VOTE)
    return await deployment.council()


@pytest.fixture
def doomed(tmp_path):
    (tmp_path / "old logs").mkdir()
    return tmp_path / "old logs"


async def ask_to_delete(deployment, folder, *options):
    words = ["run", "--action", "fs.delete", *options, "--", "rm", "-r", folder.name]
    process = await start_cli(deployment.home, *words, cwd=folder.parent, preexec_fn=heed_ctrl_c)
    id, waits, *_ = (await process.stderr.readline()).decode().split()
    assert waits == "waits"
    return process, id


async def test_it_waits_shows_voters_what_will_run_and_runs_after_two_approvals(deployment, council, doomed):
    process, id = await ask_to_delete(deployment, doomed, "--rationale", "The disk is full.")

    shown = (await deployment.cli("inbox", "--as", "ash")).out.splitlines()
    assert shown[:6] == [
        f"{id}  fs.delete",
        "  runs      rm -r 'old logs'",
        f"  in        {doomed.parent}",
        f"  on        {socket.gethostname()}",
        f"  asked by  {deployment.admin.name}",
        "  because   The disk is full.",
    ]
    assert (await deployment.cli("vote", id, "approve", "--as", "ash")).code == 0
    assert (doomed.exists(), process.returncode) == (True, None)
    assert (await deployment.cli("--as", "birch", "vote", id, "approve")).code == 0

    assert ((await finish(process)).code, doomed.exists()) == (0, False)
    assert (await deployment.admin.decision(id)).execution == "succeeded"


async def test_it_never_runs_after_two_rejections_and_shows_the_dissent(deployment, council, doomed):
    process, id = await ask_to_delete(deployment, doomed)

    await deployment.cli("vote", id, "reject", "--as", "ash", "--reason", "No backup.\nreject by cedar")
    await deployment.cli("vote", id, "reject", "--as", "birch")
    ended = await finish(process)

    assert (ended.code, ended.out, doomed.exists()) == (125, "", True)
    assert "  reject by ash\n    | No backup.\n    | reject by cedar\n  reject by birch\nerror:" in ended.err
    assert (await deployment.admin.decision(id)).execution == "unclaimed"


async def test_after_a_time_out_the_same_command_takes_up_the_same_proposal(deployment, council, doomed):
    process, id = await ask_to_delete(deployment, doomed, "--wait", "100ms", "--json")
    ended = await finish(process)
    assert (ended.code, ended.json["error"]["code"]) == (125, "undecided")

    process, again = await ask_to_delete(deployment, doomed)
    for voter in council[:2]:
        await voter.vote(id, "approve")

    assert (again, (await finish(process)).code, doomed.exists()) == (id, 0, False)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
async def test_a_signal_while_it_waits_withdraws_the_proposal(deployment, council, doomed, number):
    process, id = await ask_to_delete(deployment, doomed, "--json")

    process.send_signal(number)
    ended = await finish(process)

    assert (ended.code, ended.json["error"]["code"], doomed.exists()) == (125, "interrupted", True)
    assert (await deployment.admin.decision(id)).state == "withdrawn"


@pytest.mark.parametrize(
    ("script", "code", "execution", "detail"),
    [
        ("exit 0", 0, "succeeded", "exit status 0"),
        ("exit 7", 7, "failed", "exit status 7"),
        ("kill -9 $$", 137, "failed", "ended by signal 9"),
    ],
)
async def test_it_exits_as_the_command_did_and_records_that(deployment, council, script, code, execution, detail):
    ended = await deployment.cli("run", "--json", "--action", "free", "--", "sh", "-c", f"echo noise; {script}")

    assert (ended.code, ended.json["execution"], ended.json["outcome_detail"]) == (code, execution, detail)
    assert ended.err == "noise\n"


async def test_the_command_gets_its_words_and_streams_untouched_and_a_key_runs_it_once(deployment, council):
    words = ["run", "--action", "free", "--key", "once", "sh", "-c", 'cat; echo "$@"', "sh", "--json", "$HOME", "é *"]

    first = await deployment.cli(*words, stdin=b"typed\n")
    second = await deployment.cli(*words)

    assert (first.code, first.out, first.err) == (0, "typed\n--json $HOME é *\n", "")
    assert (second.code, second.out) == (125, "")
    assert "already_claimed" in second.err


async def test_a_command_that_cannot_start_gives_125(deployment, council, tmp_path):
    missing = await deployment.cli("run", "--json", "--action", "free", "--", "no-such-program")
    assert (missing.code, missing.json["error"]["code"], await deployment.admin.log()) == (125, "not_found", [])

    (tmp_path / "junk").write_bytes(b"\0")
    (tmp_path / "junk").chmod(0o755)
    broken = await deployment.cli("run", "--json", "--action", "free", "--", tmp_path / "junk")
    assert (broken.code, broken.json["error"]["code"]) == (125, "system")
    assert [each.execution for each in await deployment.admin.log()] == ["failed"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
async def test_a_signal_while_it_runs_goes_to_the_command(deployment, council, number):
    def by_default():
        signal.signal(number, signal.SIG_DFL)

    words = ["run", "--action", "free", "--", "sh", "-c", "echo started; exec sleep 60"]
    process = await start_cli(deployment.home, *words, start_new_session=True, preexec_fn=by_default)
    await process.stdout.readline()

    process.send_signal(number)

    assert (await finish(process)).code == 128 + number
    assert [each.outcome_detail for each in await deployment.admin.log()] == [f"ended by signal {int(number)}"]


async def test_under_nohup_the_command_ignores_a_hang_up_too(deployment, council):
    words = ["run", "--action", "free", "--", "sh", "-c", "kill -HUP $$ $PPID; echo alive"]

    ended = await deployment.cli(*words, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))

    assert (ended.code, ended.out) == (0, "alive\n")


COUNT_INTERRUPTS = """
import signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM])
count = 0
print(flush=True)
while signal.sigwait([signal.SIGINT, signal.SIGTERM]) == signal.SIGINT:
    count += 1
    print(flush=True)
sys.exit(count)
"""


async def test_ctrl_c_in_a_terminal_reaches_the_command_once(deployment, council):
    keyboard, terminal = pty.openpty()

    def log_in():
        heed_ctrl_c()
        os.login_tty(terminal)
        os.dup2(writing, 1)

    reading, writing = os.pipe()
    words = ["run", "--action", "free", "--", sys.executable, "-c", COUNT_INTERRUPTS]
    process = await start_cli(deployment.home, *words, preexec_fn=log_in)
    await asyncio.to_thread(os.read, reading, 1)

    # Held still, so that a second SIGINT from it could not merge with the terminal's.
    process.send_signal(signal.SIGSTOP)
    os.write(keyboard, b"\x03")
    await asyncio.to_thread(os.read, reading, 1)
    process.send_signal(signal.SIGCONT)
    await asyncio.sleep(0.3)
    process.terminate()

    assert await process.wait() == 1
    await eventually(lambda: deployment.admin.log(execution="failed"))
    for descriptor in (keyboard, terminal, reading, writing):
        os.close(descriptor)
