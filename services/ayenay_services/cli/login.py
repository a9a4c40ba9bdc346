"""`login`."""

from ayenay.wire.console import LoginLink, MakeLoginLink
from ayenay_services.cli.describe import when
from ayenay_services.cli.invocation import Invocation, command
from ayenay_services.cli.terminal import say


@command()
async def login(invocation: Invocation) -> None:
    """Print a link that signs you in to the console, once. Only people can sign in."""
    async with invocation.connect() as me:
        link = await me.link.call(MakeLoginLink())

    def for_people(link: LoginLink) -> None:
        say(link.url)
        invocation.note(f"It signs in whoever opens it as {link.member}, once, and expires {when(link.expires_at)}.")

    invocation.emit(link, for_people)
