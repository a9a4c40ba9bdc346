"""Signing in to the console."""

from datetime import datetime

from msgspec import Struct

from ayenay.wire.request import Request
from ayenay.wire.words import Signature


class LoginLink(Struct, frozen=True):
    """Whoever holds `url` can sign in as `member`, once."""

    member: str
    url: str
    expires_at: datetime


class MakeLoginLink(Request[LoginLink], frozen=True):
    """For a person, with their own credentials."""

    verb = "gateway.login"
    signature: Signature
