"""The client's calls for what is on its way to people."""

from ayenay.client.link import Link
from ayenay.wire.notifier import DropLetter, Letter, Outbox, RetryLetter, ShowOutbox


class OutboxKeeping:
    link: Link

    async def outbox(self) -> Outbox:
        """The channels, what waits to go out, the dead letters, and what the signal filter suppressed."""
        return await self.link.call(ShowOutbox())

    async def retry_letter(self, id: int) -> Letter:
        """Put a dead letter at the back of its destination's queue. It resumes at the part that failed."""
        return await self.link.call(RetryLetter(id))

    async def drop_letter(self, id: int) -> Letter:
        """Give a dead letter up."""
        return await self.link.call(DropLetter(id))
