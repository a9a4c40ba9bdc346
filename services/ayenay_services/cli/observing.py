"""`observer` and `asyncapi`: for the tools that look at a NATS service from outside."""

import math
import time
from pathlib import Path

import click
import msgspec
import nkeys

from ayenay.client.credentials import Credentials
from ayenay.client.home import Home
from ayenay.wire import subjects
from ayenay.wire.errors import Code, Error
from ayenay_services.cli.asyncapi import document
from ayenay_services.cli.invocation import Invocation, command, duration
from ayenay_services.cli.terminal import say
from ayenay_services.local.provision import read_root
from ayenay_services.platform.authority import issue, new_seed, permissions, public_key
from ayenay_services.platform.discovery import OBSERVER


@command(acts=False)
@click.option("--out", type=click.Path(path_type=Path, dir_okay=False), required=True, help="The .creds file to write.")
@click.option("--secrets", type=click.Path(path_type=Path), help="The folder with root.json. By default the local one.")
@click.option("--for", "life_s", type=duration, default="30d", show_default=True, help="They cannot be revoked sooner.")
def observer(invocation: Invocation, out: Path, secrets: Path | None, life_s: float) -> None:
    """Write credentials that may ask NATS's service discovery, and do nothing else."""
    folder, seed, inbox = secrets or Home().secrets, new_seed(nkeys.PREFIX_BYTE_USER), subjects.replies(OBSERVER)
    try:
        root = read_root(folder)
    except (OSError, msgspec.DecodeError) as error:
        raise Error(Code.BAD_SETTINGS, f"cannot read the deployment's root.json in {folder}: {error}") from None
    if out.exists():
        raise Error(Code.CONFLICT, f"{out} is there already, and may hold a member's only keys")
    rights = permissions([subjects.DISCOVERY], [f"{inbox}>"])
    jwt = issue(root.account, "user", public_key(seed), OBSERVER, rights, exp=math.ceil(time.time() + life_s))
    Credentials(seed, jwt).write(out)
    prefix = inbox.removesuffix(".")
    facts = {"creds": str(out), "inbox_prefix": prefix}
    invocation.emit(facts, lambda _: say(f"Wrote {out}. Connect with it, and with the inbox prefix {prefix}."))


@command(acts=False)
def asyncapi(_: Invocation) -> None:
    """Print the AsyncAPI document of the bus, as JSON."""
    click.echo(msgspec.json.format(msgspec.json.encode(document())))
