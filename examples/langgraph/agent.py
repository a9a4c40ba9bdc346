"""A LangChain agent whose tool calls go to a vote. Its model is scripted, so it needs no key."""

from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import tool
from langsmith import tracing_context

from ayenay.integrations.langchain import AyenayMiddleware


@tool
def restart(service: str) -> str:
    """Restart a service."""
    return f"restarted {service}"


class ScriptedModel(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


def asking_for(service):
    return AIMessage("", tool_calls=[{"name": "restart", "args": {"service": service}, "id": f"call_{service}"}])


model = ScriptedModel(messages=iter([asking_for("database"), asking_for("cache"), "The cache is back."]))
agent = create_agent(model, [restart], middleware=[AyenayMiddleware(member="bot", wait=60)])

with tracing_context(enabled=False):
    result = agent.invoke({"messages": ["The site is slow."]})
for message in result["messages"]:
    if isinstance(message, ToolMessage):
        print(message.content)
