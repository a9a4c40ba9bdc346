import re
import subprocess
import sys
from pathlib import Path

import pytest

from ayenay_services.platform.settings import load_settings
from tests.support.deployment import refused
from tests.support.models import agent_table

ENDPOINT = "http://127.0.0.1:8080/v1"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[agents.ash]\nmodel = "m"\nstandard = "s"', "agents.ash.*endpoint"),
        (agent_table("ash", "127.0.0.1:8080"), "agents.ash: endpoint must be"),
        (agent_table("ash", "http://127.0.0.1:sk-pasted/v1"), "endpoint must be"),
        (agent_table("ash", "http://me:sk-pasted@127.0.0.1/v1"), "no user, password or query"),
        (agent_table("ash", ENDPOINT, key_env="sk-pasted"), "not the key itself"),
        (agent_table("ash", ENDPOINT, key="sk-pasted"), "unknown key 'key'"),
        (agent_table("ash", ENDPOINT, standard=" "), "standard must say"),
        (agent_table("ash", ENDPOINT, standard="long " * 4000), "agents.ash.standard.*16 KiB"),
        (agent_table("ash", ENDPOINT, concurrency=0), "agents.ash.concurrency"),
        (agent_table("ash", ENDPOINT, timeout=30), "is no duration"),
        (agent_table("ash", ENDPOINT) + "parameters.stream = true", "may not set stream"),
        (agent_table("ash", ENDPOINT) + "parameters.seed = 2027-01-01", "only what JSON can"),
        (agent_table('"../ash"', ENDPOINT), "is no member name"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_bad_agent_is_refused_with_its_cause_and_no_pasted_key(tmp_path, text, message):
    (file := tmp_path / "ayenay.toml").write_text(text)

    with refused("bad_settings", message) as caught:
        load_settings(file)

    assert "sk-pasted" not in caught.value.message.removeprefix(str(file))


def test_the_manuals_example_is_a_council_of_three_families(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/reference/models.md").read_text()
    (file := tmp_path / "ayenay.toml").write_text(re.search(r"```toml\n(.*?)```", manual, re.DOTALL)[1])

    assert len({agent.family for agent in load_settings(file).agents.values()}) == 3


def test_no_command_loads_the_sdk_before_it_calls_a_model():
    program = "import sys; from ayenay_services.cli import agent, doctor, stack; sys.exit('openai' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
