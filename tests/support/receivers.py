"""Servers on loopback that take messages as Discord, Slack, Telegram, a JSON webhook and a mail server do."""

import asyncio
import email
import email.policy
import json
import socket
import time
from collections import defaultdict, deque
from contextlib import suppress

TOKEN = "s3cretT0kenOfTheHook"
STALL = "stall"

# By service: the status and body that say yes, the longest text that it takes, and where its text is.
_PROTOCOLS = {
    "discord": (204, b"", 2000, lambda sent: sent["content"]),
    "slack": (200, b"ok", 40_000, lambda sent: sent["attachments"][0]["text"]),
    "telegram": (200, b'{"ok":true}', 4096, lambda sent: sent["text"]),
    "json": (200, b"", 1 << 20, lambda sent: sent["message"]),
}


class Receivers:
    """`script[service]` holds its next answers: None to accept, a status, a status with Retry-After, or STALL."""

    def __init__(self):
        self.script = defaultdict(deque)
        self.accepted = defaultdict(list)
        self.asked_at = defaultdict(list)
        self.mails = []
        self.stalled = asyncio.Event()
        self.resume = asyncio.Event()

    async def start(self, monkeypatch):
        from apprise.plugins.discord import NotifyDiscord
        from apprise.plugins.email import NotifyEmail
        from apprise.plugins.slack import NotifySlack
        from apprise.plugins.telegram import NotifyTelegram

        self._servers = [await asyncio.start_server(serve, "127.0.0.1") for serve in (self._http, self._smtp)]
        http, smtp = (f"127.0.0.1:{server.sockets[0].getsockname()[1]}" for server in self._servers)
        monkeypatch.setattr(NotifyDiscord, "notify_url", f"http://{http}/discord")
        monkeypatch.setattr(NotifySlack, "webhook_url", f"http://{http}/slack")
        monkeypatch.setattr(NotifyTelegram, "notify_url", f"http://{http}/telegram/")
        for plugin in NotifySlack, NotifyEmail:
            monkeypatch.setattr(plugin, "request_rate_per_sec", 0)
        _keep_to_loopback(monkeypatch)
        self.urls = {
            "discord": f"discord://1234567890/{TOKEN}",
            "slack": f"slack://T1JJ3T3L2/A1BRTD4JD/{TOKEN}",
            "telegram": f"tgram://123456789:{TOKEN}/100",
            "json": f"json://{http}/json/{TOKEN}",
            "mail": f"mailto://{smtp}?from=ayenay@example.com&to=ops@example.com",
        }
        return self

    def stop(self):
        self.resume.set()
        for server in self._servers:
            server.close()

    def texts(self, service):
        if service == "mail":
            return [mail.get_content().removesuffix("\r\n") for mail in self.mails]
        return [_PROTOCOLS[service][3](sent) for sent in self.accepted[service]]

    async def _answer(self, service):
        self.asked_at[service].append(time.monotonic())
        answer = self.script[service].popleft() if self.script[service] else None
        if answer == STALL:
            self.stalled.set()
            await self.resume.wait()
            return 503
        return answer

    async def _http(self, reader, writer):
        request, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
        headers = dict(line.lower().split(": ", 1) for line in lines)
        sent = json.loads(await reader.readexactly(int(headers["content-length"])))
        service = request.split("/")[1]
        status, body, longest, text = _PROTOCOLS[service]
        answer, extra = await self._answer(service), ""
        if isinstance(answer, tuple):
            answer, extra = answer[0], f"Retry-After: {answer[1]}\r\n"
        if answer or len(text(sent).encode("utf-16-le")) > 2 * longest:
            status, body = answer or 400, f"no: {request}".encode()
        else:
            self.accepted[service].append(sent)
        writer.write(f"HTTP/1.1 {status} X\r\n{extra}Content-Length: {len(body)}\r\n\r\n".encode() + body)
        writer.close()

    async def _smtp(self, reader, writer):
        writer.write(b"220 ready\r\n")
        with suppress(ConnectionError):
            while (verb := (await reader.readline())[:4].upper()) not in (b"QUIT", b""):
                status = None
                if verb == b"DATA":
                    writer.write(b"354 go on\r\n")
                    data = (await reader.readuntil(b"\r\n.\r\n"))[:-3]
                    if not (status := await self._answer("mail")):
                        self.mails.append(email.message_from_bytes(data, policy=email.policy.default))
                writer.write(f"{status or 250} so\r\n".encode())
            writer.write(b"221 bye\r\n")
        writer.close()


def _keep_to_loopback(monkeypatch):
    """Should a new Apprise keep its hosts elsewhere, the test fails rather than reach one."""
    resolve = socket.getaddrinfo

    def loopback_only(host, *args, **options):
        assert host in ("127.0.0.1", "localhost"), host
        return resolve(host, *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    monkeypatch.setenv("no_proxy", "*")
