"""Whoever runs the test's own broker or database."""

import asyncio
import json

import msgspec
import nats
import pytest

from ayenay import Credentials, Vote
from ayenay.client.ballots import Ballot
from ayenay.core.signing import keys_statement
from ayenay.wire import quorum, roster, subjects
from ayenay.wire.entries import PolicyApplied, VoteCast
from ayenay_services.platform.authority import issue, permissions
from tests.support.deployment import Deployment, refused
from tests.support.ledgers import export, recount, verify


class Operator:
    """It uses every subject of the broker, and holds no member's or service's keys."""

    def __init__(self, broker, credentials):
        self.broker, self.credentials = broker, credentials

    async def ask(self, member, request):
        replies = await self.broker.subscribe(f"{subjects.replies(member)}operator", max_msgs=1)
        await self.broker.publish(subjects.request(member, request.verb), msgspec.json.encode(request), replies.subject)
        return json.loads((await replies.next_msg(timeout=60)).data)


@pytest.fixture
async def operator(servers, home, tmp_path):
    own = Credentials.generate()
    jwt = issue(servers.root.account, "user", own.keys.broker, "operator", permissions([">"], [">"]))
    own.with_jwt(jwt).write(file := tmp_path / "operator.creds")
    broker = await nats.connect(home.endpoints().nats, user_credentials=str(file))
    yield Operator(broker, own)
    await broker.close()


async def test_the_brokers_operator_cannot_vote_or_enrol_a_key(deployment, operator):
    id, admin, own = (await deployment.bot.propose("db.drop")).id, deployment.admin.name, operator.credentials
    [ballot] = await deployment.ash.inbox()
    rejection = ballot.sign(Vote("reject"), deployment.ash.link.credentials)
    signature = own.ballot_key.sign(keys_statement("ash", own.keys)).signature

    for member, request in [
        ("ash", ballot.sign(Vote("approve"), own)),
        ("ash", msgspec.structs.replace(rejection, vote="approve")),
        ("birch", rejection),
        ("ash", roster.RotateKeys("ash", own.keys, signature)),
        (admin, roster.RotateKeys("ash", own.keys, signature)),
        (admin, roster.EnrolMember("oak", own.keys, own.ballot_key.sign(keys_statement("oak", own.keys)).signature)),
    ]:
        assert (await operator.ask(member, request))["error"]["code"] == "bad_signature"
    assert (await deployment.bot.decision(id)).state == "pending"
    assert await deployment.events(VoteCast) == []


async def test_the_brokers_operator_changes_policy_only_on_the_record_and_never_a_governed_one(deployment, operator):
    admin, governed = deployment.admin.name, 'rules = [{ action = "ayenay.policy.*" }, { action = "ayenay.member.*" }]'

    assert (await operator.ask(admin, roster.ApplyPolicy(governed)))["version"] == 1
    assert [(each.by, each.text) for each in await deployment.events(PolicyApplied)] == [(admin, governed)]
    assert (await operator.ask(admin, roster.ApplyPolicy("[councils.default]")))["error"]["code"] == "needs_vote"


async def test_a_forged_reply_gets_no_approval_of_anothers_proposal_out_of_a_proposer(home, operator):
    async with Deployment(home) as deployment:
        services = await deployment.start_services("roster", "quorum")
        ash, birch, _ = await deployment.council()
        id = (await birch.propose("db.drop")).id
        paper = await ash.link.call(quorum.ShowBallot(id))
        assert Ballot.read(paper).proposer == "birch"
        forged = msgspec.structs.replace(await ash.decision(id), ballot=paper)
        await services.aclose()

        async def answer(request):
            await operator.broker.publish(request.reply, msgspec.json.encode(forged))

        await operator.broker.subscribe(subjects.request("ash", "quorum.>"), cb=answer)
        await operator.broker._flush_pending(force_flush=True)
        await operator.broker.flush()
        with refused("malformed", "ballot of another proposal"):
            await asyncio.wait_for(ash.propose("db.drop"), 60)


async def test_the_databases_administrator_cannot_change_an_entry_or_a_text_unnoticed(deployment):
    id = (await deployment.bot.propose("db.drop", {"env": "dev"})).id
    for voter in deployment.ash, deployment.birch:
        await voter.vote(id, "reject")
    assert (await recount(deployment)).verdicts == {"rejected": 1}
    [key] = await deployment.admin.ledger_keys()

    for table, column, old, new in [("entries", "body", "reject", "approve"), ("attachments", "body", "dev", "prod")]:
        swap = (
            f"UPDATE journal.{table} SET {column} = convert_to(replace(convert_from({column}, 'UTF8'), $1, $2), 'UTF8')"
        )
        await deployment.sql(swap, f'"{old}"', f'"{new}"')
        with refused("unverified"):
            verify(await export(deployment.admin), key)
        await deployment.sql(swap, f'"{new}"', f'"{old}"')
        assert (await recount(deployment)).verdicts == {"rejected": 1}
