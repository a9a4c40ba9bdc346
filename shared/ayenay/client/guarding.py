"""`@ayenay.guard`: propose, wait, claim, call, report."""

import asyncio
import functools
import inspect
import os
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

from ayenay.client import tracing
from ayenay.client.blocking import block_on, in_background
from ayenay.client.broker import log
from ayenay.client.client import Client
from ayenay.client.granting import require_grant
from ayenay.client.home import Creds, locate
from ayenay.client.link import Link
from ayenay.client.proposing import Args
from ayenay.core.names import check_action
from ayenay.wire.errors import Error

Result = TypeVar("Result")
Parameters = ParamSpec("Parameters")

# A call's claim, once it has one. It is no return value, which a caller cancelled just then would never get.
_Held = list[tuple[Client, str]]

# Guards share one connection for each member. Only the background thread touches this.
_clients: dict[tuple[int, str, str], asyncio.Task[Client]] = {}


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

    async def acquire(held: _Held, args: Args, details: dict[str, Any]) -> None:
        client = await _shared_client(url, creds, member)
        decision = await client.propose(action, args, wait=wait, **details)
        require_grant(decision)
        await client.claim(decision.id, args)
        held.append((client, decision.id))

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
                held: _Held = []
                failure = None
                try:
                    block_on(acquire(held, *describe(*args, **kwargs)))
                    result = function(*args, **kwargs)
                    if inspect.iscoroutine(result):
                        result.close()
                        raise TypeError("a guarded function that returns a coroutine must be an `async def`")
                    return result
                except BaseException as error:
                    failure = error
                    raise
                finally:
                    block_on(_report(held, failure))

        @functools.wraps(function)
        async def guarded_async(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Any:
            with tracing.span(f"guard {action}"):
                held: _Held = []
                failure = None
                try:
                    await asyncio.wrap_future(in_background(acquire(held, *describe(*args, **kwargs))))
                    return await cast(Any, function(*args, **kwargs))
                except BaseException as error:
                    failure = error
                    raise
                finally:
                    await asyncio.shield(asyncio.wrap_future(in_background(_report(held, failure))))

        return cast(Any, guarded_async) if inspect.iscoroutinefunction(function) else guarded

    return decorate


def _named_arguments(signature: inspect.Signature, in_a_class: bool, args: tuple[Any, ...], kwargs: Args) -> Args:
    bound = signature.bind(*args, **kwargs)
    bound.apply_defaults()
    named = dict(bound.arguments)
    if in_a_class and (first := next(iter(named), None)) in ("self", "cls"):
        del named[str(first)]
    return named


async def _report(held: _Held, failure: BaseException | None) -> None:
    """Never raises: the caller must get the function's own result, or it might run it again."""
    if not held:
        return
    [(client, id)] = held
    try:
        if failure is None:
            await client.outcome(id, "succeeded")
        else:
            await client.outcome(id, "failed", detail=f"raised {type(failure).__name__}")
    except Error as error:
        log.error("could not report the outcome of %s, which will show as unknown: %s", id, error)


async def _shared_client(url: str | None, creds: Creds | None, member: str | None) -> Client:
    url, credentials = locate(url, creds, member)
    identity = (os.getpid(), url, credentials.keys.broker)
    opening = _clients.get(identity)
    if opening is None or (opening.done() and (opening.exception() or opening.result().link.nats.is_closed)):
        opening = _clients[identity] = asyncio.create_task(Client(Link(url, credentials)).open())
    return await asyncio.shield(opening)
