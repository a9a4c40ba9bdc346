import json
import shutil

import pytest
import yaml
from cryptography import x509

from ayenay import Code, Credentials
from ayenay.client.home import Home
from ayenay_services.local.catalog import SERVICES
from ayenay_services.local.init import ADMIN_FILE, FOLDERS, Managed, Plan, initialise
from ayenay_services.platform.settings import load_settings
from tests.deploy.programs import CHECKOUT
from tests.support.deployment import finish, refused, start_cli


def holders(folder, secret):
    return {path.parent.name for path in folder.glob("*/*") if secret.encode() in path.read_bytes()} - {"root"}


def test_compose_and_kubernetes_run_every_service_in_the_catalog():
    containers = yaml.safe_load((CHECKOUT / "docker-compose.yml").read_text())["services"]
    resources = yaml.safe_load((CHECKOUT / "deploy/k8s/base/kustomization.yaml").read_text())["resources"]

    assert {name for name, spec in containers.items() if spec.get("command") == ["serve", name]} == set(SERVICES)
    assert {each.removeprefix("../services/") for each in resources if "/" in each} == set(SERVICES)


def test_each_secret_reaches_only_those_who_need_it(tmp_path):
    root = initialise(tmp_path, Plan())

    assert {path.name for path in tmp_path.iterdir()} == set(FOLDERS)
    assert holders(tmp_path, root.operator) == holders(tmp_path, root.account) == set()
    assert holders(tmp_path, (tmp_path / "root/ca.key").read_text()) == set()
    assert holders(tmp_path, root.member_signer) == {"roster"}
    assert holders(tmp_path, root.postgres_password) == {"postgres", "migrate"}
    assert holders(tmp_path, Credentials.read(tmp_path / ADMIN_FILE).seed) == {"admin"}
    for name, own in root.services.items():
        assert holders(tmp_path, own.seed) == {name}
        assert holders(tmp_path, own.database_password) == {name, "migrate"}
    for server in ("nats", "postgres", "redis", "gateway"):
        assert holders(tmp_path, (tmp_path / server / "server.key").read_text()) == {server}
    assert {path.stat().st_mode & 0o077 for path in tmp_path.glob("*/*") if path.suffix != ".pem"} == {0}


def test_opening_a_deployment_to_a_lan_keeps_its_keys_and_passwords(tmp_path):
    kept = ("root/root.json", "root/ca.pem", "grafana/password", "migrate/migration.json")
    initialise(tmp_path, Plan(admin="ash"))
    before, admin = [(tmp_path / name).read_bytes() for name in kept], Credentials.read(tmp_path / ADMIN_FILE)

    initialise(tmp_path, Plan(tls=True, hosts=("192.0.2.7", "ayenay.lan")))

    after = Credentials.read(tmp_path / ADMIN_FILE)
    assert [(tmp_path / name).read_bytes() for name in kept] == before
    assert (admin.url, admin.ca) == ("nats://localhost:4222", None)
    assert (after.name, after.seed, after.url) == ("ash", admin.seed, "tls://ayenay.lan:4222")
    assert after.ca == (tmp_path / "root/ca.pem").read_text()
    for server in ("nats", "gateway"):
        certificate = x509.load_pem_x509_certificate((tmp_path / server / "server.pem").read_bytes())
        names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        assert {"192.0.2.7", "ayenay.lan"} <= {str(name.value) for name in names}


def test_two_deployments_share_no_password(tmp_path):
    for name in ("one", "other"):
        initialise(tmp_path / name, Plan())

    for server in ("grafana", "postgres"):
        assert len({path.read_text() for path in tmp_path.glob(f"*/{server}/password")}) == 2


def test_lost_root_secrets_are_not_replaced_with_new_ones(tmp_path):
    initialise(tmp_path, Plan())
    shutil.rmtree(tmp_path / "root")

    with refused(Code.BAD_SETTINGS, "restore it from a backup"):
        initialise(tmp_path, Plan())


async def test_a_managed_owner_reaches_only_the_job_and_is_remembered(tmp_path):
    folder, url = tmp_path / "secrets", "postgresql://owner:hush%40hush@db.example/ayenay"
    for variables in ({"AYENAY_MANAGED_POSTGRES": url}, {}):
        done = await finish(await start_cli(Home(tmp_path), "init", folder, "--kubernetes", "--json", env=variables))

    assert holders(folder, "hush%40hush") == {"migrate"}
    assert (folder / "quorum/postgres.url").read_text() == "postgresql://db.example/ayenay?sslmode=verify-full"
    assert done.json["secrets"] == str(folder / "secrets.json")
    made = {each["metadata"]["name"] for each in json.loads((folder / "secrets.json").read_text())["items"]}
    assert made == {f"ayenay-{name}" for name in ("migrate", "nats", "redis", *SERVICES)}


@pytest.mark.parametrize("managed", [Managed(postgres="postgresql://db.example"), Managed(redis="cache.example")])
def test_a_bad_url_is_refused_before_anything_is_written(tmp_path, managed):
    with refused(Code.BAD_SETTINGS, "is named as"):
        initialise(tmp_path, Plan(managed=managed))

    assert not list(tmp_path.iterdir())


def test_a_setting_is_read_from_the_file_that_its_variable_names(tmp_path, monkeypatch):
    monkeypatch.delenv("AYENAY_REDIS", raising=False)
    monkeypatch.setenv("AYENAY_REDIS_FILE", str(tmp_path / "url"))
    with refused(Code.BAD_SETTINGS, "AYENAY_REDIS_FILE"):
        load_settings(None)

    (tmp_path / "url").write_text("redis://cache.example\n")

    assert load_settings(None).redis == "redis://cache.example"
