"""From an agent's `send` to a person's screen."""

import json
from datetime import timedelta

from ayenay_services.notifier.courier import LEASE_S
from ayenay_services.platform.settings import Channel
from tests.support.deployment import Deployment, eventually, refused, start_cli
from tests.support.receivers import STALL


async def has(receivers, service, count):
    async def arrived():
        return len(receivers.accepted[service]) >= count

    await eventually(arrived)


async def test_what_is_held_goes_out_only_once_a_person_releases_it(home, receivers):
    channels = {"team": Channel((receivers.urls["slack"], receivers.urls["mail"]))}
    async with Deployment(home) as deployment:
        await deployment.start_services("roster", "ledger", "tone", "notifier", channels=channels)
        bot = await deployment.member("bot")
        held = await bot.send("team", "It is in /var/backups/db.tar.gz")
        await bot.send("team", "The password: Zx81kQp0sLw2")
        await bot.send("team", "The backup finished.")

        await has(receivers, "slack", 1)
        await deployment.admin.release(held.id)
        await has(receivers, "slack", 2)

    assert receivers.texts("slack") == ["The backup finished.", "It is in /var/backups/db.tar.gz"]


async def test_a_message_cannot_be_erased_before_the_notifier_has_seen_it(home, receivers):
    channels = {"team": Channel((receivers.urls["slack"],))}
    async with Deployment(home) as deployment:
        await deployment.start_services("roster", "ledger", "tone", channels=channels)
        id = (await deployment.admin.send("team", "The backup finished.")).id

        with refused("wrong_state", "delivery"):
            await deployment.admin.erase(id, "message")

        await deployment.start_services("notifier", channels=channels)
        await eventually(lambda: deployment.sql("SELECT FROM notifier.outbox WHERE state = 'delivered'"))
        assert await deployment.admin.erase(id, "message") == ["message"]

    assert receivers.texts("slack") == ["The backup finished."]


async def test_a_notifier_that_is_killed_in_mid_send_loses_nothing(home, receivers, tmp_path):
    urls = (receivers.urls["json"],)
    (tmp_path / "ayenay.toml").write_text(f"[channels.team]\nurls = {json.dumps(urls)}")
    receivers.script["json"].append(STALL)
    async with Deployment(home) as deployment:
        await deployment.start_services("roster", "ledger", "tone", channels={"team": Channel(urls)})
        doomed = await start_cli(home, "serve", "notifier", "--config", tmp_path / "ayenay.toml")
        try:
            for text in ("The first.", "The second."):
                await deployment.admin.send("team", text)
            await receivers.stalled.wait()
        finally:
            doomed.kill()
            await doomed.communicate()
        await deployment.sql("UPDATE notifier.leases SET free_at = free_at - $1::interval", timedelta(seconds=LEASE_S))
        await deployment.start_services("notifier", channels={"team": Channel(urls)})

        await has(receivers, "json", 2)

    assert receivers.texts("json") == ["The first.", "The second."]
