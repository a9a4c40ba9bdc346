"""docker-compose.yml, as Compose reads it, and the alerts, as Prometheus does."""

from pathlib import Path

import pytest

from ayenay_services.local.catalog import SERVICES
from ayenay_services.local.init import FOLDERS
from tests.deploy.programs import CHECKOUT, compose, program, run


@pytest.fixture(scope="module")
def services():
    return compose()


def mounts(spec, kind):
    return {each["source"]: each for each in spec.get("volumes", ()) if each["type"] == kind}


def published(services):
    return {name: {port["host_ip"] for port in spec["ports"]} for name, spec in services.items() if "ports" in spec}


def test_every_service_runs_on_its_own_with_a_health_check(services):
    serving = {name: spec["command"] for name, spec in services.items() if (spec["command"] or [""])[0] == "serve"}

    assert serving == {name: ["serve", name] for name in SERVICES}
    assert all(services[name]["healthcheck"]["test"] for name in (*SERVICES, "nats", "postgres", "redis"))


def test_init_fills_every_folder_and_each_other_container_reads_only_its_own(services):
    secrets = {
        name: {source: mount for source, mount in mounts(spec, "volume").items() if source.endswith("-secrets")}
        for name, spec in services.items()
    }

    assert {source: mount["target"] for source, mount in secrets.pop("init").items()} == {
        f"{name}-secrets": f"/secrets/{name}" for name in FOLDERS
    }
    assert list(secrets.pop("cli")) == ["admin-secrets"]
    for name, own in secrets.items():
        assert list(own) == ([f"{name}-secrets"] if name in FOLDERS else [])
        assert all(mount["read_only"] for mount in own.values())


def test_ports_are_on_loopback_unless_an_address_is_given(services):
    opened = published(compose(AYENAY_LISTEN="192.0.2.7"))

    assert set().union(*published(services).values()) == {"127.0.0.1"}
    assert {name for name, addresses in opened.items() if addresses != {"127.0.0.1"}} == {"nats", "gateway"}


def test_a_name_for_the_lan_reaches_links_and_certificates():
    services = compose(AYENAY_LISTEN="192.0.2.7", AYENAY_HOST="ayenay.lan")

    assert services["notifier"]["environment"]["AYENAY_PUBLIC_URL"] == "https://ayenay.lan:8080"
    assert services["init"]["command"][-5:] == ["--tls", "--host", "192.0.2.7", "--host", "ayenay.lan"]


def test_no_password_is_written_in_the_file(services):
    names = {name for spec in services.values() for name in spec.get("environment", ()) if "PASSWORD" in name}

    assert names == {"POSTGRES_PASSWORD_FILE", "GF_SECURITY_ADMIN_PASSWORD__FILE"}


def test_what_is_mounted_from_the_checkout_exists(services):
    assert [source for spec in services.values() for source in mounts(spec, "bind") if not Path(source).exists()] == []


def test_traces_go_to_the_collector_only_when_it_runs(services):
    def endpoint(services):
        return services["quorum"]["environment"]["OTEL_EXPORTER_OTLP_ENDPOINT"]

    assert (endpoint(services), endpoint(compose(COMPOSE_PROFILES="observe"))) == ("", "http://collector:4318")


def test_the_alerts_pass_their_tests():
    folder = CHECKOUT / "deploy" / "observability"

    run(*program("promtool"), "check", "config", "--syntax-only", "prometheus.yml", cwd=folder)
    run(*program("promtool"), "test", "rules", "alerts_test.yml", cwd=folder)
