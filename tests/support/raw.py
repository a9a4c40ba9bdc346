"""A member on a plain nats-py connection, which sends exactly what the test gives it."""

import asyncio
import json

import nats

from ayenay.wire import subjects


class RawMember:
    def __init__(self, name):
        self.name = name
        self.nats = nats.NATS()
        self.errors = asyncio.Queue()

    @classmethod
    async def connect(cls, deployment, name):
        self = cls(name)
        await self.nats.connect(
            deployment.url,
            user_credentials=str(deployment.home.creds_file(name)),
            inbox_prefix=f"_INBOX.{name}",
            error_cb=self.errors.put,
        )
        deployment.exits.push_async_callback(self.nats.close)
        return self

    async def ask(self, verb, body=b"{}"):
        data = body if isinstance(body, bytes) else json.dumps(body, ensure_ascii=False).encode()
        return json.loads((await self.nats.request(subjects.request(self.name, verb), data, timeout=20)).data)

    async def send(self, subject, reply=b"", headers=b"", body=b"{}"):
        """Publish bytes that nats-py itself would not agree to."""
        sizes = b"%d %d" % (len(headers), len(headers) + len(body)) if headers else b"%d" % len(body)
        line = b" ".join(filter(None, [b"HPUB" if headers else b"PUB", subject, reply, sizes]))
        await self.nats._send_command(line + b"\r\n" + headers + body + b"\r\n")
        await self.nats._flush_pending()

    async def settle(self):
        """Once this returns, the broker has dealt with all that was sent before."""
        # flush() alone would put its PING ahead of what nats-py has yet to write.
        await self.nats._flush_pending(force_flush=True)
        await self.nats.flush()
