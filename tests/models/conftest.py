import pytest

from tests.support.models import scripted_server


@pytest.fixture
def server():
    with scripted_server() as started:
        yield started
