"""Services and commands in processes with a cap on memory and processor time, and each way to reach them."""

import json
import os
import resource
import secrets

import pytest

from tests.bad_input.scene import Scene
from tests.support.http import Http
from tests.support.monitored import Monitored

# Several times what they use, so that only a cost of the wrong order meets them.
CAPS = {resource.RLIMIT_DATA: 2 * 1024**3, resource.RLIMIT_CPU: 120}


def cap(pid=0):
    for kind, most in CAPS.items():
        resource.prlimit(pid, kind, (most, most))


def compact(value):
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


class Capped(Scene):
    """Each `by_` method sends a value, and gives the words of its refusal, or None."""

    async def open(self):
        if not hasattr(resource, "prlimit"):
            pytest.skip("only Linux can cap another process")
        self.url, config = self.deployment.reserve_http(), self.deployment.home.path / "ayenay.toml"
        # The summa's models are not there to be loaded, and no question gets two answers.
        config.write_text(f'[channels.team]\n[consult]\nfolder = "{config.parent}"')
        self.served = await Monitored(self.deployment).start("--config", config, AYENAY_HTTP=self.url)
        cap(self.served.process.pid)
        await super().open()
        self.http = {
            member: await self.deployment.exits.enter_async_context(Http(self.url, *await member.create_token()))
            for member in (self.ash, self.admin)
        }
        return self

    def sender(self, size):
        return self.admin if size.request.verb == "roster.apply" else self.ash

    def fields(self, size, value):
        return size.request.rest | {size.field: [{"name": "a", "text": value}] if size.field == "context" else value}

    async def ask(self, member, verb, data, headers=None):
        reply = await member.link.nats.request(f"ayenay.v1.req.{member.name}.{verb}", data, 60, headers=headers)
        return json.loads(reply.data).get("error", {}).get("message")

    async def by_bus(self, size, value):
        body, verb = self.fields(size, value), size.request.verb
        if inside := {"consult.ask": "inquiry", "tone.send": "message"}.get(verb):
            body = {"key": secrets.token_hex(8), inside: body}
        return await self.ask(self.sender(size), verb, compact(body).encode())

    async def by_http(self, size, value):
        body = compact(self.fields(size, value))
        response = await self.http[self.sender(size)].request(*size.request.route.split(), content=body)
        return None if response.is_success else response.json()["detail"]

    async def by_command(self, size, value):
        file = self.deployment.home.path / "value"
        file.write_text(value if isinstance(value, str) else compact(value))
        # Linux gives a process no word of 128 KiB or more.
        word = os.fsdecode(file.read_bytes()[: 120 * 1024])
        words = {
            "args": [f"--args=@{file}"],
            "facts": [f"--facts=@{file}"],
            "rationale": [f"--rationale={word}"],
            "question": [word],
            "context": ["Is it so?", f"--file={file.name}"],
            "max_rounds": ["Is it so?", f"--max-rounds={word}"],
            "text": [file if size.request.verb == "roster.apply" else word],
        }[size.field]
        named = "--json", f"--as={self.sender(size).name}"
        ended = await self.deployment.cli(*size.request.command, *words, *named, preexec_fn=cap, cwd=file.parent)
        return ended.json.get("error", {}).get("message")

    async def try_sizes(self, sizes, send):
        for size in sizes:
            what, before = f"{size.limit} of {size.field}", await self.deployment.events(size.request.stores)

            assert size.named_as in str(await send(size, size.value_of(size.far_above))), what
            assert await self.deployment.events(size.request.stores) == before, what

            assert await send(size, value := size.value_of(size.most)) is None, what
            assert await size.shows(self, size.field, value), what
