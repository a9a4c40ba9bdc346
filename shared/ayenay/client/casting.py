"""Sends the votes that are ready in one turn of the loop together, which costs both sides less."""

import asyncio
from contextlib import suppress

from ayenay.client.ballots import BallotRef, Vote
from ayenay.client.link import Link
from ayenay.client.serving import DELIVERY_S
from ayenay.wire import subjects
from ayenay.wire.quorum import VOTES_AT_ONCE, CastVotes


class Casting:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._subject = subjects.request(link.name, CastVotes.verb)
        self._ready: dict[asyncio.Future[bool], tuple[BallotRef, Vote]] = {}
        self._sent: dict[asyncio.Future[list[int]], list[asyncio.Future[bool]]] = {}

    def add(self, ballot: BallotRef, vote: Vote) -> asyncio.Future[bool]:
        """Whether the vote is on record. One that is not must be sent alone, which tells what is wrong with it."""
        self._ready[answer := asyncio.Future[bool]()] = ballot, vote
        if len(self._ready) == 1:
            answer.get_loop().call_soon(self._send)
        elif len(self._ready) == VOTES_AT_ONCE:
            self._send()
        return answer

    def stop(self) -> None:
        """Nothing more is sent, not even a retry."""
        self._ready.clear()
        for reply in self._sent:
            reply.cancel()

    def _send(self) -> None:
        ready, self._ready = self._ready, {}
        if len(ready) > 1:
            with suppress(Exception):
                votes = [ballot.sign(vote, self._link.credentials) for ballot, vote in ready.values()]
                reply = self._link.call_at(self._subject, CastVotes(votes), DELIVERY_S)
                self._sent[reply] = list(ready)
                reply.add_done_callback(self._replied)
                return
        _answer(list(ready), None)

    def _replied(self, reply: asyncio.Future[list[int]]) -> None:
        _answer(self._sent.pop(reply), None if reply.cancelled() or reply.exception() else reply.result())


def _answer(answers: list[asyncio.Future[bool]], not_taken: list[int] | None) -> None:
    for number, answer in enumerate(answers):
        if not answer.done():
            answer.set_result(not_taken is not None and number not in not_taken)
