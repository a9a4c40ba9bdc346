"""A caller's trace goes on through the gateway into the services."""

from tests.platform.test_tracing import receiver, spans  # noqa: F401
from tests.support.deployment import Deployment, eventually, start_cli
from tests.support.http import Http

TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"


async def test_a_traceparent_is_passed_on(home, receiver):  # noqa: F811
    otel = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{receiver.server_port}", "OTEL_BSP_SCHEDULE_DELAY": 50}
    async with Deployment(home) as deployment:
        url = deployment.reserve_http()
        services = await start_cli(home, "serve", "roster", "quorum", "gateway", env=otel | {"AYENAY_HTTP": url})
        try:
            async with Http(url, *await deployment.admin.create_token()) as admin:
                await admin.ok("GET /workload", headers={"traceparent": f"00-{TRACE}-00f067aa0ba902b7-01"})

            async def both_have_arrived():
                names = {span.name for span in spans(receiver) if span.trace_id.hex() == TRACE}
                return names == {"GET /v1/workload", "quorum.workload"}

            await eventually(both_have_arrived)
        finally:
            services.terminate()
            await services.wait()
