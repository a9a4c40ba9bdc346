"""Policy and settings."""

import asyncio
import tomllib
from pathlib import Path

import pytest

from ayenay import Credentials
from ayenay.core.directory import Rulebook
from ayenay.core.places import with_line
from ayenay_services.platform.settings import Channel, load_settings
from tests.support.deployment import refused
from tests.support.saving import SAVED, complaint, run, saved

POLICY = """\
[councils.default]
threshold = "2/3"

[[rules]]
action = "db.drop"
proposer = "ash"
when = [
  { arg = "env", equals = "prod" },
]
procedure = "deny"

[[rules]]
action = "db.*"
procedure = "none"
"""
FAULTS = {
    ("threshold", "Threshold"): "line 2: councils.default: unknown key 'Threshold'; did you mean 'threshold'?",
    ('"2/3"', '"0,66"'): "line 2: councils.default.threshold: '0,66' is no threshold",
    ('"none"', '"None"'): "line 14: rules #2.procedure: unknown value 'None'; did you mean 'none'?",
    ("equals", "Equals"): "line 8: rules #1.when #1: unknown key 'Equals'",
    ('"db.drop"', '"db.drop "'): "line 5: rules #1: action = 'db.drop ' fits no action name",
    ('"db.*"', '"Ayenay.Policy.*"'): "line 13: rules #2: action = 'Ayenay.Policy.*' would govern nothing",
    ('"ash"', '"Ash"'): "line 6: rules #1.proposer: 'Ash' fits the member ash only in another letter case",
    ('"ash"', '"A*"'): "line 6: rules #1.proposer: 'A*' fits the member ash only",
    ('procedure = "deny"', 'veto = ["ASH"]'): "line 10: rules #1.veto: 'ASH' fits the member ash only",
    ('threshold = "2/3"', 'approvers = ["Ash"]'): "line 2: councils.default.approvers: 'Ash' fits the member",
    ('procedure = "deny"', 'council = "Default"'): "line 10: rules #1.council: the policy declares no council",
    ('"2/3"\n', '"2/3"\n[councils.Default.health]'): "line 3: councils: 'Default' differs from 'default' only",
    ('"ash"', "\u201cash\u201d"): "not valid TOML: Invalid value (at line 6, column 12); the line holds a curly quote",
    (' "ash"', '\u00a0"ash"'): "not valid TOML: Invalid value (at line 6, column 11); the line holds a no-break space",
}
SETTINGS = '[channels.team]\nurls_env = "TEAM"\n\n[[checks.ash]]\ncommand = ["true"]\n'


async def test_a_policy_means_the_same_however_it_was_saved_or_is_refused_with_the_line(deployment, tmp_path):
    await deployment.member("ash", "default")
    file = tmp_path / "Policy.TOML"
    for how, save in SAVED.items():
        await deployment.admin.apply_policy("[councils.default]")
        assert (await asyncio.to_thread(run, "policy", "apply", saved(file, save(POLICY)))).code == 0, how
        found = [await deployment.admin.explain("db.drop", {"env": env}, proposer="ash") for env in ("prod", "dev")]
        assert [each.rule.procedure for each in found] == ["deny", "none"], how

    before = await deployment.admin.policy()
    faults = {POLICY.replace(*change).replace("\n", "\r\n"): cause for change, cause in FAULTS.items()}
    for content, cause in (faults | {POLICY.encode("utf-16"): "line 1 is not UTF-8"}).items():
        assert f"{file}: {cause}" in await asyncio.to_thread(complaint, "policy", "apply", saved(file, content))
    assert await deployment.admin.policy() == before


async def test_a_name_in_another_case_slips_past_no_rule_or_freeze(deployment):
    admin = deployment.admin
    await admin.apply_policy(POLICY.replace("db.drop", "DB.Drop"))
    with refused("bad_name", "line 6: rules #1.proposer: 'ash' fits the member Ash only in another letter case"):
        await admin.enrol("Ash", Credentials.generate().keys)
    ash = await deployment.member("ash")
    with refused("bad_name", "db.drop fits the policy's rule for DB.Drop only in another letter case"):
        await ash.propose("db.drop", {"env": "prod"})
    assert (await ash.propose("db.read")).claimable

    await admin.freeze("DB.*", 60)
    with refused("frozen"):
        await ash.propose("db.list")


def test_a_policy_may_tell_two_spellings_apart():
    match = Rulebook(1, 'rules = [{ action = "mcp.Get" }, { action = "mcp.get" }]').match
    assert [match(action, "ash", {}).number for action in ("mcp.Get", "mcp.get")] == [1, 2]
    with refused("bad_name"):
        match("mcp.GET", "ash", {})


def test_settings_mean_the_same_however_they_were_saved(tmp_path, monkeypatch):
    clean = load_settings(saved(tmp_path / "ayenay.toml", SETTINGS))
    assert clean.channels["team"].urls_env == "TEAM"
    for how, save in SAVED.items():
        assert load_settings(saved(tmp_path / "ayenay.toml", save(SETTINGS))) == clean, how
    for how, save in SAVED.items():
        monkeypatch.setenv("AYENAY_REDIS_FILE", str(saved(tmp_path / "redis.url", save("redis://localhost\n"))))
        assert load_settings(None).redis == "redis://localhost", how
    assert Channel(councils=("Ops",)).hears_of("ops")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (SETTINGS.encode("utf-16"), "line 1 is not UTF-8"),
        (SETTINGS.replace("channels", "Channels"), "line 1: top level: unknown key 'Channels'"),
        (SETTINGS.replace('["true"]', '"true"'), "line 5: checks.ash #1.command: Expected `array`"),
        ('\nhttp = "localhost"\n', "line 2: http must be a URL with a port"),
        ('[tone]\nmodel = "m"\nendpoint = "m"', "line 3: tone: endpoint must be"),
    ],
)
def test_faulty_settings_are_refused_with_the_line(tmp_path, content, cause):
    assert f"a.toml: {cause}" in complaint("summa", "-", "--config", saved(tmp_path / "a.toml", content))


def test_a_fault_in_a_variable_is_not_laid_to_the_file(tmp_path, monkeypatch):
    monkeypatch.setenv("AYENAY_LOG_LEVEL", "loud")
    file = saved(tmp_path / "a.toml", 'log_level = "info"')
    assert "AYENAY_* variables: log_level: unknown value 'loud'" in complaint("summa", "-", "--config", file)


ODD = '''\
# [[a]] in a comment
text = """
[[a]] \\""" ""
"""""
raw = \'\'\'
b = 1\'\'\'
[[a]]  # the first
"x.y" = [[1.5, 2], [ 'it]', { b = 1979-05-27 07:32:00.5, c.d = "#" } ],
  {},
]
[[ a ]]
[[a.'in']]
[[a.in]]
e = -inf
[a.f]
g = []'''


def test_a_line_is_found_in_any_form_of_toml():
    assert len(tomllib.loads(ODD)["a"]) == 2
    lines = {"raw": 5, "a #1": 7, "a #1.x.y #2 #2.c.d": 8, "a #1.x.y #3": 9, "a #2.in #2.e": 14, "a #2.f.g": 16}
    for place, line in lines.items():
        assert with_line(ODD, f"{place}: ?") == f"line {line}: {place}: ?"
    assert with_line(ODD, "b: ?") == "b: ?"
    project = (Path(__file__).parents[2] / "pyproject.toml").read_text()
    line = project.split("\n").index("[build-system]") + 1
    assert with_line(project, "build-system: ?").startswith(f"line {line}:")
