"""The chamber's five members, until stopped. Each checks one thing, and learns the rest from the others' reasons."""

import asyncio
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from msgspec.structs import replace

import ayenay
from ayenay import Ballot, Vote

Service = dict[str, Any]

OVERLOAD = "cannot carry the peak"
STANDBY = "has a standby"


def capacity(service: Service, replicas: int) -> Vote:
    most, peak = replicas * service["requests_per_replica"], service["peak_requests"]
    if most < peak:
        return Vote("reject", f"At {most} requests a second it {OVERLOAD} of {peak}.")
    return Vote("approve", f"At {most} requests a second it carries the peak of {peak}.")


def redundancy(service: Service, replicas: int) -> Vote:
    if replicas < 3:
        return Vote("reject", f"With only {replicas}, one failure during a restart takes it down.")
    return Vote("approve", f"With {replicas}, it survives a failure during a restart.")


def failover(service: Service, replicas: int) -> Vote:
    if service["standby"]:
        return Vote("approve", f"It {STANDBY} in another region.")
    return Vote("abstain", "It has nowhere to fail over to, at any size.")


def cost(service: Service, replicas: int) -> Vote:
    total = replicas * service["cost_per_replica"]
    return Vote("approve" if total <= service["budget"] else "reject", f"It costs {total} of {service['budget']}.")


def caution(service: Service, replicas: int) -> Vote:
    now = service["replicas"]
    if replicas * 2 >= now:
        return Vote("approve", f"From {now} to {replicas} is a modest step.")
    reason, in_a_month = f"From {now} to {replicas} is too far at once.", datetime.now(UTC) + timedelta(days=30)
    return Vote("request_changes", reason, position=f"Go to {(now + 1) // 2} first.", review_at=in_a_month)


@dataclass
class Member:
    name: str
    check: Callable[[Service, int], Vote]
    # Words in another's reason that settle its vote, strongest first.
    heeds: dict[str, str]
    # The key of the policy's rules that it will not see changed.
    guards: str

    async def serve(self) -> None:
        async with ayenay.connect(member=self.name) as self.client:
            await self.client.serve(vote=self.judge)

    async def judge(self, ballot: Ballot) -> Vote | None:
        """None leaves a ballot in the inbox. Under a lazy rule, that is consent."""
        if ballot.action == "ayenay.policy.apply":
            return self.discuss(ballot, self.compare((await self.client.policy()).text, ballot.args["text"]))
        if not ballot.action.startswith("fleet."):
            return None
        fleet = tomllib.loads(Path(__file__).with_name("fleet.toml").read_text("utf-8"))
        service, replicas = fleet.get(str(ballot.args.get("service"))), ballot.args.get("replicas")
        if service is None or type(replicas) is not int:
            return Vote("reject", f"{self.name} needs a service from fleet.toml, and a number of replicas.")
        return self.discuss(ballot, self.check(service, replicas))

    def compare(self, old: str, new: str) -> Vote:
        before, after = (
            [(rule["action"], rule.get(self.guards)) for rule in tomllib.loads(text).get("rules", [])]
            for text in (old, new)
        )
        if before == after:
            return Vote("approve", f"Every rule keeps its {self.guards}.")
        return Vote("reject", f"Not every rule keeps its {self.guards}.")

    def discuss(self, ballot: Ballot, own: Vote) -> Vote:
        """From the second round on, answer the point that changes its mind, or else one that it disputes."""
        points = {point: said for point, said in ballot.points.items() if said.member != self.name}
        for words, choice in self.heeds.items():
            for point, said in points.items():
                if choice != own.vote and words in (said.reason or ""):
                    reason = f"{own.reason} But {said.member}'s point outweighs that."
                    return Vote(choice, reason, replies={point: "I had not checked that, and it changes my vote."})
                if words in (said.reason or ""):
                    return replace(own, replies={point: "That bears me out."})
        for point, said in points.items():
            if said.vote != own.vote:
                return replace(own, replies={point: f"Even so: {own.reason}"})
        return replace(own, replies=dict.fromkeys(list(points)[:1], "My own check agrees."))


MEMBERS = (
    Member("ash", capacity, {}, "threshold"),
    Member("birch", redundancy, {OVERLOAD: "reject", STANDBY: "approve"}, "proof"),
    Member("cedar", failover, {}, "min_rounds"),
    Member("elm", cost, {OVERLOAD: "reject"}, "procedure"),
    Member("fir", caution, {}, "shadow"),
)


async def main() -> None:
    await asyncio.gather(*(member.serve() for member in MEMBERS))


if __name__ == "__main__":
    try:
        asyncio.run(main())
    except ayenay.Error as error:
        raise SystemExit(f"error: {error}") from None
