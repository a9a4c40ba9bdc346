"""Which services a test's deployment starts. Each opens two or three connections, which are most of a test's cost."""

from pathlib import Path

from ayenay_services.local.catalog import SERVICES

_TESTS = Path(__file__).parents[1]
_DECIDING = ("roster", "quorum", "ledger")
# By file or else by folder: what it needs besides. Any other test gets every service.
_BESIDES = {
    "cli": ("consult", "intent"),
    "client": ("health",),
    "consult": ("consult",),
    "degraded": ("health", "ratifier", "trigger"),
    "deliberation": ("ratifier",),
    "deliberation/test_lazy.py": ("health", "ratifier"),
    "hook": ("health",),
    "integrations": (),
    "intent": ("health", "trust", "intent"),
    "ledger/test_feed.py": (),
    "ledger/test_files.py": (),
    "mcp/test_proxy.py": (),
    "quorum": (),
    "roster": (),
    "trust": ("trust", "intent"),
}


def services_for(test):
    file = test.path.relative_to(_TESTS)
    besides = _BESIDES.get(file.as_posix(), _BESIDES.get(file.parent.as_posix()))
    return tuple(SERVICES) if besides is None or test.get_closest_marker("every_service") else (*_DECIDING, *besides)
