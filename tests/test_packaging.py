"""`ayenay` contains `ayenay-client`, so the two must ask for the same things."""

import tomllib
from pathlib import Path

CHECKOUT = Path(__file__).parent.parent


def project(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text())["project"]


def test_the_clients_dependencies_are_among_the_wheels_with_the_same_bounds():
    whole, client = project(CHECKOUT), project(CHECKOUT / "shared")

    assert set(client["dependencies"]) < set(whole["dependencies"])
    assert client["optional-dependencies"] == whole["optional-dependencies"]
    assert client["requires-python"] == whole["requires-python"]
