"""The programs that check a deployment. Each is installed into ayenay's cache on first use."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

from ayenay_services.local.install import Package, install
from ayenay_services.platform.cache import cache_folder
from tests.support.deployment import clean_environment

CHECKOUT = Path(__file__).parents[2]
_CONDA_FORGE = {
    "docker-compose": ("docker-compose", ">=2.24"),
    "kubectl": ("kubernetes-client", ">=1.30"),
    "kube-apiserver": ("kubernetes-server", ">=1.30"),
    "etcd": ("etcd", ">=3.4"),
}
# conda-forge has neither. Debian 13 moved promtool to a package of its own, on which this one depends.
_DEBIAN = {"promtool": "prometheus", "pgbouncer": "pgbouncer"}


def program(name):
    """The words that start it."""
    if name in _DEBIAN:
        return [found] if (found := shutil.which(name)) else _from_debian(name)
    package_name, versions = _CONDA_FORGE[name]
    package = Package(package_name, versions, str(cache_folder() / package_name))
    if not package.installed():
        install([package], cache_folder())
    return [f"{package.folder}/bin/{name}"]


def _from_debian(name):
    """Unpacked, with the libraries that the system lacks. That needs no root, and changes nothing."""
    package = Package(_DEBIAN[name], "*", str(cache_folder() / f"debian-{name}"))
    folder = Path(package.folder)
    if not package.installed():
        with tempfile.TemporaryDirectory() as scratch:
            for part in ("lists", "archives"):
                Path(scratch, part, "partial").mkdir(parents=True)
            Path(scratch, "apt.conf").write_text("#clear APT::Update;\nDebug::NoLocking true;\n")
            apt = ["apt-get", "-qq", f"-c={scratch}/apt.conf", f"-oDir::State::Lists={scratch}/lists"]
            apt.append(f"-oDir::Cache={scratch}")
            subprocess.run([*apt, "update"], capture_output=True)
            run(*apt, "install", "--download-only", "--no-install-recommends", package.name)
            folder.mkdir(parents=True, exist_ok=True)
            for archive in Path(scratch).glob("archives/*.deb"):
                run("dpkg-deb", "-x", archive, folder)
        package.marker.touch()
    libraries = ":".join(map(str, folder.glob("usr/lib/*-linux-*")))
    return ["env", f"LD_LIBRARY_PATH={libraries}", str(next(folder.glob(f"usr/*bin/{name}")))]


def run(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{' '.join(map(str, words))}\n{done.stdout}{done.stderr}"
    return done.stdout


def compose(**variables):
    """docker-compose.yml as Compose itself reads it, with every profile."""
    inherited = {name: value for name, value in clean_environment().items() if not name.startswith("COMPOSE_")}
    words = [*program("docker-compose"), "--env-file", "/dev/null", "--file", CHECKOUT / "docker-compose.yml"]
    return json.loads(run(*words, "--profile", "*", "config", "--format", "json", env=inherited | variables))[
        "services"
    ]
