"""`init`."""

from pathlib import Path
from typing import Any

import click

from ayenay.client.tls import read_ca
from ayenay_services.cli.invocation import Invocation, command
from ayenay_services.cli.terminal import say
from ayenay_services.local.init import ADMIN_FILE, SECRETS_FILE, Managed, Plan, initialise


@command(acts=False)
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--admin", default="admin", show_default=True, help="The first admin's name, in a new deployment.")
@click.option(
    "--host", "hosts", multiple=True, help="A name or address by which members reach it. Credentials get the last."
)
@click.option("--port", type=click.IntRange(1, 65535), default=4222, show_default=True, help="The broker's port there.")
@click.option("--tls", is_flag=True, help="The broker demands TLS. Postgres and Redis always offer it.")
@click.option("--kubernetes", is_flag=True, help="Three brokers, with TLS, and a file of Secrets to apply.")
@click.option("--namespace", default="ayenay", show_default=True, help="The namespace of those Secrets.")
@click.option("--nats", default="nats", show_default=True, help="The broker's name, as services know it.")
@click.option("--postgres", default="postgres", show_default=True, help="The same for Postgres.")
@click.option("--redis", default="redis", show_default=True, help="The same for Redis.")
@click.option(
    "--managed-postgres", metavar="URL", envvar="AYENAY_MANAGED_POSTGRES", show_envvar=True, help="As its owner."
)
@click.option("--managed-redis", metavar="URL", envvar="AYENAY_MANAGED_REDIS", show_envvar=True)
@click.option("--managed-ca", type=click.Path(path_type=Path), help="Their CA, if the system does not trust it.")
@click.option("--new-ledger-key", is_flag=True, help="Add a signing key, for the ledger to take up when it rotates.")
def init(
    invocation: Invocation,
    folder: Path,
    tls: bool,
    kubernetes: bool,
    namespace: str,
    managed_postgres: str | None,
    managed_redis: str | None,
    managed_ca: Path | None,
    **plan: Any,
) -> None:
    """Make the keys, certificates and configuration of a deployment in containers, as one folder for each.

    Run it again to renew the certificates or to upgrade. It never replaces a key or a password.
    """
    managed = Managed(managed_postgres, managed_redis, read_ca(managed_ca) if managed_ca else None)
    root = initialise(
        folder, Plan(tls=tls or kubernetes, namespace=namespace if kubernetes else None, managed=managed, **plan)
    )

    def for_people(_: object) -> None:
        say(f"The credentials of the first admin, {root.founder.name}, are in {folder / ADMIN_FILE}.")
        say(f"Back up {folder / 'root'}: all other secrets are made from it.")
        if kubernetes:
            say(f"Give the cluster its share with `kubectl apply --server-side -f {folder / SECRETS_FILE}`.")

    made = {"deployment": root.deployment, "admin": root.founder.name, "creds": str(folder / ADMIN_FILE)}
    invocation.emit(made | {"secrets": str(folder / SECRETS_FILE) if kubernetes else None}, for_people)
