import asyncio
import sys
from pathlib import Path

from tests.support.deployment import clean_environment, finish

EXAMPLES = Path(__file__).parents[2] / "examples"


async def test_each_example_is_told_the_objection_and_then_restarts_the_cache(deployment, ash, bot):
    def start(script):
        env, pipe = clean_environment(AYENAY_HOME=deployment.home.path), asyncio.subprocess.PIPE
        return asyncio.create_subprocess_exec(sys.executable, EXAMPLES / script, env=env, stdout=pipe, stderr=pipe)

    voter = await start("langgraph/voter.py")
    try:
        for folder in ("langgraph", "openai_agents"):
            ended = await finish(await start(f"{folder}/agent.py"), None)
            assert ended.code == 0, ended.err
            assert "> A backup is running. Try the cache first." in ended.out
            assert ended.out.endswith("restarted cache\n")
    finally:
        voter.kill()
        await voter.wait()

    assert [each.execution for each in await bot.log()] == ["succeeded", "unclaimed"] * 2
