import pytest

from ayenay_services.cli.hook import host_settings, installing
from tests.support.claude import Project


@pytest.fixture
async def project(deployment, tmp_path):
    """Installed with no model, so that the admin votes. A call does not wait for the verdict."""
    made = Project(deployment.home, tmp_path / "my café's app")
    made.path.mkdir()
    await installing.set_up(deployment.admin, made.home, made.path, None)
    host_settings.HostSettings(made.settings).replace_ours(host_settings.handlers(made.home, 0))
    return made
