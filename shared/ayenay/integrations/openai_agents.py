"""A wrapper for the function tools of the OpenAI Agents SDK."""

import copy
from collections.abc import Callable
from typing import Any, Unpack

from agents import FunctionTool, RunContextWrapper
from agents.exceptions import ToolTimeoutError
from agents.tool import (
    default_tool_timeout_error_message,
    invoke_function_tool,
    maybe_invoke_function_tool_failure_error_function,
    set_function_tool_failure_error_function,
)
from agents.tool_context import ToolContext

from ayenay.client.attempts import ending
from ayenay.core import values
from ayenay.integrations.calls import Gate, NotRun, Options, Run
from ayenay.wire.errors import Error

Scope = Callable[[ToolContext[Any]], str]


def guarded(tool: FunctionTool, *, scope: Scope | None = None, **options: Unpack[Options]) -> FunctionTool:
    """A copy of the tool that runs each call only under a grant, and at most once.

    `scope(context)` names the run, for a provider that repeats its responses' ids as well as its calls'.
    """
    if not isinstance(tool, FunctionTool):
        raise TypeError(f"only a function tool can be guarded, not a {type(tool).__name__}; use @function_tool")
    gate = Gate(options)

    async def invoke(context: ToolContext[Any], arguments: str) -> Any:
        place = (*_place(context), scope(context) if scope else None)
        try:
            async with gate.granted_async(tool.qualified_name, _read(arguments), place) as run:
                return await _invoke(tool, run, context, arguments)
        except NotRun as refusal:
            if tool.output_json_schema is not None:
                # The SDK would refuse words in the place of the declared output, and hide them.
                raise
            return str(refusal)

    wrapper = copy.copy(tool)
    # The tool's time-out starts with the tool, after the vote.
    wrapper.on_invoke_tool, wrapper.timeout_seconds = invoke, None
    return wrapper


def _read(arguments: str) -> dict[str, Any]:
    try:
        return values.parse("the arguments", (arguments or "{}").encode(errors="surrogatepass")).value
    except Error as error:
        raise NotRun(error) from error


def _place(context: ToolContext[Any]) -> tuple[object, ...]:
    """All of it survives in a saved `RunState`. The ids of the item and its response set repeated call ids apart."""
    provider_data = getattr(context.tool_call, "provider_data", None) or {}
    return context.tool_call_id, getattr(context.tool_call, "id", None), provider_data.get("response_id")


async def _invoke(tool: FunctionTool, run: Run, context: ToolContext[Any], arguments: str) -> Any:
    """The SDK turns a tool's exception or time-out into a result, which must not be reported as a success."""

    async def failed(context: RunContextWrapper[Any], error: Exception) -> Any:
        run.ended(*ending(error))
        return await maybe_invoke_function_tool_failure_error_function(function_tool=tool, context=context, error=error)

    def timed_out(context: RunContextWrapper[Any], error: Exception) -> Any:
        run.ended("unknown")
        if tool.timeout_behavior == "raise_exception" or not isinstance(error, ToolTimeoutError):
            raise error
        if tool.timeout_error_function:
            return tool.timeout_error_function(context, error)
        return default_tool_timeout_error_message(tool_name=tool.name, timeout_seconds=error.timeout_seconds)

    watched = set_function_tool_failure_error_function(copy.copy(tool), failed)
    watched.timeout_behavior, watched.timeout_error_function = "error_as_result", timed_out
    return await invoke_function_tool(function_tool=watched, context=context, arguments=arguments)
