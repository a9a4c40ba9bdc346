"""`@ayenay.guard`: propose, wait, claim, call, report."""

import asyncio
import functools
import inspect
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

from ayenay.client import tracing
from ayenay.client.attempts import Attempt, ending, shared_client
from ayenay.client.blocking import block_on, in_background
from ayenay.client.home import Creds
from ayenay.client.proposing import Args
from ayenay.core.names import check_action

Result = TypeVar("Result")
Parameters = ParamSpec("Parameters")


def guard(
    action: str,
    *,
    wait: float = 600,
    key: str | Callable[..., str] | None = None,
    rationale: str | Callable[..., str] | None = None,
    undo: tuple[str, Args] | Callable[..., tuple[str, Args]] | None = None,
    facts: Args | Callable[..., Args] | None = None,
    url: str | None = None,
    creds: Creds | None = None,
    member: str | None = None,
) -> Callable[[Callable[Parameters, Result]], Callable[Parameters, Result]]:
    """Let a function run only under a grant for its exact arguments, defaults included.

    `key`, `rationale`, `undo` and `facts` may be functions of the same arguments. Without a grant within
    `wait` seconds the call raises `ayenay.Error`, and the function does not start.
    """
    check_action(action)
    options: dict[str, Any] = {"key": key, "rationale": rationale, "undo": undo, "facts": facts}

    async def acquire(attempt: Attempt, args: Args, details: dict[str, Any]) -> None:
        client = await shared_client(url, creds, member)
        await attempt.claim(client, await client.propose(action, args, wait=wait, **details), args)

    def decorate(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("a generator cannot be guarded: its work would run after its outcome was reported")
        signature = inspect.signature(function)
        scope = getattr(function, "__qualname__", "").rpartition(".")[0]
        in_a_class = bool(scope) and not scope.endswith("<locals>") and not inspect.ismethod(function)

        def describe(*args: Any, **kwargs: Any) -> tuple[Args, dict[str, Any]]:
            details = {name: each(*args, **kwargs) if callable(each) else each for name, each in options.items()}
            return _named_arguments(signature, in_a_class, args, kwargs), details

        @functools.wraps(function)
        def guarded(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
            with tracing.span(f"guard {action}"):
                attempt = Attempt()
                failure = None
                try:
                    block_on(acquire(attempt, *describe(*args, **kwargs)))
                    result = function(*args, **kwargs)
                    if inspect.iscoroutine(result):
                        result.close()
                        raise TypeError("a guarded function that returns a coroutine must be an `async def`")
                    return result
                except BaseException as error:
                    failure = error
                    raise
                finally:
                    block_on(attempt.report(*ending(failure)))

        @functools.wraps(function)
        async def guarded_async(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Any:
            with tracing.span(f"guard {action}"):
                attempt = Attempt()
                failure = None
                try:
                    await asyncio.wrap_future(in_background(acquire(attempt, *describe(*args, **kwargs))))
                    return await cast(Any, function(*args, **kwargs))
                except BaseException as error:
                    failure = error
                    raise
                finally:
                    await asyncio.shield(asyncio.wrap_future(in_background(attempt.report(*ending(failure)))))

        return cast(Any, guarded_async) if inspect.iscoroutinefunction(function) else guarded

    return decorate


def _named_arguments(signature: inspect.Signature, in_a_class: bool, args: tuple[Any, ...], kwargs: Args) -> Args:
    bound = signature.bind(*args, **kwargs)
    bound.apply_defaults()
    named = dict(bound.arguments)
    if in_a_class and (first := next(iter(named), None)) in ("self", "cls"):
        del named[str(first)]
    return named
