"""A deployment as a test uses it: members, policy, the command line and the database."""

import asyncio
import json
import os
import socket
import time
from contextlib import AsyncExitStack, contextmanager
from dataclasses import dataclass

import asyncpg
import msgspec
import pytest
from msgspec.structs import replace

import ayenay
from ayenay.wire.entries import decode_entry
from ayenay_services.local import host
from ayenay_services.local.stack import AYENAY
from ayenay_services.platform.settings import Settings
from tests.support.forking import run_forked


@dataclass
class Finished:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def clean_environment(**variables):
    """Ours, without whatever would point a child at the developer's own deployment."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("AYENAY_", "OTEL_"))}
    if "AYENAY_CACHE" in os.environ:
        kept["AYENAY_CACHE"] = os.environ["AYENAY_CACHE"]
    return kept | {name: str(value) for name, value in variables.items()}


async def start_cli(home, *words, env=None, **options):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
    environment = clean_environment(AYENAY_HOME=home.path, **env or {})
    return await asyncio.create_subprocess_exec(*AYENAY, *map(str, words), env=environment, **pipes | options)


async def finish(process, stdin=b""):
    out, err = await process.communicate(stdin)
    return Finished(process.returncode, out.decode(), err.decode())


async def cli(home, *words, stdin=b"", **options):
    """Forked where that is the same. An option may act at the start, and a supervisor is known by its variables."""
    if options or {"up", "demo", "backup", "restore"}.intersection(words):
        return await finish(await start_cli(home, *words, **options), stdin)
    return Finished(*await run_forked([*map(str, words)], clean_environment(AYENAY_HOME=home.path), stdin))


async def eventually(probe, timeout_s=60):
    """The first true value of `await probe()`."""
    give_up_at = time.monotonic() + timeout_s
    while not (value := await probe()):
        assert time.monotonic() < give_up_at, f"not within {timeout_s} s"
        await asyncio.sleep(0.05)
    return value


@contextmanager
def refused(code, match=None):
    with pytest.raises(ayenay.Error, match=match) as caught:
        yield caught
    assert caught.value.code == code, caught.value.message


class Deployment:
    """Works on any home with an `endpoints.json`: a fixture's, or a whole local stack's."""

    def __init__(self, home):
        self.home = home
        self.endpoints = home.endpoints()
        self.url = self.endpoints.nats
        self.exits = AsyncExitStack()

    async def __aenter__(self):
        self.admin = await self.connect(self.endpoints.admin)
        return self

    async def __aexit__(self, *_):
        await self.exits.aclose()

    async def start_services(self, *names, **settings):
        """One more replica, in the test's own process. Closing what it returns stops it."""
        local = self.endpoints
        settings = Settings(local.nats, local.postgres, local.redis, self.home.secrets, **settings)
        exits = await self.exits.enter_async_context(AsyncExitStack())
        await host.start(names, settings, exits)
        return exits

    def reserve_http(self):
        # The port stays ours meanwhile, since the gateway shares its own.
        reserved = self.exits.enter_context(socket.socket())
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        reserved.bind(("127.0.0.1", 0))
        return f"http://127.0.0.1:{reserved.getsockname()[1]}"

    async def start_gateway(self, **settings):
        url = self.reserve_http()
        await self.start_services("gateway", http=url, **settings)
        self.home.endpoints_file.write_bytes(msgspec.json.encode(replace(self.endpoints, http=url)))
        return url

    async def connect(self, name, timeout=60, **options):
        """Patient enough for a service to restart on a busy machine."""
        connecting = ayenay.connect(self.url, self.home.credentials(name), timeout=timeout, **options)
        return await self.exits.enter_async_context(connecting)

    async def member(self, name, *councils, **traits):
        """Enrol a member and connect as it. `--as NAME` then works too."""
        credentials = ayenay.Credentials.generate()
        enrolment = await self.admin.enrol(name, credentials.keys, councils=councils, **traits)
        credentials.with_jwt(enrolment.jwt).write(self.home.creds_file(name))
        return await self.connect(name)

    async def council(self, council="default", names=("ash", "birch", "cedar")):
        return [await self.member(name, council) for name in names]

    def serve(self, member, **handlers):
        """Serve in the background until the test ends."""
        task = asyncio.create_task(member.serve(**handlers))
        self.exits.callback(task.cancel)
        return task

    async def cli(self, *words, **options):
        return await cli(self.home, *words, **options)

    async def sql(self, query, *args):
        """As the database's owner."""
        db = await asyncpg.connect(self.endpoints.postgres)
        try:
            return await db.fetch(query, *args)
        finally:
            await db.close()

    async def events(self, kind=object):
        rows = await self.sql("SELECT body FROM journal.entries ORDER BY seq")
        return [event for (body,) in rows if isinstance(event := decode_entry(body).event, kind)]
