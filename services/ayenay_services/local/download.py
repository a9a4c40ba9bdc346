"""The child process of `install`: fetch packages from conda-forge, or NATS from the system's packages.

It is a process of its own because rattler can crash while the interpreter exits.
"""

import asyncio
import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import filelock
import msgspec
import rattler
from rattler.install import InstallerReporter
from rattler.networking.middleware import RetryMiddleware

from ayenay_services.local.install import Package, Step

DOWNLOAD_TIMEOUT_S = 600


def download(packages: list[Package], cache: Path) -> None:
    cache.mkdir(parents=True, exist_ok=True)
    scratch = cache / "downloads"
    # The process that writes holds the lock, so the lock lasts exactly as long as the writing can.
    lock = filelock.FileLock(cache / "install.lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        _report(Step("Waiting for another install to finish"))
        lock.acquire()
    _empty(scratch)
    try:
        for package in packages:
            if not package.installed():
                _fetch(package, scratch)
                package.marker.touch()
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        lock.release()


def _fetch(package: Package, scratch: Path) -> None:
    try:
        asyncio.run(_from_conda_forge(package, scratch))
    except Exception as error:
        if package.name != "nats-server" or not shutil.which("apt-get"):
            raise
        try:
            _from_apt(package, scratch / "apt")
        except (OSError, subprocess.SubprocessError) as apt_error:
            raise OSError(f"conda-forge: {str(error).strip()}\nsystem packages: {apt_error}") from error


async def _from_conda_forge(package: Package, scratch: Path) -> None:
    doing = f"Installing {package.name} from conda-forge"
    _report(Step(doing))
    client = rattler.Client([RetryMiddleware()], timeout=DOWNLOAD_TIMEOUT_S)
    records = await rattler.solve(
        ["conda-forge"],
        [f"{package.name} {package.versions}"],
        gateway=rattler.Gateway(cache_dir=scratch / "index", client=client),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    _empty(Path(package.folder))
    linked: list[int] = []

    class Reporter(InstallerReporter):
        def on_transaction_operation_complete(self, operation: int) -> None:
            linked.append(operation)
            _report(Step(doing, len(linked) / len(records)))

    reporter = Reporter()  # type: ignore[abstract]  # mypy takes rattler's empty defaults for abstract.
    await rattler.install(records, package.folder, scratch / "packages", client=client, reporter=reporter)


def _from_apt(package: Package, scratch: Path) -> None:
    """Unpack the system's package without installing it, which needs no root and changes no system state."""
    _report(Step(f"Installing {package.name} from the system's packages"))
    (scratch / "lists" / "partial").mkdir(parents=True)
    # The system's hooks would write outside these folders.
    (scratch / "apt.conf").write_text(
        "#clear APT::Update::Pre-Invoke;\n#clear APT::Update::Post-Invoke;\n#clear APT::Update::Post-Invoke-Success;\n"
    )
    apt = ["apt-get", "-qq", "-c", "apt.conf", f"-oDir::State::Lists={scratch}/lists", f"-oDir::Cache={scratch}"]

    def run(*command: str) -> None:
        done = subprocess.run(command, cwd=scratch, capture_output=True, errors="replace", timeout=DOWNLOAD_TIMEOUT_S)
        if done.returncode != 0:
            raise OSError(done.stderr.strip())

    # One broken source fails the update, though the others may still offer the package.
    with suppress(OSError):
        run(*apt, "update")
    run(*apt, "download", package.name)
    run("dpkg-deb", "-x", str(next(scratch.glob("*.deb"))), "unpacked")
    _empty(Path(package.folder))
    Path(package.folder, "bin").mkdir()
    for program in scratch.glob(f"unpacked/usr/*bin/{package.name}"):
        shutil.move(program, Path(package.folder, "bin"))


def _empty(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir()


def _report(step: Step) -> None:
    # One write, because rattler reports from several threads.
    os.write(sys.stdout.fileno(), msgspec.json.encode(step) + b"\n")


def _die_with_parent() -> None:
    """Stdin closes when the parent gives up or dies, even by SIGKILL. Our group includes apt-get."""
    os.read(sys.stdin.fileno(), 1)
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    threading.Thread(target=_die_with_parent, daemon=True).start()
    try:
        download(msgspec.json.decode(sys.argv[2], type=list[Package]), Path(sys.argv[1]))
    except Exception as error:
        print(error, file=sys.stderr, flush=True)
        os._exit(1)
    os._exit(0)
