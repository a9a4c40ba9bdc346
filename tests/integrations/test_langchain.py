import asyncio

import pytest
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command

from ayenay.integrations.langchain import AyenayMiddleware
from tests.support.deployment import refused

THREAD = {"configurable": {"thread_id": "1"}}


class Scripted(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


def asking(service):
    return AIMessage("", tool_calls=[{"name": "restart", "args": {"service": service}, "id": "call_0"}])


def restarting(ran):
    @tool
    def restart(service: str) -> str:
        """Restart a service."""
        ran.append(service)
        if service == "broken":
            raise RuntimeError("it would not stop")
        return f"restarted {service}"

    return restart


def graph(ran, guard, checkpointer=None, **options):
    wrappers = {"wrap_tool_call": guard.wrap_tool_call, "awrap_tool_call": guard.awrap_tool_call}
    node = ToolNode([restarting(ran)], **wrappers, **options)
    return StateGraph(MessagesState).add_node("tools", node).add_edge(START, "tools").compile(checkpointer)


def told(result):
    return [message for message in result["messages"] if isinstance(message, ToolMessage)]


@pytest.fixture(params=["sync", "async"])
def invoke(request):
    if request.param == "sync":
        return lambda runnable, *args: asyncio.to_thread(runnable.invoke, *args)
    return lambda runnable, *args: runnable.ainvoke(*args)


async def test_an_agent_hears_the_dissent_and_runs_what_is_approved_though_every_call_has_one_id(bot, voting, invoke):
    ran = []
    script = [asking("database"), asking("cache"), "done", asking("cache"), "done"]
    model, guard = Scripted(messages=iter(script)), AyenayMiddleware()
    agent = create_agent(model, [restarting(ran)], middleware=[guard], checkpointer=InMemorySaver())

    await invoke(agent, {"messages": ["fix it"]}, THREAD)
    rejected, *done = told(await invoke(agent, {"messages": ["again"]}, THREAD))

    assert rejected.status == "error"
    assert "> a backup is running" in rejected.content
    assert ([each.content for each in done], ran) == (["restarted cache"] * 2, ["cache"] * 2)
    assert [(each.action, each.execution) for each in await bot.log(limit=2)] == [("tool.restart", "succeeded")] * 2


async def test_two_concurrent_resumes_run_the_effect_once(bot, ash, invoke):
    ran = []
    paused = graph(ran, AyenayMiddleware(pause=True, wait=0), InMemorySaver())
    [stop] = (await invoke(paused, {"messages": [asking("cache")]}, THREAD))["__interrupt__"]
    [again] = (await invoke(paused, Command(resume="approve"), THREAD))["__interrupt__"]
    assert (again.value, ran) == (stop.value, [])

    await ash.vote(stop.value["ayenay"], "approve")
    # Both start from this checkpoint, however they are scheduled.
    here = (await paused.aget_state(THREAD)).config
    results = await asyncio.gather(*(invoke(paused, Command(resume=True), here) for _ in range(2)))
    await invoke(paused, None, here)

    assert ran == ["cache"]
    assert "restarted cache" in [message.content for result in results for message in told(result)]
    assert [each.execution for each in await bot.log()] == ["succeeded"]


async def test_a_tools_error_is_a_failure_whether_or_not_the_node_catches_it(bot, voting):
    await graph([], AyenayMiddleware(), handle_tool_errors=True).ainvoke({"messages": [asking("broken")]})
    with pytest.raises(RuntimeError, match="would not stop"):
        await graph([], AyenayMiddleware()).ainvoke({"messages": [asking("broken")]})

    details = [(each.execution, each.outcome_detail) for each in await bot.log()]
    assert details == [("failed", "raised RuntimeError"), ("failed", "the tool returned an error")]


async def test_an_undecided_call_is_withdrawn_a_fault_denies_and_a_skipped_tool_is_not_proposed(bot, tmp_path):
    ran = []
    for guard, words in (
        (AyenayMiddleware(wait=0), "no verdict within 0 s"),
        (AyenayMiddleware(creds=tmp_path / "missing.creds"), "This call was not run"),
        (AyenayMiddleware(skip=["restart"]), "restarted cache"),
    ):
        [message] = told(await graph(ran, guard).ainvoke({"messages": [asking("cache")]}))
        assert words in message.content

    assert (ran, [each.state for each in await bot.log()]) == (["cache"], ["withdrawn"])


def test_the_local_admin_is_never_assumed(monkeypatch):
    monkeypatch.delenv("AYENAY_CREDS", raising=False)
    with refused("bad_credentials", "member of its own"):
        AyenayMiddleware()


async def test_a_person_s_credentials_in_the_environment_run_nothing(deployment, bot, monkeypatch):
    monkeypatch.setenv("AYENAY_CREDS", str(deployment.home.creds_file(deployment.admin.name)))
    ran = []

    [message] = told(await graph(ran, AyenayMiddleware(wait=0)).ainvoke({"messages": [asking("cache")]}))

    assert "a model acts as neither" in message.content
    assert (ran, await deployment.admin.log()) == ([], [])
