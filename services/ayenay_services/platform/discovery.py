"""NATS's standard service discovery (its ADR-32): `$SRV.PING`, `$SRV.INFO` and `$SRV.STATS`.

These subjects do not name who asks, and the broker does not check a reply subject. So members may not ask. Only
the observer may, and nothing is answered outside its inbox.
"""

import secrets
from datetime import UTC, datetime
from typing import Any

from ayenay import __version__
from ayenay.client.broker import Headers
from ayenay.wire import subjects
from ayenay_services.platform.bodies import encode
from ayenay_services.platform.bus import Bus, Tally, is_inbox_of
from ayenay_services.platform.identity import broker_name

OBSERVER = broker_name("observer")


class Discovery:
    def __init__(self, bus: Bus, service: str, deployment: str) -> None:
        self._bus = bus
        self._service = service
        self._name, self._id = f"ayenay-{service}", secrets.token_hex(11)
        self._deployment = deployment
        self._started = datetime.now(UTC)

    async def listen(self) -> None:
        """Every replica answers."""
        for question in ("PING", "INFO", "STATS"):
            for whom in ("", f".{self._name}", f".{self._name}.{self._id}"):
                await self._bus.link.nats.listen(f"$SRV.{question}{whom}", self._asked)

    def _asked(self, subject: str, inbox: str, _data: bytes, _headers: Headers) -> None:
        if is_inbox_of(OBSERVER, inbox):
            self._bus.spawn(self._bus.publish(inbox, encode(self._answer(subject.split(".")[1].lower()))))

    def _answer(self, question: str) -> dict[str, Any]:
        answer: dict[str, Any] = {
            "type": f"io.nats.micro.v1.{question}_response",
            "name": self._name,
            "id": self._id,
            "version": __version__,
            "metadata": {"deployment": self._deployment},
        }
        if question == "info":
            endpoints: list[dict[str, Any]] = [self._endpoint(verb) | {"metadata": {}} for verb in self._bus.verbs]
            answer |= {"description": f"The {self._service} service of ayenay", "endpoints": endpoints}
        elif question == "stats":
            endpoints = [self._endpoint(verb) | _stats(tally) for verb, tally in self._bus.tallies.items()]
            answer |= {"started": self._started, "endpoints": endpoints}
        return answer

    def _endpoint(self, verb: str) -> dict[str, Any]:
        subject = subjects.request("*", verb) + self._bus.verbs[verb]
        return {"name": verb.partition(".")[2], "subject": subject, "queue_group": self._service}


def _stats(tally: Tally) -> dict[str, Any]:
    return {
        "num_requests": tally.requests,
        "num_errors": tally.errors,
        "last_error": tally.last_error,
        "processing_time": tally.took_ns,
        "average_processing_time": tally.took_ns // (tally.requests or 1),
        # The standard lets it be left out, and nats-py's reader does not.
        "data": None,
    }
