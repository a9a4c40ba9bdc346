import asyncio

from tests.support.deployment import eventually
from tests.support.http import Http


async def test_a_long_poll_that_outlasts_the_gateways_drain_is_told_to_ask_again(deployment):
    await deployment.council()
    bot, url = await deployment.member("bot"), deployment.reserve_http()
    replica = await deployment.start_services("gateway", http=url)
    async with Http(url, *await bot.create_token()) as http:
        waiting = asyncio.create_task(http.refusal("POST /proposals?wait=100", {"action": "db.migrate"}))
        await eventually(bot.log)

        await replica.aclose()

        assert await waiting == (503, "unavailable")
