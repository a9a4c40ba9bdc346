"""One trace from the proposer through the voters to the outcome, as an OTLP receiver gets it."""

import asyncio
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.deployment import Deployment, clean_environment, eventually, start_cli

VOTER = """
import asyncio, ayenay
from ayenay_services.platform.telemetry import start_tracing

async def main():
    start_tracing("voter")
    async with ayenay.connect(member="ash") as me:
        await me.serve(vote=lambda ballot: ayenay.Vote("approve", "the private reason"))

asyncio.run(main())
"""


@pytest.fixture
def receiver():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            kept = {"/v1/traces": server.bodies, "/v1/metrics": server.metrics}[self.path]
            kept.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.bodies, server.metrics = [], []
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def spans(receiver):
    requests = map(ExportTraceServiceRequest.FromString, list(receiver.bodies))
    scopes = [scope for request in requests for resource in request.resource_spans for scope in resource.scope_spans]
    return [span for scope in scopes for span in scope.spans]


async def test_a_decision_is_one_connected_trace_with_no_free_text(home, receiver):
    otel = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{receiver.server_port}", "OTEL_BSP_SCHEDULE_DELAY": 50}
    async with Deployment(home) as deployment:
        children = [await start_cli(home, "serve", env=otel)]
        try:
            await deployment.member("ash", "default")
            environment = clean_environment(AYENAY_HOME=home.path, **otel)
            children.append(await asyncio.create_subprocess_exec(sys.executable, "-c", VOTER, env=environment))
            ran = await deployment.cli("run", "--action", "say", "--", "echo", "the private argument", env=otel)
            assert ran.code == 0, ran.err
            wanted = {"run say", "propose", "quorum.propose", "judge", "quorum.vote", "VerdictReached"}
            wanted |= {"quorum.claim", "GrantClaimed", "quorum.outcome", "OutcomeReported"}

            async def all_have_arrived():
                return wanted <= {span.name for span in spans(receiver)}

            await eventually(all_have_arrived)
        finally:
            for child in children:
                child.terminate()
                await child.wait()

    got = spans(receiver)
    ids = {span.span_id for span in got}
    assert len({span.trace_id for span in got}) == 1
    assert [span.name for span in got if span.parent_span_id not in ids] == ["run say"]
    assert b"private" not in b"".join(receiver.bodies)
