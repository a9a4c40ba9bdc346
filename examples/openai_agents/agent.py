"""An OpenAI Agents SDK agent whose tool calls go to a vote. Its model is scripted, so it needs no key."""

import secrets

from agents import Agent, Runner, ToolCallOutputItem, function_tool, set_tracing_disabled
from agents.testing import ScriptedModel, assistant_message, function_call

from ayenay.integrations.openai_agents import guarded

set_tracing_disabled(True)


@function_tool
def restart(service: str) -> str:
    """Restart a service."""
    return f"restarted {service}"


def asking_for(service):
    return [function_call("restart", {"service": service}, call_id=f"call_{secrets.token_hex(8)}")]


model = ScriptedModel([asking_for("database"), asking_for("cache"), [assistant_message("The cache is back.")]])
agent = Agent("operator", model=model, tools=[guarded(restart, member="bot", wait=60)])

for item in Runner.run_sync(agent, "The site is slow.").new_items:
    if isinstance(item, ToolCallOutputItem):
        print(item.output)
