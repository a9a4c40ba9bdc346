"""What one hook leaves for a later one: a small file that names a decision."""

from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Literal

import msgspec

from ayenay.client.credentials import write_private
from ayenay.client.home import Home
from ayenay.core import values

AGENT = "claude-code"


class Claimed(msgspec.Struct, frozen=True):
    """Until a later hook knows better, the call has not run."""

    decision: str
    by_subagent: bool
    outcome: Literal["succeeded", "failed"] = "failed"
    detail: str | None = "Claude Code told of no result: the call was refused at its prompt, or cut off"


def folder_of(home: Home) -> Path:
    return home.path / AGENT


class Claims:
    """Those of one session. The host's ids are hashed, so that none can name another path."""

    def __init__(self, home: Home, session: str) -> None:
        self._folder = folder_of(home) / "claims"
        self._session = _hashed(session)

    def file(self, tool_use_id: str) -> Path:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return self._folder / f"{self._session}-{_hashed(tool_use_id)}"

    def files(self) -> Iterator[Path]:
        return self._folder.glob(f"{self._session}-*")


class Awaited:
    """Proposals that one session was told to come back to. Proposing again would not find one that was rejected."""

    def __init__(self, home: Home, session: str) -> None:
        self._folder = folder_of(home) / "awaited"
        self._session = _hashed(session)

    def keep(self, call: object, decision: str) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_private(self._file(call), decision.encode())

    def find(self, call: object) -> str | None:
        with suppress(FileNotFoundError):
            return self._file(call).read_text("utf-8")
        return None

    def forget(self, call: object) -> None:
        self._file(call).unlink(missing_ok=True)

    def clear(self) -> None:
        for file in self._folder.glob(f"{self._session}-*"):
            file.unlink(missing_ok=True)

    def _file(self, call: object) -> Path:
        return self._folder / f"{self._session}-{values.fingerprint(call).hex()[:24]}"


def write(file: Path, claimed: Claimed) -> None:
    draft = file.with_name(f".{file.name}")
    draft.write_bytes(msgspec.json.encode(claimed))
    draft.replace(file)


def read(file: Path) -> Claimed | None:
    """None if another hook has reported it, or a power cut garbled it. That one ends as `unknown`."""
    with suppress(FileNotFoundError, msgspec.DecodeError):
        return msgspec.json.decode(file.read_bytes(), type=Claimed)
    return None


def _hashed(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:24]
