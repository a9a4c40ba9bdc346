"""When each member could be spoken for over HTTP. `token` is a token's id, which gives no access."""

from datetime import datetime

from ayenay.wire.entries.event import Event


class TokenIssued(Event, frozen=True):
    token: str
    member: str
    expires_at: datetime | None = None


class TokenRevoked(Event, frozen=True):
    token: str
    member: str
    by: str
