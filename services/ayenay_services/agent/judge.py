"""Puts ballots to a model, at a bounded cost for each."""

import time
from collections import OrderedDict

from msgspec import Struct
from msgspec.structs import replace

from ayenay import Ballot, CannotJudge, JudgedBy, Vote
from ayenay_services.agent import prompt
from ayenay_services.agent.answers import read_vote
from ayenay_services.platform.models.client import ModelClient
from ayenay_services.platform.models.completions import Completion
from ayenay_services.platform.models.failures import OF_THE_REQUEST, ModelFailure
from ayenay_services.platform.models.replies import Flaw, Unreadable
from ayenay_services.platform.settings import Agent

# Calls for one ballot that gave no reply, though they may have been paid for.
_LOST_CALLS = 3
# A ballot that is still open is offered again within minutes.
_REMEMBERED_S = 3600.0


class _Effort(Struct):
    """What has been spent on one ballot. `serve` offers it again after any failure, also one to deliver the vote."""

    asked_at: float = 0.0
    lost_calls: int = 0
    input_tokens: int | None = None
    output_tokens: int | None = None
    flaw: Flaw | None = None
    vote: Vote | None = None
    given_up: str | None = None

    def count(self, completion: Completion) -> None:
        if completion.input_tokens is not None:
            self.input_tokens = (self.input_tokens or 0) + completion.input_tokens
        if completion.output_tokens is not None:
            self.output_tokens = (self.output_tokens or 0) + completion.output_tokens


class ModelJudge:
    def __init__(self, name: str, agent: Agent, client: ModelClient) -> None:
        self._name = name
        self._agent = agent
        self._client = client
        self._efforts: OrderedDict[tuple[str, int], _Effort] = OrderedDict()

    async def judge(self, ballot: Ballot) -> Vote:
        effort = self._effort_on(ballot)
        while effort.vote is None:
            if effort.given_up:
                raise CannotJudge(effort.given_up)
            await self._ask(ballot, effort)
        return effort.vote

    async def _ask(self, ballot: Ballot, effort: _Effort) -> None:
        messages = prompt.ask(self._name, self._agent.standard, ballot)
        if effort.flaw:
            messages = prompt.ask_again(messages, effort.flaw)
        try:
            completion = await self._client.complete(messages, prompt.schema(ballot))
            effort.count(completion)
            vote = read_vote(completion, prompt.evidence(ballot), ballot.points)
        except ModelFailure as failure:
            effort.lost_calls += failure.billable
            if effort.lost_calls >= _LOST_CALLS or failure.cause in OF_THE_REQUEST:
                effort.given_up = failure.cause.value
            raise CannotJudge(failure.cause.value) from None
        except Unreadable as unreadable:
            if effort.flaw:
                effort.given_up = unreadable.flaw.value
            effort.flaw = unreadable.flaw
        else:
            judged_by = JudgedBy(self._agent.model, self._agent.standard, effort.input_tokens, effort.output_tokens)
            effort.vote = replace(vote, judged_by=judged_by)

    def _effort_on(self, ballot: Ballot) -> _Effort:
        now, key = time.monotonic(), (ballot.id, ballot.round)
        effort = self._efforts.setdefault(key, _Effort())
        self._efforts.move_to_end(key)
        effort.asked_at = now
        while next(iter(self._efforts.values())).asked_at < now - _REMEMBERED_S:
            self._efforts.popitem(last=False)
        return effort
