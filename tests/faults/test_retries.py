"""How long a client waits for one attempt, after an outage."""

import asyncio

from ayenay.client import link
from ayenay.wire.errors import Code, Error
from ayenay_services.platform.runtime import Runtime


async def test_quick_failures_do_not_make_a_client_wait_longer_for_a_lost_request(deployment, monkeypatch):
    """Were each of them to add a second, the silent attempt would outlast the client's whole patience."""
    monkeypatch.setattr(link, "_LONGEST_PAUSE_S", 0.001)
    await deployment.services.aclose()
    attempts, answer, released = iter(range(1000)), Runtime._ping, asyncio.Event()

    async def fail_then_go_silent_then_answer(*request):
        if (attempt := next(attempts)) < 60:
            raise Error(Code.UNAVAILABLE, "Postgres is unavailable")
        if attempt == 60:
            await released.wait()
        return await answer(*request)

    monkeypatch.setattr(Runtime, "_ping", fail_then_go_silent_then_answer)
    await deployment.start_services("trigger")

    try:
        assert await deployment.admin.link.ping("trigger", 45)
    finally:
        released.set()
    assert next(attempts) > 61
