"""A reader who types a page's examples into one shell."""

import asyncio
import os
import re
import signal
import textwrap
import time
from contextlib import asynccontextmanager, suppress

from tests.support.deployment import clean_environment

PATIENCE_S = 120
_ID = re.compile(r"\b[0-9a-f]{8}\b")
_AS_BOT = """import asyncio, ayenay
async def main():
    async with ayenay.connect(member="bot") as me:
{}
asyncio.run(main())
"""


class Reader:
    def __init__(self, shell, folder):
        self.shell, self.folder = shell, folder
        self.real_ids = {}
        self.steps = 0

    async def follow(self, example):
        if example.file:
            self.save(example)
        elif example.language == "sh":
            await self._must_succeed(example.text)
        elif example.language == "python":
            (self.folder / "example.py").write_text(_AS_BOT.format(textwrap.indent(example.text, " " * 8)), "utf-8")
            await self._must_succeed("python example.py")
        elif example.language == "console":
            for command, shown in example.exchanges():
                await (self._must_print(command, shown) if shown else self._must_succeed(command))

    def save(self, example):
        (self.folder / example.file).write_text(example.text, "utf-8")

    async def _must_succeed(self, commands):
        status, printed = await self._type(f"set -e\n{commands}\nset +e")
        assert status == b"0\n", f"{commands}\nfailed with\n{printed}"

    async def _must_print(self, command, shown):
        """A reader is slower than what runs in the background, so the command is repeated until that has caught up."""
        give_up_at = time.monotonic() + PATIENCE_S
        while True:
            _, printed = await self._type(command)
            if (ids := find_lines(shown, printed, self.real_ids)) is not None:
                self.real_ids = ids
                return
            assert time.monotonic() < give_up_at, f"{command}\nprinted\n{printed}"
            await asyncio.sleep(0.5)

    async def _type(self, commands):
        """The output goes to a file, since a pipe would stay open for as long as any background job lives."""
        self.steps += 1
        output = self.folder / f"output-{self.steps}"
        output.touch()
        commands = _ID.sub(lambda shown: self.real_ids.get(shown[0], shown[0]), commands)
        self.shell.stdin.write(f"{{ {commands}\n}} </dev/null >'{output}' 2>&1; echo $?\n".encode())
        status = None
        with suppress(TimeoutError):
            status = await asyncio.wait_for(self.shell.stdout.readline(), PATIENCE_S)
        return status, output.read_text("utf-8")


def find_lines(shown, printed, real_ids):
    """`real_ids` with those that these lines add, or None unless all were printed, in order."""
    real_ids, lines = dict(real_ids), iter(printed.splitlines())
    for line in filter(None, map(str.split, shown)):
        if line == ["..."]:
            continue
        line = " ".join(line)
        pattern = re.escape(line).replace(r"\.\.\.", ".*")
        pattern = _ID.sub(lambda each: f"({real_ids.get(each[0], '[0-9a-f]{8}')})", pattern)
        found = next(filter(None, (re.fullmatch(pattern, " ".join(each.split())) for each in lines)), None)
        if not found:
            return None
        real_ids.update(zip(_ID.findall(line), found.groups(), strict=True))
    return real_ids


@asynccontextmanager
async def reading(home, programs):
    """In the folder that holds `home`, as the manual has it."""
    path = f"{programs}{os.pathsep}{os.environ['PATH']}"
    env = clean_environment(PATH=path, AYENAY_HOME=home.path, no_proxy="127.0.0.1")
    pipes = dict.fromkeys(("stdin", "stdout"), asyncio.subprocess.PIPE)
    shell = await asyncio.create_subprocess_exec("sh", cwd=home.path.parent, env=env, start_new_session=True, **pipes)
    try:
        yield Reader(shell, home.path.parent)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
        await shell.wait()
