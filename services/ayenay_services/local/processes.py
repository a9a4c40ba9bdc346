"""The processes of one stack. They are written down, so that they can be found after a crash."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import msgspec
import psutil

from ayenay.client.credentials import write_private
from ayenay.client.home import Home

SUPERVISOR = "up"
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_STOP_S = 15
_LOG_BYTES = 16 * 1024 * 1024


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Put off signals to stop. One in the middle of a start or a stop would leave a process behind."""
    # Handlers run only in the main thread. Masking would not do, since children inherit a mask.
    caught = STOP_SIGNALS if threading.current_thread() is threading.main_thread() else ()
    put_off: list[int] = []
    handlers = {number: signal.signal(number, lambda number, _: put_off.append(number)) for number in caught}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for each in put_off:
            signal.raise_signal(each)


class Mark(msgspec.Struct, frozen=True):
    """A process id alone could by now belong to a stranger."""

    pid: int
    # Counted from boot, so that setting the clock does not change it.
    started_s: float

    @classmethod
    def of(cls, pid: int) -> Self:
        return cls(pid, round(psutil.Process(pid).create_time() - psutil.boot_time(), 2))

    def alive(self) -> bool:
        try:
            return Mark.of(self.pid) == self and psutil.Process(self.pid).status() != psutil.STATUS_ZOMBIE
        except psutil.Error:
            return False

    def stop(self, number: signal.Signals, patience_s: float = _STOP_S) -> None:
        """Ask, and after a while insist."""
        for each in (number, signal.SIGKILL):
            if self.alive():
                with suppress(ProcessLookupError):
                    os.kill(self.pid, each)
                    os.kill(self.pid, signal.SIGCONT)
            give_up_at = time.monotonic() + patience_s
            while self.alive() and time.monotonic() < give_up_at:
                time.sleep(0.01)


class Processes:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._file = home.path / "processes.json"
        self.children: dict[str, subprocess.Popen[bytes]] = {}

    def marks(self) -> dict[str, Mark]:
        """In the order in which they first started."""
        try:
            return msgspec.json.decode(self._file.read_bytes(), type=dict[str, Mark])
        except (FileNotFoundError, msgspec.DecodeError):
            # It is replaced whole, so only a power cut can garble it, and nothing has outlived that.
            return {}

    def mark(self, name: str, pid: int) -> None:
        write_private(self._file, msgspec.json.encode(self.marks() | {name: Mark.of(pid)}))

    def forget(self, name: str) -> None:
        """For a child that has ended, and is not to be started again."""
        del self.children[name]
        write_private(self._file, msgspec.json.encode({key: mark for key, mark in self.marks().items() if key != name}))

    def log(self, name: str) -> Path:
        return self._home.logs / f"{name}.log"

    @_uninterrupted()
    def start(self, name: str, command: Sequence[str | Path], **options: Any) -> subprocess.Popen[bytes]:
        """In a session of its own, so that Ctrl-C reaches only the supervisor, which stops all in order."""
        log = self.log(name)
        if log.exists() and log.stat().st_size > _LOG_BYTES:
            log.replace(log.with_suffix(".log.1"))
        with log.open("ab") as output:
            child = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True, **options
            )
        self.children[name] = child
        self.mark(name, child.pid)
        return child

    @_uninterrupted()
    def stop_all(self) -> list[str]:
        """Stop all but the supervisor, last first. Gives the names of those that were running."""
        running = [(name, mark) for name, mark in self.marks().items() if name != SUPERVISOR and mark.alive()]
        for name, mark in reversed(running):
            # For Postgres, SIGTERM means "wait for every client", and SIGINT "finish now, cleanly".
            mark.stop(signal.SIGINT if name == "postgres" else signal.SIGTERM)
        for child in self.children.values():
            child.kill()
            child.wait()
        self.children.clear()
        self._file.unlink(missing_ok=True)
        return [name for name, _ in running]

    def last_words(self, name: str) -> str:
        with self.log(name).open("rb") as log:
            log.seek(max(0, self.log(name).stat().st_size - 4096))
            return "\n".join(log.read().decode(errors="replace").splitlines()[-6:])
