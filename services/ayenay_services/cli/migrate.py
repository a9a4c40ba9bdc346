"""`migrate`."""

from pathlib import Path

import click

from ayenay_services.cli.invocation import Invocation, command, duration
from ayenay_services.cli.terminal import say
from ayenay_services.local.migration import Migration


@command(acts=False)
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--wait", type=duration, default="2m", show_default=True, help="How long Postgres may take to answer.")
async def migrate(invocation: Invocation, folder: Path, wait: float) -> None:
    """Bring the schema and the services' roles up to date. Safe to repeat.

    FOLDER is the one named `migrate` that `ayenay init` wrote.
    """
    schema = await Migration.read(folder).run(wait)
    invocation.emit({"schema": schema}, lambda _: say(f"The schema is at {schema}."))
