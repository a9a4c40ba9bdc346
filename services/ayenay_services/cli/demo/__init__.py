"""`demo`: a throwaway stack, three voters with rules of their own, and real files."""

import asyncio
import tempfile
from pathlib import Path

from ayenay.client.home import Home
from ayenay_services.cli.demo.scenes import SETTINGS, play
from ayenay_services.cli.invocation import Invocation, command
from ayenay_services.cli.stack import stoppable
from ayenay_services.cli.terminal import say
from ayenay_services.local.stack import Stack


@command(acts=False)
def demo(invocation: Invocation) -> None:
    """Watch three voters judge real file operations, in a temporary folder that is removed afterwards."""
    invocation.note("Starting NATS, Postgres, Redis and the services.")
    with stoppable(), tempfile.TemporaryDirectory(prefix="ayenay-demo-") as folder:
        (config := Path(folder, "ayenay.toml")).write_text(SETTINGS)
        with Stack(Home(folder), config) as stack:
            admin = stack.home.credentials(stack.endpoints.admin)
            scenes = asyncio.run(play(stack.endpoints.nats, admin, Path(folder, "files"), not invocation.as_json))
    invocation.emit({"scenes": scenes}, lambda _: say("To try it on commands of your own, start with `ayenay up`."))
