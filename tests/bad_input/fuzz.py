"""`./run fuzz`: each parser under libFuzzer, and then with what that found stretched to the parser's limit."""

import asyncio
import os
import re
import sys

import pytest

from tests.bad_input import proofs
from tests.bad_input.parsers import PARSERS, ROOT
from tests.support import history
from tests.support.deployment import clean_environment

SECONDS = int(os.getenv("AYENAY_FUZZ_SECONDS", "20"))


async def fuzz(name, folder):
    counts = []
    for way, seconds in (("guided", SECONDS), ("stretched", max(1, SECONDS // 3))):
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "tests.bad_input.fuzzer", way, name, str(seconds), folder),
            cwd=ROOT,
            env=clean_environment(),
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
        )
        said = (await process.communicate())[0].decode(errors="replace")
        if process.returncode:
            report = "\n".join(line[:300] for line in said.splitlines() if not line.startswith(("#", "INFO", "stat")))
            pytest.fail(f"{report[-3000:]}\nThe input is in {folder}.", pytrace=False)
        counts.append(f"{int(re.search(r'number_of_executed_units: (.+)', said)[1]):,} {way}")
    print(f"\n{name}: {', '.join(counts)}")


@pytest.mark.parametrize("name", PARSERS)
async def test_parser(name, tmp_path):
    await fuzz(name, tmp_path)


@pytest.mark.parametrize("name", proofs.NAMES)
async def test_proof(name, deployment):
    await proofs.save(deployment, await history.play(deployment))
    await deployment.services.aclose()
    await fuzz(name, deployment.home.path)
