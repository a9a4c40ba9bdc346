"""At a limit all works to the end. Far above it the refusal names the limit, and nothing is stored.

`./run test-limits` adds the slower cases, in limits_in_full.py.
"""

import re
from pathlib import Path

import pytest

from ayenay.core import limits
from tests.bad_input.sizes import SIZES

TESTS = Path(__file__).parents[1]
ELSEWHERE = {
    "OPEN_EXPORTS": "gateway/test_bounds.py",
    # With a lower limit. The flood benchmark meets the real one.
    "REQUESTS_PER_S": "platform/test_bus_limits.py",
}


def test_every_limit_has_a_case():
    own = (TESTS / "bad_input" / "limits_in_full.py").read_text() + Path(__file__).read_text()
    elsewhere = {name for name, file in ELSEWHERE.items() if name in (TESTS / file).read_text()}
    tried = {size.limit for size in SIZES} | set(re.findall(r"limits\.([A-Z_]+)\b", own)) | elsewhere

    assert {name for name in vars(limits) if name.isupper()} - {"KIB"} <= tried


@pytest.mark.slow
async def test_each_size_on_the_bus_and_over_http(capped):
    await capped.try_sizes(SIZES, capped.by_bus)
    await capped.try_sizes(SIZES, capped.by_http)

    ash, http, proposal = capped.ash, capped.http[capped.ash], b'{"action":"free"}'
    assert await capped.ask(ash, "quorum.propose", proposal.ljust(limits.REQUEST_BYTES)) is None
    assert "2048 KiB" in await capped.ask(ash, "quorum.propose", proposal.ljust(ash.link.nats.room))
    assert (await http.post("/proposals", content=proposal.ljust(limits.REQUEST_BYTES))).is_success
    assert "2,097,152" in (await http.post("/proposals", content=proposal.ljust(20 * limits.REQUEST_BYTES))).text
    padding = "x" * (limits.HEADER_BYTES - len("NATS/1.0\r\na: \r\n\r\n"))
    assert await capped.ask(ash, "quorum.propose", proposal, {"a": padding}) is None
    assert "8 KiB" in await capped.ask(ash, "quorum.propose", proposal, {"a": padding * 100})
    assert (await http.post(f"/proposals?wait={limits.WAIT_S}", content=proposal)).is_success
    assert "300" in (await http.post("/proposals?wait=1e300", content=proposal)).json()["detail"]
    await capped.check()
