"""Time, chance and the network. A process is a generator that yields a pause in seconds, or a `Call`."""

import heapq
import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import count
from typing import Any, NamedTuple

from ayenay import Code, Error

_EPOCH = datetime(2020, 1, 1, tzinfo=UTC)
_RETRY_S = 1
_ATTEMPTS = 5


class Call(NamedTuple):
    """The very same request is sent again until it is answered. The process is given the reply or the `Error`."""

    sender: str
    request: Any


class World:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.reached = Counter()
        self.elapsed_s = 0.0
        self.calm = False
        # Takes a call, and the function that sends its reply.
        self.server = None
        # Is shown each reply that reaches its client.
        self.witness = None
        self._skew_s = 0.0
        self._agenda, self._order = [], count()
        # Each seed has its own weather, so that no fault is always hidden by another.
        self._rates = {
            fault: self.random.choice([0, rate, rate, 4 * rate])
            for fault, rate in {"lost": 0.05, "repeated": 0.04, "delayed": 0.03, "crash": 0.01}.items()
        }

    def clock(self):
        return _EPOCH + timedelta(seconds=self.elapsed_s + self._skew_s)

    def jump(self, seconds):
        self._skew_s += seconds
        self.reached[f"fault: the clock jumps {'ahead' if seconds > 0 else 'back'}"] += 1

    def chance(self, share):
        return self.random.random() < share

    def strikes(self, fault):
        return not self.calm and self.random.random() < self._rates[fault]

    def after(self, seconds, act, *args):
        heapq.heappush(self._agenda, (self.elapsed_s + seconds, next(self._order), act, args))

    def run(self, seconds):
        end = self.elapsed_s + seconds
        while self._agenda and self._agenda[0][0] <= end:
            self.elapsed_s, _, act, args = heapq.heappop(self._agenda)
            act(*args)
        self.elapsed_s = end

    def spawn(self, process):
        self.after(0, self._resume, process, None)

    def send(self, noun, deliver, *args):
        """Whether the message will arrive at all. One that is delayed arrives after others that were sent later."""
        if self.strikes("lost"):
            self.reached[f"fault: {noun} lost"] += 1
            return False
        copies = 1 + self.strikes("repeated")
        self.reached[f"fault: {noun} repeated"] += copies - 1
        for _ in range(copies):
            delayed = self.strikes("delayed")
            self.reached[f"fault: {noun} delayed"] += delayed
            self.after(self.random.random() * (40 if delayed else 0.02), deliver, *args)
        return True

    def _resume(self, process, value):
        try:
            wanted = process.send(value)
        except StopIteration:
            return
        if isinstance(wanted, Call):
            self._call(process, wanted)
        else:
            self.after(wanted, self._resume, process, None)

    def _call(self, process, call):
        waiting = [process]

        def receive(reply):
            if waiting:
                self._resume(waiting.pop(), reply)

        def answer(reply):
            if self.send("reply", receive, reply):
                self.witness(call, reply)

        def attempt(number):
            if waiting and number == _ATTEMPTS:
                self.reached["fault: a client gives up"] += 1
                receive(Error(Code.UNAVAILABLE, "no reply"))
            elif waiting:
                self.send("request", self.server, call, answer)
                self.after(_RETRY_S, attempt, number + 1)

        attempt(0)
