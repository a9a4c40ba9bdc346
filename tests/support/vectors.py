"""Known answers that are kept beside the checkout."""

import json
from pathlib import Path

import pytest

_FOLDER = Path(__file__).parents[3] / "shared" / "vectors"


def load(name):
    if not _FOLDER.is_dir():
        pytest.skip("the reference vectors are not beside this checkout")
    return json.loads((_FOLDER / name).read_text())
