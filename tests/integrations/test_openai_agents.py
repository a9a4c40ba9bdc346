import asyncio

from agents import Agent, RunConfig, Runner, RunState, ToolCallOutputItem, function_tool
from agents.testing import ScriptedModel, assistant_message, function_call

from ayenay.integrations.openai_agents import guarded
from ayenay.wire.entries import OutcomeReported

UNTRACED = RunConfig(tracing_disabled=True)
DONE = [assistant_message("done")]


def asking(service, response="r1", call_id="call_0"):
    """As the SDK reads it from a Chat Completions provider."""
    call = function_call("restart", {"service": service}, call_id=call_id, item_id="__fake_id__")
    return [call.model_copy(update={"provider_data": {"response_id": response}})]


def restarting(ran, **options):
    @function_tool(**options)
    async def restart(service: str) -> str:
        """Restart a service."""
        ran.append(service)
        if service == "broken":
            raise RuntimeError("it would not stop")
        if service == "stuck":
            await asyncio.Event().wait()
        return f"restarted {service}"

    return restart


def told(result):
    return [item.output for item in result.new_items if isinstance(item, ToolCallOutputItem)]


async def run(tool, *steps):
    agent = Agent("operator", model=ScriptedModel([*steps, DONE]), tools=[tool])
    return told(await Runner.run(agent, "fix it", run_config=UNTRACED))


async def test_the_model_hears_the_dissent_and_a_call_id_may_return_in_a_later_run(bot, voting):
    ran = []
    tool = guarded(restarting(ran), prefix="ops")

    [rejected] = await run(tool, asking("database", "r1"))
    assert "> a backup is running" in rejected
    assert await run(tool, asking("cache", "r2")) == await run(tool, asking("cache", "r3")) == ["restarted cache"]
    assert "already run" in (await run(tool, asking("cache", "r3")))[0]
    assert await run(guarded(restarting(ran), prefix="ops", scope=lambda _: "job 2"), asking("cache", "r3"))

    assert ran == ["cache"] * 3
    assert [(each.action, each.execution) for each in await bot.log(limit=3)] == [("ops.restart", "succeeded")] * 3


async def test_a_saved_run_that_is_resumed_twice_runs_the_tool_once(bot, voting):
    ran = []
    tool = guarded(restarting(ran, needs_approval=True))
    agent = Agent("operator", model=ScriptedModel([asking("cache"), DONE, DONE]), tools=[tool])
    saved = (await Runner.run(agent, "fix it", run_config=UNTRACED)).to_state().to_string()

    async def resume():
        state = await RunState.from_string(agent, saved)
        state.approve(state.get_interruptions()[0])
        return told(await Runner.run(agent, state, run_config=UNTRACED))[0]

    refusal, result = sorted(await asyncio.gather(resume(), resume()))

    assert (result, ran) == ("restarted cache", ["cache"])
    assert "already claimed" in refusal


async def test_an_error_that_the_sdk_hides_is_a_failure_and_a_time_out_is_not_reported(deployment, bot, voting):
    tool = guarded(restarting([], failure_error_function=lambda _, error: f"sorry: {error}"))
    assert await run(tool, asking("broken")) == ["sorry: it would not stop"]
    assert "timed out" in (await run(guarded(restarting([], timeout=0.05)), asking("stuck", "r2")))[0]

    assert [each.outcome_detail for each in await bot.log()] == [None, "raised RuntimeError"]
    assert len(await deployment.events(OutcomeReported)) == 1


async def test_arguments_that_are_no_json_object_are_not_proposed(bot):
    [refusal] = await run(guarded(restarting([])), [function_call("restart", '{"service": ', call_id="call_0")])

    assert "not valid JSON" in refusal
    assert await bot.log() == []
