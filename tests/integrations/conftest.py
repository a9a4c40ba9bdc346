import pytest

from ayenay import Vote


@pytest.fixture
async def ash(deployment):
    return await deployment.member("ash", "default")


@pytest.fixture
async def bot(deployment, ash, monkeypatch):
    """The environment names this member, and no vendor's tracing."""
    monkeypatch.setenv("AYENAY_URL", deployment.url)
    monkeypatch.setenv("AYENAY_CREDS", str(deployment.home.creds_file("bot")))
    for name in ("LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING_V2"):
        monkeypatch.setenv(name, "false")
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
    return await deployment.member("bot")


@pytest.fixture
async def voting(deployment, ash):
    """The one voter objects to restarting the database, and to nothing else."""

    async def judge(ballot):
        return Vote("reject", "a backup is running") if ballot.args["service"] == "database" else Vote("approve")

    deployment.serve(ash, vote=judge)
