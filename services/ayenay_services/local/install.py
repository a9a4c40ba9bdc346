"""Install servers into the cache: run `download` in a child process and show its progress."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import msgspec

from ayenay.wire.errors import Code, Error


class Package(msgspec.Struct, frozen=True):
    name: str
    versions: str
    folder: str

    @property
    def marker(self) -> Path:
        """Written last, so a folder without it holds an interrupted install."""
        return Path(self.folder, "installed")

    def installed(self) -> bool:
        # Path.exists raises where a folder cannot be entered.
        return os.access(self.marker, os.F_OK)


class Step(msgspec.Struct, frozen=True):
    """One line from the child: what it is doing, and how far along that is."""

    doing: str
    fraction: float | None = None


def install(packages: list[Package], cache: Path) -> None:
    """Install each package into its folder. The child never outlives this call, however it ends."""
    command = [sys.executable, "-P", "-m", "ayenay_services.local.download"]
    complaints = []
    with (
        _progress() as show,
        subprocess.Popen(
            [*command, cache, msgspec.json.encode(packages)],
            stdin=subprocess.PIPE,  # The child kills its process group when this closes.
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=os.environ | {"PATH": os.pathsep.join([*os.get_exec_path(), os.defpath])},
            start_new_session=True,
            umask=0o022,  # The Postgres user must be able to read what root installs.
        ) as child,
    ):
        assert child.stdout is not None
        for line in child.stdout:
            try:
                show(msgspec.json.decode(line, type=Step))
            except (msgspec.DecodeError, UnicodeDecodeError):
                complaints.append(line.decode(errors="replace"))
        child.wait()
    if missing := ", ".join(f"{each.name} {each.versions}" for each in packages if not each.installed()):
        cause = "".join(complaints).strip() or f"the installer ended with status {child.returncode}"
        raise Error(
            Code.STACK_FAILED,
            f"Could not install {missing} into {cache}: {cause}\nCheck the network, set AYENAY_CACHE to "
            "a folder that you can write to, or install the servers yourself and put them on PATH.",
        )


@contextmanager
def _progress() -> Iterator[Callable[[Step], None]]:
    """Show steps on stderr: as a bar on a terminal, otherwise as one plain line each."""
    from rich.console import Console
    from rich.progress import Progress

    terminal = sys.stderr.isatty()
    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    doing = ""

    def show(step: Step) -> None:
        nonlocal doing
        if step.doing != doing:
            doing = step.doing
            for task in bar.task_ids:
                bar.remove_task(task)
            bar.add_task(doing, total=None)
            if not terminal:
                print(doing, file=sys.stderr, flush=True)
        if step.fraction is not None:
            bar.update(bar.task_ids[0], total=1, completed=step.fraction)

    with bar if terminal else nullcontext():
        yield show
