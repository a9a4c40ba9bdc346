"""`up` and `down`."""

import asyncio
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn

import click
import msgspec

import ayenay
from ayenay.client.home import Home
from ayenay.wire.errors import Code, Error, Failure, Problem
from ayenay.wire.roster import Ungated
from ayenay_services.cli.describe import print_ungated
from ayenay_services.cli.invocation import Invocation, command
from ayenay_services.cli.terminal import print_fields, say
from ayenay_services.local import stack
from ayenay_services.local.agents import standing
from ayenay_services.local.lan import HTTP_PORT, NATS_PORT, Lan, choose, recall
from ayenay_services.local.processes import STOP_SIGNALS
from ayenay_services.local.servers import programs_for
from ayenay_services.platform.models.client import read_key
from ayenay_services.platform.settings import Settings, load_settings

_PATIENCE_S = 3
_PORT = click.IntRange(1, 65535)

Agents = dict[str, Problem | None]


class _Announcement(msgspec.Struct, omit_defaults=True):
    home: str
    nats: str
    admin: str
    console: str
    public_nats: str | None = None
    public_http: str | None = None
    # Why each was not started, or None if it was.
    agents: Agents = {}
    ungated: list[Ungated] = []


@contextmanager
def stoppable() -> Iterator[None]:
    """The first signal to stop raises KeyboardInterrupt. Later ones cannot cut the clean-up short."""

    def interrupt(*_: object) -> NoReturn:
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    # Under nohup, a closed terminal is not meant to stop anything.
    heeded = [each for each in STOP_SIGNALS if each != signal.SIGHUP or signal.getsignal(each) != signal.SIG_IGN]

    def heed() -> None:
        for number in heeded:
            signal.signal(number, interrupt)

    def swallowed(event: "sys.UnraisableHookArgs") -> None:
        """Python drops an exception that is raised within a finalizer, so the signal is sent again."""
        if event.exc_type is not KeyboardInterrupt:
            sys.__unraisablehook__(event)
        else:
            heed()
            threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGTERM)).start()

    sys.unraisablehook = swallowed
    heed()
    try:
        yield
    except OSError as error:
        raise Error(Code.STACK_FAILED, str(error)) from None


@command(acts=False)
@click.option("--detach", "-d", is_flag=True, help="Return once the stack answers, and leave it running.")
@click.option("--config", type=click.Path(path_type=Path), envvar="AYENAY_CONFIG", help="The ayenay.toml to read.")
@click.option("--listen", metavar="ADDR", help="Open the broker and the gateway on this IP address, with TLS.")
@click.option("--public-host", "host", metavar="NAME", help="What other machines call this one. Default: ADDR.")
@click.option("--nats-port", type=_PORT, help=f"With --listen. Default: {NATS_PORT}.")
@click.option("--http-port", type=_PORT, help=f"With --listen. Default: {HTTP_PORT}.")
@click.option("--local", is_flag=True, help="Go back to loopback. Without it, an earlier --listen still holds.")
def up(invocation: Invocation, detach: bool, config: Path | None, local: bool, **opening: Any) -> None:
    """Start NATS, Postgres, Redis, the services and any agents. All data is kept in AYENAY_HOME."""
    home = Home()
    settings, lan = load_settings(config), _lan(home, local, opening)
    if settings.postgres or settings.redis or settings.secrets:
        invocation.note("`up` runs servers of its own. Those in your settings are for `ayenay serve`.")
    for agent in () if stack.is_running(home) else settings.agents.values():
        read_key(agent)
    config = config and config.absolute()
    if detach:
        with stoppable():
            agents = _detach(invocation, home, config, lan)
        _announce(invocation, home, settings, agents, "`ayenay down` stops it.")
        return
    with stoppable(), stack.Stack(home, config, lan=lan) as running, suppress(KeyboardInterrupt):
        _announce(invocation, home, settings, running.start_agents(settings.agents), "Ctrl-C stops it.")
        running.supervise(invocation.note)


@command(acts=False)
def down(invocation: Invocation) -> None:
    """Stop the local stack. Its data is kept."""
    stopped = stack.stop(Home())
    invocation.emit({"stopped": stopped}, lambda _: say("Stopped." if stopped else "It was not running."))


def _lan(home: Home, local: bool, opening: dict[str, Any]) -> Lan | None:
    if all(value is None for value in opening.values()):
        return None if local else recall(home)
    if local:
        raise click.UsageError("--local cannot go with --listen or its options")
    return choose(recall(home), **opening)


def _lan_options(lan: Lan | None) -> list[str]:
    if lan is None:
        return ["--local"]
    ports = [f"--nats-port={lan.nats_port}", f"--http-port={lan.http_port}"]
    return [f"--listen={lan.address}", f"--public-host={lan.host}", *ports]


def _detach(invocation: Invocation, home: Home, config: Path | None, lan: Lan | None) -> Agents:
    if stack.is_running(home):
        if lan != recall(home):
            raise Error(Code.CONFLICT, "the stack is already running, and listens elsewhere; run `ayenay down` first")
        invocation.note("The stack is already running." + (" To change its settings, stop it first." if config else ""))
        asyncio.run(stack.wait_until_up(home))
        return {}
    # Here rather than in the background, where nobody would see the progress of an install.
    stack.make_home(home)
    programs_for(home)
    with (home.logs / "up.log").open("ab") as log:
        supervisor = subprocess.Popen(
            [*stack.AYENAY, "up", "--json", *_lan_options(lan), *(["--config", str(config)] if config else [])],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            start_new_session=True,
        )
    try:
        first_line = supervisor.stdout.readline() if supervisor.stdout else b""
    except KeyboardInterrupt:
        supervisor.terminate()
        supervisor.wait()
        raise
    if not first_line:
        raise Error(Code.STACK_FAILED, f"the stack did not start; see {home.logs / 'up.log'}")
    if first_line.startswith(b'{"error":'):
        supervisor.wait()
        problem = msgspec.json.decode(first_line, type=Failure).error
        if problem.code != Code.CONFLICT:
            raise Error.of(problem)
        # Another `up` got there first.
        asyncio.run(stack.wait_until_up(home))
        return {}
    return msgspec.json.decode(first_line, type=_Announcement).agents


async def _ungated(invocation: Invocation, home: Home) -> list[Ungated]:
    """The stack is up even if its first admin can no longer ask."""
    endpoints = home.endpoints()
    try:
        async with ayenay.connect(endpoints.nats, home.credentials(endpoints.admin), timeout=_PATIENCE_S) as admin:
            return (await admin.policy()).ungated
    except Error as error:
        invocation.note(f"`ayenay doctor` lists the actions with no real gate; {endpoints.admin} cannot: {error}")
        return []


def _announce(invocation: Invocation, home: Home, settings: Settings, agents: Agents, how_to_stop: str) -> None:
    endpoints = home.endpoints()
    facts = {"home": str(home.path), "nats": endpoints.nats, "admin": endpoints.admin}
    facts["console"] = settings.public_url or endpoints.public_http or str(endpoints.http)
    if endpoints.public_nats:
        facts |= {"public_nats": endpoints.public_nats, "public_http": str(endpoints.public_http)}
    ungated = asyncio.run(_ungated(invocation, home))

    def for_people(_: object) -> None:
        say(f"ayenay is up. {how_to_stop}", fg="green")
        print_fields([*facts.items(), *((f"agent {name}", standing(problem)) for name, problem in agents.items())])
        say("`ayenay login` gives a link that signs you in to the console.", dim=True)
        if endpoints.public_nats:
            say("It is open to other machines. `member add NAME --out FILE` writes all that an agent there needs.")
        print_ungated(ungated)

    invocation.emit(_Announcement(**facts, agents=agents, ungated=ungated), for_people)
