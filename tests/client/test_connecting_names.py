import pytest

from ayenay import Code
from ayenay.client.home import locate
from tests.support.deployment import refused


@pytest.mark.parametrize("url", [None, "nats://127.0.0.1:1"])
async def test_an_empty_name_does_not_fall_to_the_admin(home, monkeypatch, url):
    monkeypatch.setenv("AYENAY_HOME", str(home.path))

    with refused(Code.BAD_NAME):
        locate(url, None, "")
