"""The HTTP API as a member with a token uses it."""

import json
from contextlib import asynccontextmanager

import httpx2


class Http(httpx2.AsyncClient):
    def __init__(self, url, token=None, view=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        super().__init__(base_url=f"{url}/v1", headers=headers, timeout=120, trust_env=False, verify=False)
        self.token, self.view = token, view

    async def ok(self, route, body=None, **options):
        response = await self.request(*route.split(), json=body, **options)
        assert response.is_success, response.text
        return response.json() if response.content else None

    async def refusal(self, route, body=None, **options):
        """Its status and its code."""
        response = await self.request(*route.split(), json=body, **options)
        assert response.headers["content-type"] == "application/problem+json", response.text
        assert response.json()["status"] == response.status_code
        return response.status_code, response.json()["code"]

    async def vote(self, id, vote, **more):
        ballot = await self.ok(f"GET /proposals/{id}/ballot")
        seen = {"digest": ballot["digest"], "round": ballot["round"]}
        return await self.ok(f"POST /proposals/{id}/votes", seen | {"vote": vote} | more)

    @asynccontextmanager
    async def events(self, path, **options):
        """Yields the data of each server-sent event."""
        async with self.stream("GET", path, **options) as response:
            assert response.headers["content-type"].startswith("text/event-stream")
            yield (json.loads(line[6:]) async for line in response.aiter_lines() if line.startswith("data: "))
