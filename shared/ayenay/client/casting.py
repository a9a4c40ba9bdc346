"""Sends the votes that are signed in one turn of the loop together, which costs both sides less."""

import asyncio
from functools import partial

from ayenay.client.ballots import BallotRef, Vote
from ayenay.client.link import Link
from ayenay.client.serving import DELIVERY_S
from ayenay.wire import subjects
from ayenay.wire.errors import Error
from ayenay.wire.quorum import VOTES_AT_ONCE, CastVote, CastVotes


class Casting:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._subject = subjects.request(link.name, CastVotes.verb)
        self._votes: list[CastVote] = []
        self._answers: list[asyncio.Future[bool]] = []

    def add(self, ballot: BallotRef, vote: Vote) -> asyncio.Future[bool]:
        """Whether the vote is on record. One that is not must be sent alone, which tells why."""
        self._votes.append(ballot.sign(vote, self._link.credentials))
        self._answers.append(answer := asyncio.Future[bool]())
        if len(self._votes) == 1:
            answer.get_loop().call_soon(self._send)
        elif len(self._votes) == VOTES_AT_ONCE:
            self._send()
        return answer

    def _send(self) -> None:
        votes, answers, self._votes, self._answers = self._votes, self._answers, [], []
        if not votes:
            return
        try:
            reply = self._link.call_at(self._subject, CastVotes(votes), DELIVERY_S)
        except Error as error:
            (reply := asyncio.Future()).set_exception(error)
        reply.add_done_callback(partial(_answer, answers))


def _answer(answers: list[asyncio.Future[bool]], reply: asyncio.Future[list[int]]) -> None:
    left = range(len(answers)) if reply.exception() else reply.result()
    for number, answer in enumerate(answers):
        if not answer.done():
            answer.set_result(number not in left)
