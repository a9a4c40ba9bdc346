from ayenay_services.local.catalog import SERVICES
from tests.support import outage
from tests.support.deployment import Deployment, eventually
from tests.support.ledgers import recount


async def test_nothing_goes_ahead_provisionally_while_nobody_probes(home):
    async with Deployment(home) as deployment:
        await deployment.start_services(*SERVICES.keys() - {"health"})
        health = await deployment.start_services("health")
        await deployment.admin.apply_policy(outage.council() + outage.CLASSES)
        triad = await outage.Triad(deployment).start()
        await triad.degrade()
        await health.aclose()
        await eventually(lambda: deployment.sql("SELECT 1 FROM health.reach WHERE NOT fresh"))

        urgent = await triad.proposer.propose("emergency", wait=0.6)

        assert urgent.state == "pending"
        await deployment.start_services("health")
        await triad.until(urgent.id, state="provisional")
        assert (await recount(deployment)).verdicts == {"provisional": 1}
