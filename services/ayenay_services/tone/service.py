"""Wires the gate: sending, reviewing, and what is done with held messages."""

import asyncio
from contextlib import suppress
from hashlib import sha256

from msgspec.structs import replace

from ayenay.client import tracing
from ayenay.core import limits, signing
from ayenay.core.names import suggestion
from ayenay.wire import tone
from ayenay.wire.entries import MessageSubmitted
from ayenay.wire.errors import Code, Error
from ayenay.wire.tone import Draft, HeldPage, Message, MessageState, Review
from ayenay_services.platform import ids
from ayenay_services.platform.database import Connection
from ayenay_services.platform.runtime import Runtime
from ayenay_services.platform.settings import Audience
from ayenay_services.tone import rules, store
from ayenay_services.tone.gate import Judgement
from ayenay_services.tone.reviews import Reviews
from ayenay_services.tone.rules import Letter
from ayenay_services.tone.store import Tray

# A client sends its request again after 2 s.
_LINGER_S = 1.0
# How soon to look again at a review that another replica has.
_POLL_S = 0.1
_DRAFT_KEPT_S = 10


async def wire_up(runtime: Runtime) -> None:
    post = Post(runtime, Reviews(runtime))
    runtime.bus.route(tone.Send, post.send)
    runtime.bus.route(tone.ReviewDraft, post.review)
    runtime.bus.route(tone.ShowMessage, post.show)
    runtime.bus.route(tone.ListHeld, post.held)
    runtime.bus.route(tone.Release, post.release)
    runtime.bus.route(tone.Discard, post.discard)


class Post:
    def __init__(self, runtime: Runtime, reviews: Reviews) -> None:
        self._runtime = runtime
        self._reviews = reviews
        self._journal = reviews.journal
        self._drafts: dict[tuple[str, tone.ReviewDraft], asyncio.Task[Judgement]] = {}

    async def send(self, sender: str, request: tone.Send) -> Message:
        """A message is stored before any model is asked, so that no crash loses it."""
        draft, audience = request.message, self._audience(request.message)
        id = sha256(f"{sender} {request.key}".encode()).hexdigest()[:20]
        text = str(self._reviews.redactor.optional("the message", draft.text))
        [digest], texts = signing.attach(text)
        async with self._runtime.reading(sender) as (_, directory):
            policy = directory.rulebook.policy.tone
        judgement = self._reviews.gate.at_once(draft, audience, policy)
        trace = tracing.sampled_parent()

        def step(tray: Tray) -> tuple[Letter, bool]:
            tray.batch.directory.member(sender)
            if id in tray.letters:
                return tray.letters[id], False
            letter = tray.submit(MessageSubmitted(id, sender, draft.channel, draft.kind, str(digest)), texts, trace)
            if judgement:
                tray.judge(letter, judgement)
            return letter, True

        letter, is_new = await self._journal.submit(id, step)
        if is_new and judgement:
            return store.view(letter, text, judgement.review.issue)
        if is_new:
            self._reviews.begin(letter, draft)
        if letter.state is MessageState.IN_REVIEW:
            review = self._reviews.under_way.get(id)
            await (asyncio.wait([review], timeout=_LINGER_S) if review else asyncio.sleep(_POLL_S))
        message = await self.show(sender, tone.ShowMessage(id))
        if Draft(message.channel, message.text or text, message.kind) != replace(draft, text=text):
            raise Error(Code.CONFLICT, f"this key already names {id}, which is another message")
        return message

    async def review(self, sender: str, request: tone.ReviewDraft) -> Review | None:
        audience, known = self._audience(request.message), (sender, request)
        if known not in self._drafts:
            await self._reviews.policy(sender)
        if known not in self._drafts:
            loop = asyncio.get_running_loop()
            self._drafts[known] = task = loop.create_task(self._reviews.gate.judge(sender, request.message, audience))
            task.add_done_callback(lambda _: loop.call_later(_DRAFT_KEPT_S, self._drafts.pop, known, None))
        with suppress(TimeoutError):
            judgement = await asyncio.wait_for(asyncio.shield(self._drafts[known]), _LINGER_S)
            self._drafts.pop(known, None)
            return replace(judgement.review, retry=False)
        return None

    async def show(self, sender: str, request: tone.ShowMessage) -> Message:
        async with self._runtime.reading(sender) as (db, directory):
            rules.check_reader(letter := await _find(db, request.id), directory, sender)
            return (await store.views(db, [letter]))[0]

    async def held(self, sender: str, request: tone.ListHeld) -> HeldPage:
        async with self._runtime.reading(sender) as (db, directory):
            letters, after = await store.held(db, request.after, None if rules.oversees(directory, sender) else sender)
            return HeldPage(await store.views(db, letters), after)

    async def release(self, sender: str, request: tone.Release) -> Message:
        return await self._settle(sender, request.id, release=True)

    async def discard(self, sender: str, request: tone.Discard) -> Message:
        return await self._settle(sender, request.id, release=False)

    async def _settle(self, sender: str, prefix: str, release: bool) -> Message:
        async with self._runtime.reading(sender) as (db, _):
            id = (await _find(db, prefix)).submitted.id

        def step(tray: Tray) -> None:
            rule = rules.release if release else rules.discard
            tray.settle(tray.letters[id], rule(tray.letters[id], tray.batch.directory, sender))

        await self._journal.submit(id, step)
        return await self.show(sender, tone.ShowMessage(id))

    def _audience(self, draft: Draft) -> Audience:
        limits.check_text("the message", draft.text)
        if not draft.text.strip():
            raise Error(Code.MALFORMED, "the message is empty")
        channels = self._runtime.settings.channels
        if draft.channel not in channels:
            hint = suggestion(draft.channel, channels) if channels else "declare one as [channels.NAME] in ayenay.toml"
            raise Error(Code.UNKNOWN_CHANNEL, f"there is no channel {draft.channel!r}; {hint}")
        return channels[draft.channel].audience


async def _find(db: Connection, prefix: str) -> Letter:
    return store.decode(await ids.find(db, "tone.messages", "message", prefix))
