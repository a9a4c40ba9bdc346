"""What a real scrape holds, and what it keeps back."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest

import ayenay
from ayenay_services.local.catalog import SERVICES
from ayenay_services.platform.metrics import Gauge
from tests.platform.test_tracing import receiver  # noqa: F401
from tests.support.deployment import clean_environment, eventually
from tests.support.monitored import Monitored, reserve_address
from tests.support.outage import CLASSES, Triad, council

ROOT = Path(__file__).parents[2]
SHIPPED = ROOT / "deploy" / "observability"
ALERTS = yaml.safe_load((SHIPPED / "alerts.yml").read_text())["groups"][0]["rules"]
PANELS = json.loads((SHIPPED / "grafana" / "dashboards" / "ayenay.json").read_text())["panels"]
QUERIES = [each["expr"] for each in (*ALERTS, *(target for panel in PANELS for target in panel.get("targets", ())))]
METRIC = r"\bayenay_(?!service\b)\w+"


def pushed_names(receiver):  # noqa: F811
    requests = map(ExportMetricsServiceRequest.FromString, list(receiver.metrics))
    scopes = [scope for each in requests for resource in each.resource_metrics for scope in resource.scope_metrics]
    return {metric.name for scope in scopes for metric in scope.metrics}


async def test_all_that_the_dashboard_and_alerts_name_is_scraped_and_pushed(receiver, bare, tmp_path):  # noqa: F811
    (config := tmp_path / "ayenay.toml").write_text(
        f'[channels.team]\n[channels.away]\nurls = ["json://{reserve_address(bare)}/"]\ncouncils = []\n'
    )
    otel = {
        "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT": f"http://127.0.0.1:{receiver.server_port}/v1/metrics",
        "OTEL_METRIC_EXPORT_INTERVAL": 500,
    }
    served = await Monitored(bare).start("--config", config, **otel)
    (ash, birch, _), bot = await bare.council(), await bare.member("bot")
    decided, _ = [await bot.propose("db.migrate", {"to": to}, wait=0) for to in (1, 2)]
    for voter in ash, birch:
        await voter.vote(decided.id, "approve")
    for channel in "team", "away":
        await bot.send(channel, "The work is done.")

    await served.shows("ayenay_proposals_undecided", lambda count: count == 1, council="default", state="pending")
    await served.shows("ayenay_proposals_oldest_seconds", lambda age: age > 0, state="pending")
    await served.shows("ayenay_outbox_letters", lambda count: count == 1)
    await served.shows("ayenay_outbox_lag_seconds", lambda age: age > 0)
    await served.shows("ayenay_council_quorum", lambda up: up in (0, 1))
    await served.shows("ayenay_follower_lag_seconds", lambda age: age == 0, ayenay_service="ledger")
    assert await served.values("ayenay_verdicts_total", state="approved", basis="votes") == [1]
    assert await served.values("ayenay_verdicts_total", state="expired") == [0]
    assert await served.values("ayenay_decision_duration_seconds_count") == [1]
    assert await served.values("ayenay_reviews_total", result="passed", degraded="false") == [2]

    samples = await served.samples()
    for query in QUERIES:
        names = set(re.findall(METRIC, query))
        assert names and names <= {each.name for each in samples}, query
        grouped = {label for labels in re.findall(r"by \((.*?)\)", query) for label in labels.split(", ")}
        assert grouped | set(re.findall(r"(\w+)(?:=~|!=|=)\"", query)) <= {
            label for each in samples if each.name in names for label in each.labels
        }, query
    assert {each.labels["ayenay_service"] for each in samples if each.name == "ayenay_server_up"} == set(SERVICES)
    assert not {"ash", "birch", "bot", "db.migrate"} & {value for each in samples for value in each.labels.values()}

    async def all_are_pushed():
        counted = {"ayenay.verdicts", "ayenay.reviews", "ayenay.request.duration", "ayenay.decision.duration"}
        return pushed_names(receiver) == counted | {gauge.value[0] for gauge in Gauge}

    await eventually(all_are_pushed)


async def test_a_vote_in_an_open_round_moves_no_metric(bare):
    served = await Monitored(bare).start("roster", "quorum")
    (ash, *_), bot = await bare.council(), await bare.member("bot")
    decision = await bot.propose("db.migrate", {}, wait=0)

    async def counts():
        """Of members' requests to quorum, and of verdicts. Gauges move with the clock, and read no votes."""
        return {
            (each.name, *sorted(each.labels.items())): each.value
            for each in await served.samples()
            if each.name.endswith(("_count", "_total")) and each.value and each.labels.get("ayenay_service") != "roster"
        }

    before = await counts()
    await ash.inbox()
    await ash.vote(decision.id, "reject", reason="It is too soon.")

    assert before and await counts() == before


async def test_an_outage_shows_as_mode_unknown_outcomes_and_overdue_ratifications(bare):
    served = await Monitored(bare).start("roster", "quorum", "ledger", "health", "ratifier")
    await bare.admin.apply_policy(council(window="1s") + CLASSES)
    triad = await Triad(bare).start()
    await triad.degrade()
    decision = await triad.proposer.propose("emergency", {}, wait=60)
    async with ayenay.connect(bare.url, bare.home.credentials("ash")) as mortal:
        await mortal.claim(decision.id, {}, lease=1)

    await served.shows("ayenay_council_degraded", lambda degraded: degraded == 1, council="ops")
    await served.shows("ayenay_council_quorum", lambda up: up == 0, council="ops")
    await served.shows("ayenay_outcomes_unknown", lambda count: count == 1, council="ops")
    assert await served.values("ayenay_verdicts_total", council="ops", basis="provisional") == [1]
    await triad.restore()
    await served.shows("ayenay_ratifications_overdue", lambda count: count == 1, council="ops")


def test_with_metrics_off_nothing_is_imported_for_them():
    program = """
import sys
# redis-py imports OpenTelemetry's SDK by itself, wherever that is installed.
import redis.asyncio
theirs = set(sys.modules)
from ayenay_services.cli import serving
assert serving.start_metrics("ayenay", False) is None
sys.exit(any(name.startswith(("opentelemetry", "prometheus_client")) for name in sys.modules.keys() - theirs))
"""
    assert subprocess.run([sys.executable, "-c", program], env=clean_environment()).returncode == 0


@pytest.mark.parametrize("alert", ALERTS, ids=lambda alert: alert["alert"])
def test_an_alert_has_a_test_and_an_entry_in_the_runbook(alert):
    name = alert["alert"]

    assert f'alertname="{name}"' in (SHIPPED / "alerts_test.yml").read_text()
    assert alert["annotations"]["runbook"] == f"docs/reference/monitoring.md#{name.lower()}"
    assert f"\n### {name}\n" in (ROOT / "docs/reference/monitoring.md").read_text("utf-8")


def test_every_service_is_scraped_and_missed():
    [job] = yaml.safe_load((SHIPPED / "prometheus.yml").read_text())["scrape_configs"]
    [down] = (alert["expr"] for alert in ALERTS if alert["alert"] == "AyenayServiceDown")

    assert set(job["dns_sd_configs"][0]["names"]) == set(re.findall(r'"(\w+)"', down)) == set(SERVICES)
