"""`agent`."""

import asyncio
import logging
import os
import signal
from contextlib import suppress
from pathlib import Path

import click

import ayenay
from ayenay.core.names import suggestion
from ayenay.wire.errors import Code, Error
from ayenay_services.agent import member
from ayenay_services.cli.invocation import Invocation, command
from ayenay_services.platform.logs import start_logging
from ayenay_services.platform.models.client import ModelClient
from ayenay_services.platform.settings import load_settings
from ayenay_services.platform.telemetry import start_tracing


@command(acts=False)
@click.argument("name")
@click.option(
    "--config", type=click.Path(path_type=Path), envvar="AYENAY_CONFIG", required=True, help="The ayenay.toml to read."
)
async def agent(invocation: Invocation, name: str, config: Path) -> None:
    """Vote as NAME, with the model under [agents.NAME], until SIGTERM."""
    settings = load_settings(config)
    if name not in settings.agents:
        hint = f"; {suggestion(name, settings.agents)}" if settings.agents else ""
        raise Error(Code.BAD_SETTINGS, f"{config} has no [agents.{name}]{hint}")
    start_logging(settings.log_level)
    # They would log each call, with the endpoint's headers.
    for library in ("httpx2", "httpcore2"):
        logging.getLogger(library).setLevel(logging.WARNING)
    start_tracing("ayenay-agent")
    async with (
        ModelClient(settings.agents[name]) as client,
        ayenay.connect(settings.url, member=None if os.getenv("AYENAY_CREDS") else name) as me,
    ):
        if me.name != name:
            raise Error(Code.BAD_CREDENTIALS, f"AYENAY_CREDS holds the credentials of {me.name}, not of {name}")
        serving = asyncio.create_task(member.serve(me, settings.agents[name], client))
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, serving.cancel)
        with suppress(asyncio.CancelledError):
            await serving
    invocation.emit({"served": name}, lambda _: None)
