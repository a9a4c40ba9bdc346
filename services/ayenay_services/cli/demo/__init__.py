"""`demo`: a throwaway stack, three voters with rules of their own, and real files."""

import asyncio
import json
import tempfile
from pathlib import Path

import click

from ayenay.client.home import Home
from ayenay_services.cli.demo.scenes import SETTINGS, play
from ayenay_services.cli.invocation import Invocation, command
from ayenay_services.cli.stack import stoppable
from ayenay_services.cli.terminal import say
from ayenay_services.consult.summa.local.prepare import CACHED_AS
from ayenay_services.local.stack import Stack
from ayenay_services.platform.cache import cache_folder


@command(acts=False)
@click.option("--download", is_flag=True, help="Fetch the models that make a summa, 750 MB, unless they are cached.")
def demo(invocation: Invocation, download: bool) -> None:
    """Watch three voters judge real file operations, in a temporary folder that is removed afterwards."""
    invocation.note("Starting NATS, Postgres, Redis and the services.")
    with stoppable(), tempfile.TemporaryDirectory(prefix="ayenay-demo-") as folder:
        (config := Path(folder, "ayenay.toml")).write_text(SETTINGS if download else SETTINGS + _cached_models_only())
        with Stack(Home(folder), config) as stack:
            admin = stack.home.credentials(stack.endpoints.admin)
            scenes = asyncio.run(play(stack.endpoints.nats, admin, Path(folder, "files"), not invocation.as_json))
    invocation.emit({"scenes": scenes}, lambda _: say("To try it on commands of your own, start with `ayenay up`."))


def _cached_models_only() -> str:
    """A named folder is read, and never filled."""
    return f"[consult]\nfolder = {json.dumps(str(cache_folder() / CACHED_AS), ensure_ascii=False)}\n"
