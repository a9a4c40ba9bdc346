"""Enrols the model members of a local stack, as its admin."""

from collections.abc import Mapping

import ayenay
from ayenay.client.client import Client
from ayenay.client.home import Home
from ayenay.wire.errors import Code, Error, Problem
from ayenay.wire.words import Kind, Member
from ayenay_services.local.enrolment import pending_file, register_new_keys
from ayenay_services.platform.settings import Agent

_PATIENCE_S = 3


async def admit(home: Home, agents: Mapping[str, Agent]) -> dict[str, Problem | None]:
    """For each agent, why it cannot run, or None if it can. A member that is already enrolled is left as it is."""
    endpoints = home.endpoints()
    try:
        async with ayenay.connect(endpoints.nats, home.credentials(endpoints.admin), timeout=_PATIENCE_S) as admin:
            members = {member.name: member for member in await admin.members()}
            return {name: await _admit(home, admin, name, agent, members.get(name)) for name, agent in agents.items()}
    except Error as error:
        # Those that hold credentials need no admin.
        problem = Problem(error.code, f"could not enrol it as {endpoints.admin}: {error.message}")
        return {name: None if home.creds_file(name).exists() else problem for name in agents}


async def _admit(home: Home, admin: Client, name: str, agent: Agent, member: Member | None) -> Problem | None:
    path = home.creds_file(name)
    if member and member.revoked:
        return Problem(Code.REVOKED, "it was revoked, and a name is never used again")
    if member and member.kind is Kind.HUMAN:
        return Problem(Code.FORBIDDEN, "it is enrolled as a person, and a model may not vote as one")
    if member and path.exists():
        return None
    if member and not pending_file(path).exists():
        return Problem(Code.BAD_CREDENTIALS, f"it is enrolled, but its credentials are not in {path}")
    if path.exists():
        return Problem(Code.CONFLICT, f"it is not enrolled, but {path} exists, and will not be overwritten")
    try:
        await register_new_keys(
            admin,
            name,
            path,
            lambda keys: admin.enrol(name, keys, councils=agent.councils, family=agent.family, shadow=agent.shadow),
        )
    except Error as error:
        # Asking again by itself would propose anew what the council had just rejected.
        if error.code == Code.UNDECIDED:
            return Problem(error.code, "the policy puts its enrolment to a vote; once that passes, run `down` and `up`")
        return Problem(error.code, f"its enrolment by {admin.name} was refused: {error.message}")
    return None


def may_clear_up(problem: Problem) -> bool:
    """A policy can be applied only to a running stack, so an agent may be configured before its council is."""
    return problem.code in (Code.UNKNOWN_COUNCIL, Code.BUSY, Code.UNAVAILABLE)


def standing(problem: Problem | None) -> str:
    if problem is None:
        return "started"
    return f"not started: {problem.message}" + (" (it starts once that is mended)" if may_clear_up(problem) else "")
