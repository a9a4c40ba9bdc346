"""Send or hold: the wall, then the floor, then the model, and what happens when the model fails."""

import time
from collections.abc import Awaitable, Callable, Sequence
from datetime import UTC, datetime

from msgspec import Struct
from msgspec.structs import replace

from ayenay.core.policy.document import Tone
from ayenay.wire.tone import Draft, Review
from ayenay.wire.words import MessageKind
from ayenay_services.platform.models.client import Message, ModelClient
from ayenay_services.platform.models.failures import Cause, ModelFailure
from ayenay_services.platform.models.replies import Unreadable
from ayenay_services.platform.redaction import Redactor
from ayenay_services.platform.settings import Audience, Reviewer
from ayenay_services.platform.wall import find_secrets
from ayenay_services.tone import reviewer, rules
from ayenay_services.tone.floor import WELCOME_TO_ENGINEERS, Finding, find_artifacts
from ayenay_services.tone.reviewer import Question, Said


class Judgement(Struct, frozen=True):
    review: Review
    model: str | None = None
    tokens: tuple[int, int] | None = None


class Gate:
    """`read_policy` and `read_recent` do not fail: what they cannot read, they leave at its default."""

    def __init__(
        self,
        settings: Reviewer | None,
        redactor: Redactor,
        read_policy: Callable[[], Awaitable[Tone]],
        read_recent: Callable[[str], Awaitable[list[Said]]],
    ) -> None:
        self.client = ModelClient(settings) if settings else None
        self._settings = settings
        self._redactor = redactor
        self._read_policy = read_policy
        self._read_recent = read_recent
        self._under_way = 0

    def room(self, kind: MessageKind) -> int:
        """How many more reviews may begin. Some capacity is kept for replies."""
        if self._settings is None:
            return 1
        kept = 0 if kind is MessageKind.REPLY else self._settings.kept_for_replies
        return self._settings.concurrency - kept - self._under_way

    def at_once(self, draft: Draft, audience: Audience, policy: Tone) -> Judgement | None:
        """The verdict, if it takes no model."""
        if secrets := find_secrets(draft.text):
            return Judgement(rules.at_the_wall(secrets[0]))
        return None if self.client else Judgement(rules.on_the_floor(_findings(draft.text, audience, policy)))

    async def judge(self, by: str, draft: Draft, audience: Audience) -> Judgement:
        policy = await self._read_policy()
        if judgement := self.at_once(draft, audience, policy):
            return judgement
        if self.room(draft.kind) <= 0:
            return Judgement(rules.failed_closed(rules.CAPACITY))
        findings = _findings(draft.text, audience, policy)
        question = Question(draft, audience is Audience.ENGINEERS, policy.style, findings)
        end = time.monotonic() + policy.budget
        self._under_way += 1
        try:
            prompt = question.prompt(by, datetime.now(UTC), await self._read_recent(draft.channel))
            return await self._ask(question, prompt, end)
        except ModelFailure as failure:
            # Or else padding a message would be a way around its review.
            if failure.cause is Cause.TOO_LONG:
                return Judgement(rules.failed_closed(f"{rules.UNUSABLE}: {failure.cause}"))
            overran = failure.cause is Cause.TIME_OUT and time.monotonic() >= end - 0.01
            fault = rules.OVER_BUDGET if overran else f"provider error: {failure.cause}"
        finally:
            self._under_way -= 1
        return Judgement(rules.in_an_outage((await self._read_policy()).on_outage, findings, fault))

    async def _ask(self, question: Question, prompt: Sequence[Message], end: float) -> Judgement:
        assert self.client and self._settings
        model, tokens, flaw = self._settings.model, (0, 0), None
        for _ in range(2):
            asked = reviewer.asked_again(prompt, flaw) if flaw else prompt
            completion = await self.client.complete(asked, reviewer.SCHEMA, within_s=end - time.monotonic())
            tokens = tokens[0] + (completion.input_tokens or 0), tokens[1] + (completion.output_tokens or 0)
            try:
                review = question.read(completion)
            except Unreadable as unreadable:
                flaw = unreadable.flaw
            else:
                return Judgement(
                    replace(review, issue=self._redactor.optional("the issue", review.issue)), model, tokens
                )
        return Judgement(rules.failed_closed(f"{rules.UNUSABLE}: {flaw}"), model, tokens)


def _findings(text: str, audience: Audience, policy: Tone) -> list[Finding]:
    findings = find_artifacts(text, policy.patterns)
    return [each for each in findings if audience is Audience.PEOPLE or each.rule not in WELCOME_TO_ENGINEERS]
