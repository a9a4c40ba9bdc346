"""`serve`."""

from pathlib import Path

import click
import uvloop

from ayenay_services.cli.invocation import Invocation, command
from ayenay_services.local import host
from ayenay_services.local.catalog import SERVICES
from ayenay_services.platform.logs import start_logging
from ayenay_services.platform.settings import load_settings
from ayenay_services.platform.telemetry import start_metrics, start_tracing


@command(acts=False)
@click.argument("names", nargs=-1, type=click.Choice(list(SERVICES)))
@click.option("--config", type=click.Path(path_type=Path), envvar="AYENAY_CONFIG", help="The ayenay.toml to read.")
def serve(invocation: Invocation, names: tuple[str, ...], config: Path | None) -> None:
    """Run the named services, or all of them, until SIGTERM. Any number of replicas may run at once."""
    settings = host.with_local_defaults(load_settings(config))
    start_logging(settings.log_level)
    start_tracing(process := f"ayenay-{names[0]}" if len(names) == 1 else "ayenay")
    uvloop.run(host.serve(names or SERVICES, settings, start_metrics(process, bool(settings.monitor))))
    invocation.emit({"served": list(names or SERVICES)}, lambda _: None)
