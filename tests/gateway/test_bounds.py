"""What a slow or greedy caller can make the gateway hold, and for how long."""

import asyncio

import httpx2
import pytest

from ayenay.core import limits
from ayenay.wire.quorum import ReadInbox
from ayenay_services.gateway import bodies
from ayenay_services.gateway.api import streams
from ayenay_services.gateway.api.streams import Events
from ayenay_services.gateway.members import _OnBehalf
from tests.support.deployment import eventually


async def test_the_bodies_of_a_members_long_polls_count_against_it_alone(deployment, over_http, monkeypatch):
    monkeypatch.setattr(bodies, "MEMBER_BYTES", 1500)
    ash, _, _ = await deployment.council()
    bot, body = await deployment.member("bot"), {"action": "a.b", "rationale": "x" * 1000}
    first, second, other = await over_http(bot), await over_http(bot), await over_http(deployment.admin)
    polling = asyncio.create_task(first.ok("POST /proposals?wait=100", body))
    [ballot] = await eventually(ash.inbox)

    assert await second.refusal("POST /proposals", body) == (429, "busy")
    await other.ok("POST /proposals", body)
    await bot.withdraw(ballot.id)
    assert (await polling)["state"] == "withdrawn"
    await second.ok("POST /proposals", body)


async def test_a_members_waits_and_streams_count_together_over_all_its_tokens(deployment, over_http, monkeypatch):
    monkeypatch.setattr(limits, "OPEN_WAITS", 1)
    bot = await deployment.member("bot")
    first, second, other = await over_http(bot), await over_http(bot), await over_http(deployment.admin)

    async def may_wait():
        return (await second.get("/inbox?wait=0.01")).status_code == 200

    async with first.events("/inbox/events"):
        assert await second.refusal("GET /inbox?wait=1") == (429, "busy")
        assert await second.refusal("GET /events") == (429, "busy")
        await other.ok("GET /inbox?wait=0.01")
    await eventually(may_wait)


async def test_an_export_counts_against_its_member_until_it_has_been_sent(deployment, over_http, monkeypatch):
    admin, chunks, sending, go_on = await over_http(deployment.admin), streams.Lines.chunks, [], asyncio.Event()

    async def held_back(*given):
        sending.append(given)
        await go_on.wait()
        async for chunk in chunks(*given):
            yield chunk

    async def all_sending():
        return len(sending) == limits.OPEN_EXPORTS

    async def may_export():
        return (await admin.get("/ledger/export")).status_code == 200

    monkeypatch.setattr(streams.Lines, "chunks", held_back)
    exports = asyncio.gather(*(may_export() for _ in range(limits.OPEN_EXPORTS)))
    await eventually(all_sending)

    assert await admin.refusal("GET /ledger/export") == (429, "busy")
    go_on.set()
    assert all(await exports)
    await eventually(may_export)


async def test_a_body_that_never_ends_is_given_up(deployment, gateway, monkeypatch):
    token, _ = await deployment.admin.create_token()
    monkeypatch.setattr(bodies, "ARRIVAL_S", 0.05)
    reader, writer = await asyncio.open_connection("127.0.0.1", httpx2.URL(gateway).port)
    headers = f"Host: localhost\r\nAuthorization: Bearer {token}\r\nContent-Length: 9\r\nConnection: close"
    writer.write(f"POST /v1/proposals HTTP/1.1\r\n{headers}\r\n\r\n{{".encode())
    assert b"did not arrive within" in await reader.read()
    writer.close()


async def test_a_stream_reads_the_inbox_no_faster_than_it_is_sent(deployment, over_http, monkeypatch):
    monkeypatch.setattr("ayenay.core.limits.PAGE_ROWS", 1)
    monkeypatch.setattr(streams, "UNSENT_BYTES", 1)
    ash, _, _ = await deployment.council()
    http, ids = await over_http(ash), [(await deployment.admin.propose(f"a.n{n}")).id for n in range(12)]
    call, chunks, pages, ahead = _OnBehalf.call, Events.chunks, [], []

    async def counted(link, request, *rest):
        pages.append(isinstance(request, ReadInbox))
        return await call(link, request, *rest)

    async def slowly(*given):
        async for chunk in chunks(*given):
            if not ahead:
                # Time enough to read all of it twice, before any ballot is sent.
                await ash.inbox()
                await ash.inbox()
                ahead.append(sum(pages))
            yield chunk

    monkeypatch.setattr(_OnBehalf, "call", counted)
    monkeypatch.setattr(Events, "chunks", slowly)
    async with http.events("/inbox/events") as ballots:
        assert [(await anext(ballots))["id"] for _ in ids] == ids
        assert ahead[0] <= 5
        later = (await deployment.admin.propose("a.later")).id
        assert (await anext(ballots))["id"] == later


async def test_an_export_breaks_off_when_its_token_is_revoked(deployment, over_http, monkeypatch):
    admin, chunks = await over_http(deployment.admin), streams.Lines.chunks

    async def revoked_midway(*given):
        async for chunk in chunks(*given):
            yield chunk
            await deployment.admin.revoke_token(admin.view.id)

    monkeypatch.setattr(streams, "_CHUNK_BYTES", 100)
    monkeypatch.setattr(streams.Lines, "chunks", revoked_midway)
    with pytest.raises(httpx2.RemoteProtocolError):
        await admin.get("/ledger/export")
