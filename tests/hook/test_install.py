import re
import shutil

import pytest

from ayenay.client.home import Home
from ayenay_services.cli.hook import reviewer
from tests.support.claude import Project
from tests.support.deployment import cli
from tests.support.models import fails, scripted_server, votes
from tests.support.stacks import kill, stopped_afterwards, survivors

KEY = "key-for-the-scripted-server"
THEIRS = '[councils.ops]\n\n[[rules]]\naction = "db.*"\nprocedure = "deny"\n'


def judge(call):
    doubtful = "--force" in call.body["messages"][-1]["content"]
    return votes("reject", "It rewrites history.") if doubtful else votes("approve")


async def test_one_key_leads_from_nothing_to_reviewed_commands(tmp_path):
    async with stopped_afterwards(Home(tmp_path / "home")) as home:
        with scripted_server() as server:
            server.script("judge", judge)
            project, key = Project(home, tmp_path / "app"), {"OPENAI_API_KEY": KEY}

            done = await project.install("--model", "judge", **key, OPENAI_BASE_URL=server.url)

            assert (done["model"], done["warnings"]) == ("judge", [])
            assert await project.ask("Bash", {"command": "make test"}) is None
            assert server.ballots("judge")[0].headers["authorization"] == f"Bearer {KEY}"

            doubt = await project.ask("Bash", {"command": "git push --force"})
            assert "> It rewrites history." in doubt
            assert (await cli(home, *re.search("`ayenay (vote .*?)`", doubt)[1].split())).code == 0
            assert await project.ask("Bash", {"command": "git push --force"}) is None

            second = Project(home, tmp_path / "second")
            assert (await second.install())["model"] == "judge"
            assert await second.ask("Bash", {"command": "make"}) is None

            await kill(home, "agent-claude-reviewer")
            assert "OPENAI_API_KEY" in await project.ask("Bash", {"command": "make lint"})
            assert await project.ask("Bash", {"command": "make lint"}, env=key) is None

            written = [*project.path.rglob("*"), *(home.path / "claude-code").rglob("*"), *home.logs.iterdir()]
            assert [file for file in written if file.is_file() and KEY.encode() in file.read_bytes()] == []
    assert survivors(home) == []


async def test_a_running_stack_keeps_its_policy_through_two_projects_and_their_uninstalls(deployment, tmp_path):
    await deployment.admin.apply_policy(THEIRS)
    first, second = Project(deployment.home, tmp_path / "first"), Project(deployment.home, tmp_path / "second")

    assert (await first.install())["model"] is None
    await second.install()
    version, settings = (await deployment.admin.policy()).version, second.settings.read_bytes()
    await second.install()
    assert ((await deployment.admin.policy()).version, second.settings.read_bytes()) == (version, settings)

    assert (await first.hook("uninstall")).code == 0
    assert list(first.path.iterdir()) == []
    assert await second.ask("Read", {"file_path": "a"}) is None
    shutil.rmtree(second.path)
    assert (await first.hook("uninstall", "--project", str(second.path))).code == 0
    assert (await deployment.admin.policy()).text == THEIRS
    assert [each.name for each in await deployment.admin.members() if "claude-code" in each.councils] == []


async def test_installing_again_keeps_the_wait_and_the_choice_of_no_model(deployment, tmp_path):
    project = Project(deployment.home, tmp_path / "app")
    await project.install("--no-model", "--wait", "2m")
    settings = project.settings.read_text()

    with scripted_server() as server:
        server.script("gpt-5.4-mini", judge)
        again = await project.install(OPENAI_API_KEY=KEY, OPENAI_BASE_URL=server.url)

    assert (again["model"], project.settings.read_text()) == (None, settings)
    assert "AYENAY_HOOK_WAIT=120.0s" in settings


async def test_broken_settings_or_a_wrong_key_stop_it_before_anything_changes(tmp_path):
    project = Project(Home(tmp_path / "home"), tmp_path / "app")
    with scripted_server() as server:
        server.script("judge", fails(401))
        wrong = await project.hook("install", "--endpoint", server.url, "--model", "judge", "--key-env", "K", K=KEY)
    assert (wrong.code, list(project.path.iterdir())) == (1, [])
    assert "wrong key" in wrong.err

    project.settings.parent.mkdir()
    project.settings.write_text('{"model": ')
    broken = await project.hook("install")

    assert (broken.code, project.settings.read_text(), project.home.path.exists()) == (1, '{"model": ', False)
    assert "line 1" in broken.err


@pytest.mark.parametrize("variable", reviewer.VENDORS)
def test_a_key_in_a_usual_variable_is_named_and_never_copied(tmp_path, monkeypatch, variable):
    for name in Project(None, tmp_path).variables:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv(variable, KEY)

    text, agent = reviewer.choose(Home(tmp_path), None, None, None)

    assert (agent.key_env, agent.endpoint) == (variable, reviewer.VENDORS[variable].endpoint)
    assert KEY not in text


def test_another_model_keeps_the_users_own_standard(tmp_path):
    home = Home(tmp_path)
    text, _ = reviewer.choose(home, "http://127.0.0.1:1/v1", "small", "K")
    reviewer.config_file(home).parent.mkdir()
    reviewer.config_file(home).write_text(text.replace("ordinary development", "only tests"))

    _, agent = reviewer.choose(home, None, "large", None)

    assert (agent.endpoint, agent.model, agent.key_env) == ("http://127.0.0.1:1/v1", "large", "K")
    assert "only tests" in agent.standard
