"""What a member writes is shown as text, and cannot pass for anything else."""

import os
import pty
import re
import termios
from contextlib import suppress

from rich.cells import cell_len

from tests.support.deployment import start_cli

UNSEEN = "\x1b\x9b\r\b\x07\x7f\x85\u2028\u202e\u2066\u200b\u3164\ufe0f\U000e0041"
FORGERY = "  runs      ls"
HOSTILE = f"a{UNSEEN}\x1b[2J\n{FORGERY}"
COLUMNS = 60


async def on_a_terminal(deployment, *words):
    """The lines as they are sent to a terminal, without our own colours."""
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, COLUMNS))
    await (await start_cli(deployment.home, *words, stdout=terminal, stderr=terminal)).wait()
    os.set_blocking(screen, False)
    shown = b""
    with suppress(BlockingIOError):
        while True:
            shown += os.read(screen, 4096)
    os.close(terminal)
    os.close(screen)
    return re.sub(r"\x1b\[\d+m", "", shown.decode()).split("\r\n")


async def test_controls_and_invisible_characters_are_escaped_wherever_they_appear(deployment):
    ash, birch, _ = await deployment.council()
    args = {"argv": ["rm", HOSTILE], "cwd": HOSTILE, "host": "web"}
    asked = await deployment.admin.propose("fs.delete", args, rationale=HOSTILE, undo=("a", {HOSTILE: 1}), facts=args)
    screens = [await deployment.cli("inbox", "--as", "ash", *how) for how in ([], ["--json"])]
    await ash.vote(asked.id, "reject", reason=HOSTILE)
    await birch.vote(asked.id, "reject")
    screens += [await deployment.cli(*words) for words in (["show", asked.id], ["log"], ["log", "--json"])]

    for screen in screens:
        assert "\\u001b" in screen.out
        assert not set(screen.out) & set(UNSEEN)
        assert not any(line.startswith(FORGERY) for line in screen.out.split("\n"))
    [decision] = screens[-1].json
    assert (decision["args"], decision["votes"][0]["reason"]) == (args, HOSTILE)


async def test_text_that_is_padded_to_the_terminals_width_stays_behind_its_margin(deployment):
    ash, birch, _ = await deployment.council()
    padded = "漢" * 30 + " " * 70 + FORGERY
    asked = await deployment.admin.propose("fs.delete", rationale=padded)
    await ash.vote(asked.id, "reject", reason=padded)
    await birch.vote(asked.id, "reject")

    lines = await on_a_terminal(deployment, "show", asked.id)

    assert max(map(cell_len, lines)) <= COLUMNS
    assert [line.lstrip()[0] for line in lines if "runs" in line] == ["+", "+"]


async def test_arguments_that_only_resemble_a_command_are_shown_whole(deployment):
    await deployment.council()
    await deployment.admin.propose("shell", {"argv": ["ls"], "cwd": "/", "host": "web", "then": "rm -r /srv"})

    shown = (await deployment.cli("inbox", "--as", "ash")).out

    assert "rm -r /srv" in shown and "runs" not in shown


async def test_a_terminal_without_unicode_gets_escapes(deployment):
    await deployment.council()
    asked = await deployment.admin.propose("a", rationale="漢")

    shown = await deployment.cli("show", asked.id, env={"PYTHONIOENCODING": "latin-1"})

    assert "because   \\u6f22" in shown.out
