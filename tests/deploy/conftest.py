import sys

import pytest

from tests.deploy.programs import CHECKOUT, run


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    """The `bin` of an environment that is built as the Dockerfile builds its own."""
    folder = tmp_path_factory.mktemp("image")
    run("uv", "venv", "--python", sys.executable, folder)
    installing = ["uv", "pip", "install", "--python", folder, "--compile-bytecode"]
    run(*installing, "--constraints", "requirements.lock", "--requirements", "pyproject.toml", cwd=CHECKOUT)
    run(*installing, "--no-deps", "--reinstall-package", "ayenay", ".", cwd=CHECKOUT)
    return folder / "bin"
