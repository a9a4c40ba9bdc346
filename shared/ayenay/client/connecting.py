"""`ayenay.connect()`, for async and sync programs alike."""

from collections.abc import Generator
from typing import Any

from ayenay.client.blocking import BlockingClient, block_on
from ayenay.client.client import Client
from ayenay.client.home import Creds, locate
from ayenay.client.link import TIMEOUT_S, Link


class Connecting:
    """`async with` or `await` gives a `Client`, and a plain `with` gives a `BlockingClient`."""

    def __init__(self, client: Client) -> None:
        self._client = client

    def __await__(self) -> Generator[Any, None, Client]:
        return self._client.open().__await__()

    async def __aenter__(self) -> Client:
        return await self._client.open()

    async def __aexit__(self, *_: object) -> None:
        await self._client.close()

    def __enter__(self) -> BlockingClient:
        return BlockingClient(block_on(self._client.open()))

    def __exit__(self, *_: object) -> None:
        block_on(self._client.close())


def connect(
    url: str | None = None,
    creds: Creds | None = None,
    *,
    member: str | None = None,
    revision: str | None = None,
    timeout: float = TIMEOUT_S,
) -> Connecting:
    """Connect as one member.

    `url` and `creds` default to AYENAY_URL and AYENAY_CREDS, then to the URL in the credentials, and then to
    the local stack, where `member` picks a credentials file.
    A request is retried for `timeout` seconds before it raises `unavailable`.
    `revision`, or else AYENAY_REVISION, names the agent's own version in its proposals and its answers to probes.
    """
    return Connecting(Client(Link(*locate(url, creds, member), timeout), revision))
