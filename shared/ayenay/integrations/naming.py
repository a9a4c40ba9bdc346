"""What a tool call is named in ayenay: its action, its key, and the member that makes it."""

import os
import re
from hashlib import sha256

import msgspec

from ayenay.client.home import Creds
from ayenay.client.link import Link
from ayenay.core.names import check_action
from ayenay.wire.errors import Code, Error
from ayenay.wire.roster import ListMembers
from ayenay.wire.words import Kind, Role

_ODD = re.compile(r"[^A-Za-z0-9_./-]")


def action_of(prefix: str, tool: str) -> str:
    """No two tools get one action: each byte of an odd character, `+` among them, becomes `+` and two hex digits.

    A name that is too long is refused, since a rule might have matched what was cut off.
    """
    action = f"{prefix}.{_ODD.sub(_escaped, tool)}"
    check_action(action)
    return action


def _escaped(odd: re.Match[str]) -> str:
    return "".join(f"+{byte:02X}" for byte in odd[0].encode(errors="surrogatepass"))


def key_of(action: str, *place: object) -> str:
    """`place` is the call's id and whatever sets it apart from other calls with that id, as JSON values."""
    return f"call-{sha256(msgspec.json.encode([action, place])).hexdigest()[:32]}"


def require_member(creds: Creds | None, member: str | None, how: str) -> None:
    """The local admin is never assumed: a model that acts as a person could approve its own proposals."""
    if creds is None and member is None and not os.environ.get("AYENAY_CREDS"):
        raise Error(
            Code.BAD_CREDENTIALS,
            f"a model needs a member of its own: enrol one with `ayenay member add bot`, then {how},"
            " or set AYENAY_CREDS",
        )


async def require_agent(link: Link, how: str) -> None:
    """AYENAY_CREDS may hold what the user's shell has for the user, whose proposal counts as that user's approval."""
    for member in await link.call(ListMembers()):
        if member.name == link.name and (member.kind is Kind.HUMAN or Role.ADMIN in member.roles):
            why = f"{link.name} is a person or an admin, and a model acts as neither"
            raise Error(Code.BAD_CREDENTIALS, f"{why}; the user should {how}")
