"""Turns entries of the ledger into letters, or into a record of why there are none."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from itertools import groupby

import structlog

from ayenay.client import tracing
from ayenay.core.directory import Directory
from ayenay.wire.entries import AlertRaised, Entry, MessageCleared, ReviewConcluded, ReviewOpened, ReviewReferred
from ayenay.wire.notifier import Suppression
from ayenay.wire.words import Kind, ReviewBasis
from ayenay_services.notifier import links, memory, rules, store
from ayenay_services.notifier.store import Content
from ayenay_services.platform.batch import read_texts
from ayenay_services.platform.database import Connection
from ayenay_services.platform.settings import Channel

log = structlog.get_logger()

_REVIEW_EVENTS = (ReviewOpened, ReviewReferred, ReviewConcluded)
FOLLOWED = (MessageCleared, AlertRaised, *_REVIEW_EVENTS)

_HEADLINES = {
    "activation": "a council is degraded",
    "restoration": "a council is restored",
    "emergency": "emergency",
    "needs_a_person": "a person is needed",
    "summary": "ratification summary",
}
_BASES = {ReviewBasis.VOTES: "by vote", ReviewBasis.SILENCE: "by silence", ReviewBasis.HUMAN: "by a person"}


class Intake:
    def __init__(
        self,
        channels: Mapping[str, Channel],
        destinations: Mapping[str, Collection[str]],
        first_seqs: dict[str, int],
        console: str | None,
    ) -> None:
        self._console = console
        self._channels = channels
        self._destinations = destinations
        self._first_seqs = first_seqs

    async def take(self, db: Connection, entries: Iterable[Entry], directory: Directory, now: datetime) -> None:
        """A summary goes before whatever followed its last review in the ledger, however many entries come at once."""
        for of_reviews, run in groupby(entries, lambda entry: isinstance(entry.event, _REVIEW_EVENTS)):
            for entry in run:
                await self._take(db, entry, directory)
            if of_reviews:
                await self.summarise(db, now)

    async def _take(self, db: Connection, entry: Entry, directory: Directory) -> None:
        match event := entry.event:
            case MessageCleared():
                trace = await store.trace_of(db, event.id)
                with tracing.span_within(trace, "filter", "CONSUMER", {"ayenay.message": event.id}):
                    await self._message(db, entry, event, directory)
            case AlertRaised():
                await self._alert(db, entry, event)
            case ReviewOpened():
                await memory.note_review(db, entry, event.id, None)
            case ReviewReferred():
                await memory.note_review(db, entry, event.id, "left to a person")
            case ReviewConcluded():
                await memory.note_review(db, entry, event.id, f"{event.ratification} {_BASES[event.basis]}")

    async def summarise(self, db: Connection, now: datetime) -> None:
        for (council, last_at), reviews in (await memory.reviews(db)).items():
            if text := rules.summary(council, reviews, last_at, now):
                await memory.note_summary(db, council, now)
                for channel in self._listeners(council, max(review.seq for review in reviews if review.result)):
                    await self._enqueue(db, channel, self._notice("summary", text, links.RATIFICATIONS))

    async def _message(self, db: Connection, entry: Entry, cleared: MessageCleared, directory: Directory) -> None:
        sender, channel = cleared.by, cleared.channel
        digest, attachment = next(iter((await read_texts(db, [cleared.entry])).items()), (None, None))
        content = Content(cleared.intent, f"From {sender}", cleared.id, cleared.entry, digest)
        if attachment is None:
            # The courier makes a dead letter of it.
            await self._enqueue(db, channel, content)
            return
        message = rules.Message(
            sender,
            cleared.intent,
            attachment.text,
            from_an_agent=sender not in directory.members or directory.members[sender].kind is not Kind.HUMAN,
            released=cleared.released_by is not None,
            degraded=await memory.degraded_before(db, rules.councils_of(sender, directory), entry.seq),
        )
        reason = rules.suppression(message, await memory.past(db, channel, message), entry.at)
        await memory.note_message(db, channel, entry, message, None if reason else content)
        if reason:
            what = cleared.intent, sender, cleared.id
            await _suppress(db, Suppression(entry.seq, channel, entry.at, *what, reason.rule, reason.why))
        else:
            await self._enqueue(db, channel, content)

    async def _alert(self, db: Connection, entry: Entry, raised: AlertRaised) -> None:
        alert, reason = raised.alert, None
        if alert in rules.MODE_ALERTS:
            reason = rules.second_alert(alert, await memory.swap_mode_alert(db, raised.council, alert))
        for name in self._listeners(raised.council, entry.seq):
            if reason:
                await _suppress(db, Suppression(entry.seq, name, entry.at, alert, None, None, reason.rule, reason.why))
            else:
                await self._enqueue(
                    db, name, self._notice(alert, raised.text, await links.page_for(db, entry.seq, raised))
                )

    def _listeners(self, council: str, seq: int) -> list[str]:
        return [
            name
            for name, channel in self._channels.items()
            if channel.hears_of(council) and self._destinations[name] and seq >= self._first_seqs[name]
        ]

    async def _enqueue(self, db: Connection, channel: str, content: Content) -> None:
        await store.enqueue(db, channel, self._destinations.get(channel, ()), content)

    def _notice(self, kind: str, text: str, page: str) -> Content:
        """A member's title always starts with "From", so none can pass for this one."""
        text += f"\n{self._console}{page}" if self._console else ""
        return Content(kind, f"ayenay: {_HEADLINES[kind]}", notice=text.encode())


async def _suppress(db: Connection, suppression: Suppression) -> None:
    await memory.note_suppression(db, suppression)
    log.info("suppressed", seq=suppression.seq, channel=suppression.channel, rule=suppression.rule)
