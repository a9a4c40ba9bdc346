"""`login`."""

from ayenay.client.link import Link
from ayenay.core.signing import LOGIN_STATEMENT
from ayenay.wire.console import LoginLink, MakeLoginLink
from ayenay_services.cli.describe import when
from ayenay_services.cli.invocation import Invocation, command
from ayenay_services.cli.terminal import say


async def ask_for_link(link: Link) -> LoginLink:
    return await link.call(MakeLoginLink(link.credentials.ballot_key.sign(LOGIN_STATEMENT).signature))


@command()
async def login(invocation: Invocation) -> None:
    """Print a link that signs you in to the console, once. Only people can sign in."""
    async with invocation.connect() as me:
        link = await ask_for_link(me.link)

    def for_people(link: LoginLink) -> None:
        say(link.url)
        invocation.note(f"It signs in whoever opens it as {link.member}, once, and expires {when(link.expires_at)}.")

    invocation.emit(link, for_people)
