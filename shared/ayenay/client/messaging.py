"""The client's calls for what is said to people."""

import secrets

from ayenay.client import tracing
from ayenay.client.link import Link
from ayenay.client.paging import read_pages
from ayenay.core import limits
from ayenay.wire import tone
from ayenay.wire.errors import Code, Error
from ayenay.wire.tone import Draft, Message, MessageState, Review
from ayenay.wire.words import MessageKind


class Messaging:
    link: Link

    async def send(self, channel: str, text: str, *, kind: str = "reply", key: str | None = None) -> Message:
        """Put a message through the gate, and wait for its verdict: the message is then `cleared` or `held`.

        The same `key` finds the same message again, and sends nothing twice.
        """
        request = tone.Send(secrets.token_hex(16) if key is None else key, _draft(channel, text, kind))
        with tracing.span("send", "CLIENT"):
            while (message := await self.link.call(request)).state is MessageState.IN_REVIEW:
                pass
        return message

    async def review(self, channel: str, text: str, *, kind: str = "reply") -> Review:
        """What the gate would say. Nothing is stored or sent."""
        request = tone.ReviewDraft(secrets.token_hex(16), _draft(channel, text, kind))
        while (review := await self.link.call(request)) is None:
            pass
        return review

    async def message(self, id: str) -> Message:
        return await self.link.call(tone.ShowMessage(id))

    async def held(self) -> list[Message]:
        """The held messages, oldest first: all of them for a human admin or an approver, and else one's own."""
        return await read_pages(self.link, lambda after: tone.ListHeld(after or 0), lambda page: page.messages)

    async def release(self, id: str) -> Message:
        """As a human admin or an approver, let a held message go out as it is."""
        return await self.link.call(tone.Release(id))

    async def discard(self, id: str) -> Message:
        return await self.link.call(tone.Discard(id))


def _draft(channel: str, text: str, kind: str) -> Draft:
    limits.check_text("the message", text)
    try:
        return Draft(channel, text, MessageKind(kind))
    except ValueError:
        raise Error(Code.MALFORMED, f"{kind!r} is no kind of message; the kinds are {', '.join(MessageKind)}") from None
