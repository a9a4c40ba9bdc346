"""The doors of a program that is on the bus: the client, its sync twin, and a plain NATS client."""

import dataclasses
import secrets
from typing import Any, Self

import msgspec
import nats

import ayenay
from ayenay.client.blocking import BlockingClient
from ayenay.core import signing
from ayenay.wire import consult, gateway, health, intent, quorum, subjects
from benchmarks.doors.cases import POOLED, VOTED
from benchmarks.doors.features import QUESTION
from benchmarks.doors.floors import Needs
from benchmarks.doors.interventions import FREEZE_S, WHY
from benchmarks.doors.scene import CHANNEL, PERSON, WAIT_S, Scene, connect

Args = dict[str, Any]


class Door:
    """Its methods are named after the features that it offers. Those of one that `blocks` run in a thread."""

    blocks = False

    def __init__(self, scene: Scene) -> None:
        self.scene = scene

    async def open(self) -> Self:
        return self

    def adds(self, feature: str, needs: Needs) -> Needs:
        """To the floor."""
        return Needs()


class Async(Door):
    async def decide(self, args: Args) -> object:
        return await self.scene.me.propose(VOTED, args, wait=WAIT_S)

    async def claim(self, id: str, args: Args) -> object:
        await self.scene.me.claim(id, args)
        return await self.scene.me.outcome(id, "succeeded")

    async def vote(self, id: str, _digest: str) -> object:
        return await self.scene.me.vote(id, "approve")

    async def show(self, id: str) -> object:
        return await self.scene.me.decision(id)

    async def inbox(self) -> object:
        return await self.scene.me.inbox()

    async def log(self, filters: Args) -> object:
        return await self.scene.me.log(**filters)

    async def apply(self, text: str) -> object:
        return await self.scene.me.apply_policy(text)

    async def explain(self, args: Args) -> object:
        return await self.scene.me.explain(VOTED, args)

    async def receipt(self, id: str) -> object:
        return await self.scene.me.receipt(id)

    async def send(self, text: str) -> object:
        return await self.scene.me.send(CHANNEL, text)

    async def consult(self, nodes: tuple[str, ...], context: str) -> object:
        return await self.scene.me.consult(QUESTION, nodes, context=context)

    async def intent(self, args: Args) -> object:
        return await self.scene.me.intent(POOLED, args)

    async def trust(self) -> object:
        return await self.scene.me.trust()

    async def status(self) -> object:
        me = self.scene.me
        return [await me.policy(), await me.health(), await me.workload(), await me.oversight()]

    async def members(self) -> object:
        return await self.scene.me.members()

    async def add_member(self, name: str) -> object:
        return await self.scene.me.enrol(name, ayenay.Credentials.generate().keys)

    async def withdraw(self, id: str) -> object:
        return await self.scene.me.withdraw(id)

    async def appeal(self, id: str) -> object:
        return await self.scene.me.appeal(id, WHY)

    async def freeze(self, pattern: str) -> object:
        return await self.scene.me.freeze(pattern, FREEZE_S)

    async def lift(self, pattern: str) -> object:
        return await self.scene.me.freeze(pattern, 0)

    async def break_glass(self, id: str, _digest: str) -> object:
        return await self.scene.me.break_glass(id, WHY)

    async def ratify(self, id: str, _digest: str, _round: int) -> object:
        return await self.scene.me.ratify(id)

    async def undo(self, id: str) -> object:
        return await self.scene.me.settle_undo(id, "done")

    async def erase(self, id: str) -> object:
        return await self.scene.me.erase(id, ["args"])

    async def issue_token(self, label: str) -> object:
        return await self.scene.me.create_token(label=label)

    async def revoke_token(self, id: str) -> object:
        return await self.scene.me.revoke_token(id)


class _Awaitable:
    """Lets the async door's steps drive the sync client. Each blocks, so none ever yields."""

    def __init__(self, client: BlockingClient) -> None:
        self._client = client

    def __getattr__(self, name: str) -> Any:
        async def call(*args: Any, **options: Any) -> Any:
            return getattr(self._client, name)(*args, **options)

        return call


class Sync(Async):
    blocks = True

    async def open(self) -> Self:
        client = self.scene.exits.enter_context(connect(self.scene.stack, PERSON))
        self.scene = dataclasses.replace(self.scene, me=_Awaitable(client))  # type: ignore[arg-type]
        return self


class Nats(Door):
    """nats-py as it comes, and JSON. Only the signing is the client's."""

    async def open(self) -> Self:
        stack = self.scene.stack
        self._credentials = stack.home.credentials(PERSON)
        self._nats = await nats.connect(
            stack.endpoints.nats,
            user_credentials=str(stack.home.creds_file(PERSON)),
            inbox_prefix=subjects.replies(PERSON).removesuffix("."),
        )
        self.scene.exits.push_async_callback(self._nats.close)
        self._replies = await self._nats.subscribe(self._nats.new_inbox())
        return self

    async def _ask(self, verb: str, body: object = None, **fields: Any) -> Any:
        request = msgspec.json.encode(body or fields)
        await self._nats.publish(subjects.request(PERSON, verb), request, self._replies.subject)
        parts, count = [], 1
        while len(parts) < count:
            parts.append((reply := await self._replies.next_msg(WAIT_S)).data)
            count = int((reply.headers or {}).get(subjects.PART_HEADER, "1/1").partition("/")[2])
        if parts[0].startswith(b'{"error":'):
            raise RuntimeError(f"{verb} was answered with {parts[0]!r}")
        return msgspec.json.decode(b"".join(parts))

    async def _ballot(self, **fields: Any) -> ayenay.Ballot:
        return ayenay.Ballot.read(msgspec.convert(await self._ask("quorum.ballot", fields), quorum.BallotPaper))

    async def _follow(self, verb: str, fields: Args, topic: str, show: str, **end: str) -> Any:
        """Open a record, and read it again at each push about it that does not tell of its end."""
        pushes = await self._nats.subscribe(subjects.to(PERSON, f"{topic}.*"))
        seen = await self._ask(verb, fields)
        while not end.items() <= seen.items():
            if (push := await pushes.next_msg(WAIT_S)).subject.endswith(seen["id"]):
                seen = msgspec.json.decode(push.data) if push.data else await self._ask(show, id=seen["id"])
        await pushes.unsubscribe()
        return seen

    async def decide(self, args: Args) -> object:
        fields = {"action": VOTED, "args": args}
        return await self._follow("quorum.propose", fields, quorum.VERDICT_TOPIC, "quorum.show", state="approved")

    async def claim(self, id: str, args: Args) -> object:
        await self._ask("quorum.claim", id=id, args=args, key=secrets.token_hex(16))
        return await self._ask("quorum.outcome", id=id, outcome="succeeded")

    async def vote(self, id: str, _digest: str) -> object:
        return await self._ask(
            "quorum.vote", (await self._ballot(id=id)).sign(ayenay.Vote("approve"), self._credentials)
        )

    async def show(self, id: str) -> object:
        return await self._ask("quorum.show", id=id)

    async def inbox(self) -> object:
        return await self._ask("quorum.inbox")

    async def log(self, filters: Args) -> object:
        return await self._ask("quorum.log", filters)

    async def apply(self, text: str) -> object:
        return await self._ask("roster.apply", text=text)

    async def explain(self, args: Args) -> object:
        return await self._ask("roster.explain", action=VOTED, args=args)

    async def receipt(self, id: str) -> object:
        return await self._ask("ledger.receipt", id=id)

    async def send(self, text: str) -> object:
        return await self._ask("tone.send", key=secrets.token_hex(16), message={"channel": CHANNEL, "text": text})

    async def consult(self, nodes: tuple[str, ...], context: str) -> object:
        fields = {"key": secrets.token_hex(16), "inquiry": inquiry(nodes, context)}
        verbs = consult.Consult.verb, consult.ShowConsultation.verb
        return await self._follow(verbs[0], fields, consult.PROGRESS_TOPIC, verbs[1], stage="done")

    async def intent(self, args: Args) -> object:
        fields = {"key": secrets.token_hex(16), "action": POOLED, "args": args}
        return await self._follow("intent.submit", fields, intent.NEWS_TOPIC, "intent.show", state="succeeded")

    async def trust(self) -> object:
        return await self._ask("trust.show")

    async def status(self) -> object:
        verbs = "roster.policy", health.ShowHealth.verb, "quorum.workload", "quorum.oversight"
        return [await self._ask(verb) for verb in verbs]

    async def members(self) -> object:
        return await self._ask("roster.members")

    async def add_member(self, name: str) -> object:
        keys = ayenay.Credentials.generate().keys
        signature = self._credentials.ballot_key.sign(signing.keys_statement(name, keys)).signature
        return await self._ask("roster.enrol", name=name, keys=keys, signature=signature)

    async def withdraw(self, id: str) -> object:
        return await self._ask("quorum.withdraw", id=id)

    async def appeal(self, id: str) -> object:
        return await self._ask("quorum.appeal", id=id, grounds=WHY)

    async def freeze(self, pattern: str) -> object:
        return await self._ask("quorum.freeze", pattern=pattern, for_s=FREEZE_S)

    async def lift(self, pattern: str) -> object:
        return await self._ask("quorum.freeze", pattern=pattern, for_s=0)

    async def break_glass(self, id: str, _digest: str) -> object:
        ballot = await self._ballot(id=id, as_approver=True)
        return await self._ask("quorum.break_glass", ballot.break_glass(WHY, self._credentials))

    async def ratify(self, id: str, digest: str, _round: int) -> object:
        return await self.vote(id, digest)

    async def undo(self, id: str) -> object:
        return await self._ask("quorum.report_undo", id=id, result="done", settles=True)

    async def erase(self, id: str) -> object:
        return await self._ask("ledger.erase", id=id, parts=["args"])

    async def issue_token(self, label: str) -> object:
        digest = signing.token_hash((gateway.TOKEN_PREFIX + secrets.token_hex(32)).encode()).hex()
        signature = self._credentials.ballot_key.sign(signing.token_statement(digest)).signature
        return await self._ask("gateway.issue_token", hash=digest, signature=signature, label=label)

    async def revoke_token(self, id: str) -> object:
        return await self._ask("gateway.revoke_token", id=id)


def inquiry(nodes: tuple[str, ...], context: str) -> Args:
    return {"question": QUESTION, "nodes": nodes, "context": [{"name": "context", "text": context}]}
