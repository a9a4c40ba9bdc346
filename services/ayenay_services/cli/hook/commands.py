"""`hook`."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import ayenay
from ayenay.client.home import Home
from ayenay.wire.errors import Code, Error
from ayenay_services.cli.hook import host_settings, installing, process, reviewer
from ayenay_services.cli.hook.claims import AGENT
from ayenay_services.cli.hook.host_settings import HostSettings
from ayenay_services.cli.invocation import Invocation, command, duration
from ayenay_services.cli.terminal import print_fields, say
from ayenay_services.platform.models.client import ModelClient

if TYPE_CHECKING:
    from ayenay.client.connecting import Connecting

_host = click.argument("host", type=click.Choice([AGENT]))


def _project(*, exists: bool) -> Callable[[Any], Any]:
    return click.option(
        "--project",
        type=click.Path(exists=exists, file_okay=False, resolve_path=True, path_type=Path),
        default=".",
        help="The folder that Claude Code is started in. Default: this one.",
    )


@click.group()
def hook() -> None:
    """Have Claude Code ask before each tool call."""


@command(hook, name=AGENT)
def answer(invocation: Invocation) -> None:
    """Answer one event on standard input. Claude Code runs this."""
    process.answer(invocation.member)


@command(hook)
@_host
@_project(exists=True)
@click.option("--endpoint", help="An OpenAI-compatible URL. Default: that of the key's vendor.")
@click.option("--model", help="The model that reviews calls.")
@click.option("--key-env", metavar="NAME", help=f"The key's variable. Default: one of {', '.join(reviewer.VENDORS)}.")
@click.option("--no-model", is_flag=True, help="Review every call yourself.")
@click.option("--wait", type=duration, help="How long a call waits for its verdict. Default: as before, or 45s.")
async def install(
    invocation: Invocation, host: str, project: Path, no_model: bool, wait: float | None, **options: str | None
) -> None:
    """Start the local stack, enrol the agent and a reviewer, add a starter policy, and set the project's hooks."""
    home, files = Home(), host_settings.files_of(project)
    if no_model and any(options.values()):
        raise click.UsageError("--no-model leaves nothing for --endpoint, --model or --key-env to set")
    if Path.home().resolve().is_relative_to(project):
        raise Error(
            Code.BAD_SETTINGS, f"all reads and edits under {project} would pass; run this in a project's folder"
        )
    # Running this again is the remedy for most faults, so it keeps what the user chose before.
    before = HostSettings(files[0])
    wait = before.wait_s() if wait is None else wait
    declined = reviewer.declined_file(home)
    if not no_model and not any(options.values()) and declined.exists():
        invocation.note("You chose --no-model before. To have a model review calls, pass --key-env or --model.")
        no_model = True
    config, model = (None, None) if no_model else await _working_model(invocation, home, options)
    if not await _answers(invocation, home):
        invocation.note("Starting the local stack.")
        installing.bring_up()
    async with _as_admin(invocation, home) as admin:
        policy = await installing.set_up(admin, home, project, config)
    if no_model:
        declined.touch()
    else:
        declined.unlink(missing_ok=True)
    # Last, so that no failure above leaves a project in which every call is denied.
    HostSettings(files[0]).replace_ours(host_settings.handlers(home, wait))
    warnings = list(policy.warnings)
    warnings += [f"{file} has disableAllHooks, so no hook runs" for file in files if _disables_hooks(file)]
    if os.environ.get("AYENAY_URL"):
        warnings.append("the hook uses the local stack, but AYENAY_URL sends your own commands elsewhere")
    facts = {"project": project, "settings": files[0], "policy": installing.policy_file(home), "model": model}

    def for_people(_: object) -> None:
        say("Claude Code now asks ayenay before each tool call. Start it again in this project.", fg="green")
        print_fields((name, str(value or "none, so you review each call")) for name, value in facts.items())
        for warning in warnings:
            say(f"warning: {warning}", fg="yellow")
        say("`ayenay inbox` shows what waits for you, and `ayenay log` what was decided.")
        say(f"After a restart of this machine, every call is denied until you run `{process.INSTALL}` again.")

    invocation.emit(facts | {"member": AGENT, "warnings": warnings}, for_people)


@command(hook)
@_host
@_project(exists=False)
async def uninstall(invocation: Invocation, host: str, project: Path) -> None:
    """Take the hooks out of the project's settings, and its rules out of the policy."""
    home, file = Home(), host_settings.files_of(project)[0]
    removed = HostSettings(file).replace_ours({})
    if await _answers(invocation, home):
        async with _as_admin(invocation, home) as admin:
            await installing.take_down(admin, home, project)
    elif installing.policy_file(home).exists():
        invocation.note("The stack is down, so its policy keeps the project's rules. Repeat this once it is up.")
    said = f"Removed the hooks from {file}." if removed else f"{file} has no hook of ours."
    invocation.emit({"removed": removed, "settings": file}, lambda _: say(said))


async def _working_model(
    invocation: Invocation, home: Home, options: dict[str, str | None]
) -> tuple[str | None, str | None]:
    """Its settings and its name. Only a key that we came upon ourselves may fail without stopping the install."""
    if (chosen := reviewer.choose(home, **options)) is None:
        invocation.note(f"No model key was found in {', '.join(reviewer.VENDORS)}.")
        return None, None
    config, agent = chosen
    if not any(options.values()) and reviewer.holds_the_only_key(home):
        invocation.note(f"{agent.key_env} is not set here, so the reviewer runs on as it was started.")
        return config, agent.model
    async with ModelClient(agent) as client:
        await client.check()
    if client.problem is None:
        return config, agent.model
    problem = f"{agent.model} at {agent.endpoint} does not answer: {client.problem.value}"
    if any(options.values()) or reviewer.config_file(home).exists():
        raise Error(Code.BAD_SETTINGS, f"{problem}; check --endpoint, --model and --key-env, or pass --no-model")
    invocation.note(f"{problem}. To use a model, mend that or pass --model, and install again.")
    return None, None


def _as_admin(invocation: Invocation, home: Home) -> "Connecting":
    endpoints = home.endpoints()
    name = endpoints.admin if invocation.member is None else invocation.member
    return ayenay.connect(endpoints.nats, home.credentials(name))


async def _answers(invocation: Invocation, home: Home) -> bool:
    try:
        async with _as_admin(invocation, home) as admin:
            await admin.policy()
    except Error as error:
        if not error.passing:
            raise
        return False
    return True


def _disables_hooks(file: Path) -> bool:
    with suppress(Error):
        return bool(HostSettings(file).value.get("disableAllHooks"))
    return False
