"""Makes a summa with the configured model if it can, and else with the local synthesizer."""

import asyncio
from contextlib import AsyncExitStack

from ayenay.wire.errors import Error
from ayenay.wire.summa import Panel, Summa
from ayenay_services.consult.summa import by_model
from ayenay_services.consult.summa.local import LocalSynthesizer
from ayenay_services.consult.summa.rules import summarise
from ayenay_services.platform.models.client import ModelClient
from ayenay_services.platform.models.failures import ModelFailure
from ayenay_services.platform.models.prompts import prompt_tokens, tokens_spent
from ayenay_services.platform.models.replies import Unreadable
from ayenay_services.platform.settings import Consulting, Model

LOCAL = "local"
# A shorter reply would be cut off, and paid for in vain.
_LEAST_REPLY_TOKENS = 256


class Synthesis:
    def __init__(self, settings: Consulting) -> None:
        self._model = settings.model
        self._client: ModelClient | None = None
        self._local = LocalSynthesizer(settings.folder)
        self._open = AsyncExitStack()

    async def summa(self, panel: Panel, tokens_left: int | None = None) -> tuple[Summa, int]:
        """With the tokens spent, also on a reply that was of no use. Raises Error if the local synthesizer fails."""
        if len(panel.answers) < 2:
            return summarise(panel, (), LOCAL), 0
        outcome, spent = await self._by_model(self._model, panel, tokens_left) if self._model else (None, 0)
        if isinstance(outcome, Summa):
            return outcome, spent
        try:
            topics = await self._local.find(panel)
        except Error as error:
            if outcome:
                raise Error(error.code, f"the model failed ({outcome}), and then: {error.message}") from None
            raise
        return await asyncio.to_thread(summarise, panel, topics, LOCAL, model_failed=outcome), spent

    async def warm(self) -> None:
        """Behind a configured model, the local ones take no memory until they are needed."""
        if not self._model:
            await self._local.warm()

    async def close(self) -> None:
        async with self._open:
            await self._local.close()

    async def _by_model(self, model: Model, panel: Panel, tokens_left: int | None) -> tuple[Summa | str, int]:
        """A summa or why there is none, and the tokens spent."""
        messages = by_model.ask(panel)
        room = model.max_tokens if tokens_left is None else tokens_left - prompt_tokens(messages)
        if room < min(_LEAST_REPLY_TOKENS, model.max_tokens):
            return "too little of the token budget was left", 0
        try:
            # Not before, so that a missing key costs the model's summas and not the service.
            self._client = self._client or await self._open.enter_async_context(ModelClient(model))
            completion = await self._client.complete(messages, by_model.SCHEMA, min(room, model.max_tokens))
        except Error as error:
            return error.message, 0
        except ModelFailure as failure:
            return failure.cause.value, prompt_tokens(messages) if failure.billable else 0
        spent = tokens_spent(messages, completion)
        try:
            topics = await asyncio.to_thread(by_model.read_topics, completion, panel)
        except (Unreadable, by_model.Unfaithful) as flaw:
            return str(flaw), spent
        return await asyncio.to_thread(summarise, panel, topics, model.model), spent
