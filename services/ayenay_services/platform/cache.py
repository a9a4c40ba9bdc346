"""Where downloaded servers and models are kept."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    if chosen := os.environ.get("AYENAY_CACHE"):
        return Path(chosen).expanduser().resolve()
    # The Postgres user cannot enter root's home.
    if os.geteuid() == 0:
        return platformdirs.site_cache_path("ayenay")
    return platformdirs.user_cache_path("ayenay")
