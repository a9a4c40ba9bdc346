"""The same decision as a LangGraph graph on its Postgres saver, unsigned, with each step committed before the next."""

import operator
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from typing import Annotated, Any, TypedDict

from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.graph import START, StateGraph

from benchmarks.measure import VOTERS, arguments
from benchmarks.systems import Drive, in_threads


class Decision(TypedDict, total=False):
    action: str
    args: dict[str, str]
    votes: Annotated[list[dict[str, str]], operator.add]
    state: str


def vote(voter: str, _: Decision) -> Decision:
    return {"votes": [{"member": voter, "vote": "approve"}]}


def count(decision: Decision) -> Decision:
    approvals = sum(each["vote"] == "approve" for each in decision["votes"])
    return {"state": "approved" if approvals == len(VOTERS) else "rejected"}


@contextmanager
def opened(url: str) -> Iterator[Drive]:
    """The voters share one step, which saves two checkpoints."""
    graph = StateGraph(Decision).add_node("count", count)
    for voter in VOTERS:
        graph.add_node(voter, partial(vote, voter)).add_edge(START, voter)
    graph.add_edge(list(VOTERS), "count")
    with ExitStack() as exits:

        @cache
        def compiled(_thread: int) -> Any:
            """A saver runs one statement at a time, even over a pool, so each thread has its own."""
            return graph.compile(exits.enter_context(PostgresSaver.from_conn_string(url)))

        def decide(thread: int, number: int) -> None:
            proposal = {"action": "db.migrate", "args": arguments(number)}
            config = {"configurable": {"thread_id": str(uuid.uuid4())}}
            if compiled(thread).invoke(proposal, config, durability="sync")["state"] != "approved":
                raise RuntimeError("expected an approval")

        compiled(0).checkpointer.setup()
        yield in_threads(decide)
