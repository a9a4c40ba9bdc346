"""schemathesis finds no server error, and no reply that the document does not describe."""

import asyncio
import os
import sys
from pathlib import Path

import pytest

from tests.support.deployment import clean_environment, finish

pytestmark = pytest.mark.slow

EXAMPLES = os.getenv("AYENAY_TEST_EXAMPLES")
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
# Half of the ids are a real decision's, nothing waits, and the token in use is not revoked.
CONFIG = """
[dictionaries.ids]
values = ["{id}"]
[parameters]
"path.id" = {{ dictionary = "ids", probability = 0.5 }}
"query.wait" = 0
[[operations]]
include-name = "DELETE /v1/tokens/{{id}}"
parameters = {{ "path.id" = "{spare}" }}
"""


async def test_generated_requests_meet_no_server_error(deployment, gateway, tmp_path):
    ash, birch, _ = await deployment.council()
    await deployment.admin.update_member(deployment.admin.name, councils=["default"])
    id = (await deployment.admin.propose("a.b", {"n": 1}, rationale="why", undo=("b.a", {}))).id
    await ash.vote(id, "reject", reason="no", confidence=0.5)
    await birch.vote(id, "reject")
    (token, _), (_, spare) = [await deployment.admin.create_token() for _ in range(2)]
    (tmp_path / "schemathesis.toml").write_text(CONFIG.format(id=id, spare=spare.id))
    process = await asyncio.create_subprocess_exec(
        Path(sys.executable).with_name("schemathesis"),
        *("run", f"{gateway}/openapi.json", "--header", f"Authorization: Bearer {token}", "--checks", CHECKS),
        *("--seed", "1", "--max-examples", EXAMPLES or "2", "--phases", "coverage,fuzzing" if EXAMPLES else "fuzzing"),
        # The event streams never end.
        *("--exclude-path-regex", "/events$", "--suppress-health-check", "all", "--generation-database", "none"),
        cwd=tmp_path,
        env=clean_environment(NO_PROXY="*"),
        **dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE),
    )
    run = await finish(process)
    assert run.code == 0, run.out + run.err
    assert [each.state for each in await deployment.admin.tokens()] == ["live", "revoked"]
    assert await deployment.sql("SELECT FROM journal.entries WHERE position('\"via\"' IN body) > 0")
