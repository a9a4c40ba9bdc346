import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import filelock
import psutil
import pytest

from ayenay.wire.errors import Code, Error
from ayenay_services.local import programs
from ayenay_services.local.programs import Programs, as_postgres, find_programs, postgres_user

FIND = "from ayenay_services.local.programs import find_programs; found = find_programs()"
BANNERS = {
    "nats-server": "nats-server: v{}",
    "postgres": "postgres (PostgreSQL) {}",
    "redis-server": "Redis server v={} sha=00000000:0 bits=64",
}
only_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root runs Postgres as another user")


def server(folder, name, version, then=""):
    for each in (folder.parent, folder):
        each.mkdir(exist_ok=True)
        each.chmod(0o755)
    for tool in (name, "initdb", "pg_dump") if name == "postgres" else (name,):
        (folder / tool).write_text(f"#!/bin/sh\necho '{BANNERS[name].format(version)}'\n{then}\n")
        (folder / tool).chmod(0o755)
    return folder / name


@pytest.fixture
def top(monkeypatch):
    """PATH is `first`, which is empty, then `last`, with the oldest servers that will do."""
    # The Postgres user cannot enter pytest's tmp_path.
    folder = Path(tempfile.mkdtemp(dir="/tmp")).resolve()
    for name, version in programs.OLDEST.items():
        server(folder / "last", name, version)
    monkeypatch.setenv("PATH", f"{folder}/first:{folder}/last")
    monkeypatch.setenv("AYENAY_CACHE", str(folder / "cache"))
    yield folder
    shutil.rmtree(folder)


def start_finding(then="", **options):
    command = [sys.executable, "-c", f"{FIND}; {then}"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


@pytest.mark.parametrize(
    ("name", "version", "will_do"),
    [
        ("nats-server", "2.9.9", False),
        ("nats-server", "2.9.10", True),
        ("nats-server", "2.10.0-beta.1", True),
        ("nats-server", "unknown", False),
        ("postgres", "14.19 (Debian 14.19-1)", False),
        ("postgres", "15.0", True),
        ("postgres", "19beta1", True),
        ("redis-server", "6.2.14", False),
        ("redis-server", "7.0.0", True),
        ("redis-server", "10.0.0", True),
    ],
)
def test_the_first_server_on_path_that_is_new_enough_wins(top, name, version, will_do):
    server(top / "first", name, version)
    found = find_programs()
    folders = {"nats-server": found.nats.parent, "postgres": found.postgres, "redis-server": found.redis.parent}
    assert folders[name] == top / ("first" if will_do else "last")


def test_servers_that_do_not_run_or_lack_their_tools_are_passed_over(top):
    server(top / "first", "nats-server", "2.12.0", then="exit 1")
    server(top / "first", "redis-server", "8.0.0").write_bytes(b"\x00 for another machine")
    server(top / "first", "postgres", "18.0").with_name("initdb").unlink()
    assert find_programs() == Programs(top / "last/nats-server", top / "last", top / "last/redis-server")


def test_only_the_link_to_postgres_is_resolved(top):
    (top / "first").mkdir()
    (top / "first/postgres").symlink_to(server(top / "real", "postgres", "17.2"))
    (top / "first/redis-server").symlink_to(server(top / "real", "redis-server", "8.0.0"))
    found = find_programs()
    assert (found.postgres, found.redis) == (top / "real", top / "first/redis-server")


def test_a_data_folder_gets_the_major_that_made_it(top, monkeypatch):
    def install(packages, cache):
        assert [(each.name, each.versions) for each in packages] == [("postgresql", "16.*")]
        cache.mkdir()
        cache.chmod(0o755)
        server(Path(packages[0].folder, "bin"), "postgres", "16.4")
        packages[0].marker.touch()

    monkeypatch.setattr(programs, "install", install)
    server(top / "first", "postgres", "18.1")
    assert find_programs(15).postgres == top / "last"
    assert find_programs(16).postgres == top / "cache/postgres-16/bin"
    with pytest.raises(Error, match="pg_upgrade"):
        find_programs(14)


@only_root
def test_root_passes_over_a_postgres_that_its_user_cannot_reach(top):
    server(top / "first", "postgres", "18.0").parent.chmod(0o700)
    assert find_programs().postgres == top / "last"
    groups = subprocess.check_output(["/usr/bin/id", "-G"], text=True, **as_postgres())
    assert "0" not in groups.split()


def test_an_ordinary_user_stays_itself(monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    assert (postgres_user(), as_postgres()) == (None, {})


def test_finding_everything_is_silent_and_imports_no_installer(top):
    finder = start_finding("import sys; print({'rattler', 'rich', 'filelock'} & set(sys.modules))")
    assert finder.communicate() == ("set()\n", "")
    assert not (top / "cache").exists()


def test_a_damaged_install_is_named_with_its_remedy(top):
    (top / "last/redis-server").unlink()
    (top / "cache/redis").mkdir(parents=True)
    (top / "cache/redis/installed").touch()
    with pytest.raises(Error, match=f"does not run.*Remove {top}/cache/redis") as caught:
        find_programs()
    assert caught.value.code == Code.STACK_FAILED


def test_a_cache_that_cannot_be_made_is_named_with_its_remedy(top):
    (top / "last/redis-server").unlink()
    (top / "cache").touch()
    with pytest.raises(Error, match=r"(?s)redis-server >=7.*File exists.*AYENAY_CACHE") as caught:
        find_programs()
    assert caught.value.code == Code.STACK_FAILED


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_install_leaves_no_child(top, how):
    (top / "last/redis-server").unlink()
    (top / "cache").mkdir()
    with (
        filelock.FileLock(top / "cache/install.lock"),
        # A shell starts background jobs with SIGINT ignored.
        start_finding(preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as finder,
    ):
        assert finder.stderr.readline().startswith("Waiting")
        [child] = psutil.Process(finder.pid).children()
        finder.send_signal(how)
        deadline = time.monotonic() + 10
        with suppress(psutil.NoSuchProcess):
            while child.status() != psutil.STATUS_ZOMBIE:
                assert time.monotonic() < deadline
                time.sleep(0.01)


@pytest.mark.slow
def test_two_processes_replace_an_interrupted_install_once(top):
    (top / "last/redis-server").unlink()
    (top / "cache/redis").mkdir(parents=True)
    server(top / "cache/redis/bin", "redis-server", "99.0.0")
    finders = [start_finding("print(found.redis)", umask=0o077) for _ in range(2)]
    outputs, errors = zip(*(finder.communicate() for finder in finders), strict=True)

    redis = top / "cache/redis/bin/redis-server"
    assert outputs == (f"{redis}\n",) * 2, errors
    assert "".join(errors).count("Installing redis-server from conda-forge\n") == 1
    banner = subprocess.check_output([redis, "--version"], text=True, **as_postgres())
    assert banner.startswith("Redis server") and "v=99" not in banner
    assert sorted(each.name for each in (top / "cache").iterdir() if each.is_dir()) == ["redis"]
