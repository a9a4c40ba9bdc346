"""Serves as one member, with a model for its judge and its consultant."""

import asyncio
from hashlib import sha256

import msgspec
import structlog

from ayenay import CannotJudge
from ayenay.client.client import Client
from ayenay.wire.errors import Code, Error
from ayenay.wire.words import Kind
from ayenay_services.agent.consultant import ModelConsultant
from ayenay_services.agent.judge import ModelJudge
from ayenay_services.platform.models.client import ModelClient
from ayenay_services.platform.settings import Agent

log = structlog.get_logger()


async def serve(me: Client, agent: Agent, client: ModelClient) -> None:
    """Runs until it is cancelled, or the member is revoked."""
    # First, since any request is a sign of life, and would count a model that has never answered toward quorum.
    await client.check()
    if any(member.name == me.name and member.kind is Kind.HUMAN for member in await me.members()):
        raise Error(Code.FORBIDDEN, f"{me.name} is enrolled as a person, and a model may not vote as one")
    log.info("serving", model=agent.model, problem=client.problem)

    async def healthy() -> bool:
        if client.problem:
            raise CannotJudge(client.problem.value)
        return True

    # Members drift apart by what they judge with, and not by where they reach it.
    config = sha256(msgspec.json.encode([agent.model, agent.standard, agent.parameters], order="sorted")).hexdigest()
    watching = asyncio.create_task(client.keep_checking())
    try:
        judge, answer = ModelJudge(me.name, agent, client).judge, ModelConsultant(agent, client).answer
        await asyncio.gather(
            watching, me.serve(vote=judge, answer=answer, healthy=healthy, config=config, concurrency=agent.concurrency)
        )
    finally:
        watching.cancel()
