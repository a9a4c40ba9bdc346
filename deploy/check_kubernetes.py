"""Each overlay, with the Secrets of `ayenay init`, as a real API server on loopback takes it. No pod is run."""

import json
import secrets
import socket
import subprocess
import time
from contextlib import ExitStack

import pytest
import yaml

from ayenay_services.local.catalog import SERVICES
from ayenay_services.local.certificates import issue
from ayenay_services.local.init import SECRETS_FILE, Managed, Plan, initialise
from tests.deploy.programs import CHECKOUT, program, run

OVERLAYS = {
    "self-contained": Managed(),
    "managed": Managed("postgresql://owner:secret@db.example/ayenay", "rediss://:secret@cache.example:6380"),
}
DRY_RUN = ("apply", "--server-side", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "-f", "-")


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    folder, token = tmp_path_factory.mktemp("cluster"), secrets.token_hex(16)
    issue(folder, ["127.0.0.1"])
    (folder / "tokens").write_text(f"{token},admin,admin,system:masters\n")
    with ExitStack() as held:
        ports = [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(3)]
    store, peers = (f"http://127.0.0.1:{port}" for port in ports[:2])
    etcd = {
        "listen-client-urls": store,
        "advertise-client-urls": store,
        "listen-peer-urls": peers,
        "initial-advertise-peer-urls": peers,
        "initial-cluster": f"default={peers}",
    }
    api = {
        "etcd-servers": store,
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "secure-port": ports[2],
        "endpoint-reconciler-type": "none",
        "service-cluster-ip-range": "192.0.2.0/24",
        "tls-cert-file": "server.pem",
        "tls-private-key-file": "server.key",
        "token-auth-file": "tokens",
        "service-account-issuer": "https://127.0.0.1",
        "service-account-key-file": "server.pem",
        "service-account-signing-key-file": "server.key",
        # No controller runs, so the namespace never gets its default account.
        "disable-admission-plugins": "ServiceAccount",
    }
    words = [*program("kubectl"), "--kubeconfig=/dev/null", f"--cache-dir={folder}", f"--token={token}"]
    words += [f"--server=https://127.0.0.1:{ports[2]}", f"--certificate-authority={folder}/ca.pem"]

    def call(*more, objects=()):
        document = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        return subprocess.run([*words, *more], input=document, capture_output=True, text=True)

    with ExitStack() as exits, (folder / "log").open("wb") as log:
        servers = []
        for name, flags in (("etcd", etcd), ("kube-apiserver", api)):
            command = [*program(name), *(f"--{flag}={value}" for flag, value in flags.items())]
            servers.append(exits.enter_context(subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)))
            exits.callback(servers[-1].kill)
        while call("get", "--raw", "/readyz").returncode:
            assert all(server.poll() is None for server in servers), (folder / "log").read_text()[-2000:]
            time.sleep(1)
        assert call("apply", "-f", CHECKOUT / "deploy/k8s/base/namespace.yaml").returncode == 0
        yield call


@pytest.fixture(scope="module", params=OVERLAYS)
def objects(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("secrets")
    initialise(folder, Plan(tls=True, namespace="ayenay", managed=OVERLAYS[request.param]))
    built = run(*program("kubectl"), "kustomize", CHECKOUT / "deploy/k8s/overlays" / request.param)
    return [*yaml.safe_load_all(built), *json.loads((folder / SECRETS_FILE).read_text())["items"]]


def named(objects, *kinds):
    return {each["metadata"]["name"]: each for each in objects if each["kind"] in kinds}


def pods(objects):
    """As controllers would make them. Pod Security only warns of a template, and refuses a pod."""
    made = {}
    for name, workload in named(objects, "Deployment", "StatefulSet", "Job").items():
        template = json.loads(json.dumps(workload["spec"]["template"]))
        for claim in workload["spec"].get("volumeClaimTemplates", ()):
            volume = claim["metadata"]["name"]
            template["spec"]["volumes"].append({"name": volume, "persistentVolumeClaim": {"claimName": volume}})
        template["metadata"] |= {"name": name, "namespace": "ayenay"}
        made[name] = {"apiVersion": "v1", "kind": "Pod", **template}
    return made


def selected(objects, labels):
    return {name for name, pod in pods(objects).items() if labels.items() <= pod["metadata"]["labels"].items()}


def test_the_server_takes_the_overlay_and_its_pods_with_no_warning(kubectl, objects):
    done = kubectl(*DRY_RUN, objects=[*objects, *pods(objects).values()])

    assert done.returncode == 0, done.stderr
    assert len(done.stdout.splitlines()) == len(objects) + len(pods(objects))


def test_the_server_would_refuse_a_pod_that_may_run_as_root(kubectl, objects):
    pod = pods(objects)["ayenay-quorum"]
    del pod["spec"]["securityContext"]["runAsNonRoot"]

    done = kubectl(*DRY_RUN, objects=[pod])

    assert done.returncode != 0
    assert 'is forbidden: violates PodSecurity "restricted' in done.stderr


def test_each_service_has_a_deployment_and_a_budget_that_select_it_alone(objects):
    deployments, budgets = named(objects, "Deployment"), named(objects, "PodDisruptionBudget")

    assert set(deployments) - {"redis"} == {f"ayenay-{service}" for service in SERVICES}
    for service in SERVICES:
        name = f"ayenay-{service}"
        assert selected(objects, {"app.kubernetes.io/component": service}) == {name}
        for selecting in (deployments, budgets):
            assert selected(objects, selecting[name]["spec"]["selector"]["matchLabels"]) == {name}


def test_each_kubernetes_service_leads_to_one_workload(objects):
    assert {len(selected(objects, each["spec"]["selector"])) for each in named(objects, "Service").values()} == {1}


def test_each_pod_gets_its_own_secret_which_holds_every_file_that_it_names(objects):
    made, given = named(objects, "Secret"), set()
    for name, pod in pods(objects).items():
        [secret] = [volume["secret"]["secretName"] for volume in pod["spec"]["volumes"] if "secret" in volume]
        [container] = pod["spec"]["containers"]
        words = [*container.get("command", ()), *container.get("args", ())]
        words += [variable.get("value", "") for variable in container.get("env", ())]

        assert secret == f"ayenay-{name.removeprefix('ayenay-')}"
        assert {word.partition("/run/ayenay/")[2] for word in words} - {""} <= made[secret]["data"].keys()
        assert container["resources"]["requests"].keys() == {"cpu", "memory"}
        given.add(secret)
    assert given == made.keys()
