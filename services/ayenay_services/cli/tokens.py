"""`token`: bearer tokens for the HTTP API."""

import click
from msgspec.structs import asdict

from ayenay.wire.gateway import TokenView
from ayenay_services.cli.describe import when
from ayenay_services.cli.invocation import Invocation, command, duration
from ayenay_services.cli.terminal import print_table, say


@click.group()
def token() -> None:
    """Create, list and revoke bearer tokens for the HTTP API."""


@command(token)
@click.option("--label", help="What it is for, in a few words.")
@click.option("--for", "seconds", type=duration, help="How long it lasts. By default, until it is revoked.")
async def create(invocation: Invocation, label: str | None, seconds: float | None) -> None:
    """Print a new token that acts as you. It is shown only this once."""
    async with invocation.connect() as me:
        secret, view = await me.create_token(label=label, seconds=seconds)
    invocation.note(f"Token {view.id} acts as {view.member}. Keep it now: it cannot be shown again.")
    invocation.emit({"token": secret, **asdict(view)}, lambda _: click.echo(secret))


@command(token, name="list")
@click.argument("name", required=False)
async def list_(invocation: Invocation, name: str | None) -> None:
    """List your tokens, or as an admin or auditor another member's."""
    async with invocation.connect() as me:
        invocation.emit(await me.tokens(name), _print_tokens)


@command(token)
@click.argument("id")
async def revoke(invocation: Invocation, id: str) -> None:
    """End a token at once: one of yours, or as an admin anyone's."""
    async with invocation.connect() as me:
        invocation.emit(await me.revoke_token(id), lambda view: say(f"Token {view.id} of {view.member} is revoked."))


def _print_tokens(tokens: list[TokenView]) -> None:
    if not tokens:
        say("No tokens.")
        return
    print_table(
        ["token", "member", "state", "label", "issued", "expires"],
        (
            [x.id, x.member, x.state, x.label or "", when(x.issued_at), when(x.expires_at) if x.expires_at else "never"]
            for x in tokens
        ),
    )
