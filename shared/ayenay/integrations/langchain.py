"""Middleware for LangChain's agents, and for a plain LangGraph `ToolNode`."""

from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Unpack

from langchain.agents.middleware import AgentMiddleware, ToolCallRequest
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.errors import ParentCommand
from langgraph.types import Command, interrupt

from ayenay.integrations.calls import Gate, NotRun, Options, Run

Result = ToolMessage | Command[Any]


class AyenayMiddleware(AgentMiddleware[Any, Any]):
    """Runs each tool call only under a grant, and at most once. List it last, where the arguments are final.

    Tools named in `skip` run unasked. With `pause`, a call that is undecided after `wait` seconds interrupts
    the graph, and any resume looks at the vote again.
    """

    def __init__(self, *, skip: Collection[str] = (), pause: bool = False, **options: Unpack[Options]) -> None:
        super().__init__()
        self._gate = Gate(options, keep_open=pause)
        self._skip = {skip} if isinstance(skip, str) else set(skip)
        self._pause = pause

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Result]) -> Result:
        if (name := _name(request)) in self._skip:
            return handler(request)
        try:
            with self._gate.granted(name, request.tool_call["args"], _place(request)) as run, _handing_over(run):
                return _noted(run, handler(request))
        except NotRun as refusal:
            return self._refuse(request, refusal)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Result]]
    ) -> Result:
        if (name := _name(request)) in self._skip:
            return await handler(request)
        try:
            async with self._gate.granted_async(name, request.tool_call["args"], _place(request)) as run:
                with _handing_over(run):
                    return _noted(run, await handler(request))
        except NotRun as refusal:
            return self._refuse(request, refusal)

    def _refuse(self, request: ToolCallRequest, refusal: NotRun) -> ToolMessage:
        decision, call = refusal.decision, request.tool_call
        # `interrupt` returns once for each earlier resume, and then raises. No resume stands in for a vote.
        while self._pause and decision and decision.undecided:
            interrupt({"ayenay": decision.id, "action": decision.action})
        return ToolMessage(str(refusal), tool_call_id=call["id"], name=call["name"], status="error")


def _name(request: ToolCallRequest) -> str:
    """That of the tool that will run, which other middleware may have swapped."""
    return request.tool.name if request.tool else request.tool_call["name"]


def _place(request: ToolCallRequest) -> tuple[object, ...]:
    """The same in every resume and replay. A call's id is not enough: some providers start each reply at `call_0`."""
    id, running, state = request.tool_call["id"], request.runtime.execution_info, request.state
    messages = state.get("messages", ()) if isinstance(state, Mapping) else getattr(state, "messages", state)
    for position, message in reversed(list(enumerate(messages if isinstance(messages, list) else ()))):
        if isinstance(message, AIMessage) and any(call["id"] == id for call in message.tool_calls):
            if message.id and running and running.thread_id:
                return id, str(running.thread_id), message.id, position
            break
    if running is None:
        raise TypeError("a guarded tool must be called from a graph, whose run tells its calls apart")
    return id, running.task_id


def _noted(run: Run, result: Result) -> Result:
    if isinstance(result, ToolMessage) and result.status == "error":
        run.ended("failed", "the tool returned an error")
    return result


@contextmanager
def _handing_over(run: Run) -> Iterator[None]:
    """A command for the parent graph travels as an exception, and is no failure."""
    try:
        yield
    except ParentCommand:
        run.ended("succeeded")
        raise
