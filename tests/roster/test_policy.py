"""Applying, showing and explaining a policy, on the real servers."""

from decimal import Decimal

import pytest

from tests.support.deployment import refused


def waiver(test):
    return f'[[rules]]\naction = "sh"\nprocedure = "none"\nwhen = [{{ arg = "x", {test} }}]\n'


async def test_a_rule_that_lets_ls_or_tmp_through_lets_nothing_else_through(deployment):
    await deployment.council()
    bot = await deployment.member("bot")
    others = ["ls; rm -rf x", "ls x; rm -rf x", "ls\nrm -rf x", "/tmp/../etc", "/tmp/a/../../etc", "/tmpfoo"]
    harmless = {
        'equals = "ls"': "ls",
        'equals = "/tmp"': "/tmp",
        'in = ["ls", "/tmp"]': "ls",
        'glob = "ls*"': "ls -l",
        'glob = "ls *"': "ls -l",
        'glob = "/tmp/*"': "/tmp/a",
        'under = "/tmp"': "/tmp/a",
    }

    for test, allowed in harmless.items():
        await deployment.admin.apply_policy(waiver(test))
        granted = await bot.propose("sh", {"x": allowed}, rationale=test)
        assert (granted.state, granted.basis, granted.claimable) == ("approved", "policy", True), test
        for other in others:
            if test.startswith("under") and not other.startswith("/"):
                with refused("bad_argument", "must be an absolute path"):
                    await bot.propose("sh", {"x": other}, rationale=test)
            else:
                assert (await bot.propose("sh", {"x": other}, rationale=test)).state == "pending", (test, other)


async def test_exact_values_reach_the_rule_and_the_voter(deployment):
    await deployment.admin.apply_policy(waiver("lt = 0.10000000000000000001"))
    ash, *_ = await deployment.council()
    bot = await deployment.member("bot")
    args = {"x": Decimal("0.10000000000000000001"), "id": 2**53 + 1, "name": "é\0"}

    assert (await bot.propose("sh", {"x": 0.1})).state == "approved"
    assert (await ash.ballot((await bot.propose("sh", args)).id)).args == args


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ('clas = "routine"', "bad_policy", "rules #1: unknown key 'clas'; did you mean 'class'?"),
        ('council = "ops"', "unknown_council", "rules #1.council: the policy declares no council 'ops'"),
    ],
)
async def test_a_faulty_file_is_refused_and_nothing_is_written(deployment, tmp_path, line, code, message):
    before = await deployment.admin.apply_policy(waiver('equals = "ls"')), await deployment.events()
    (file := tmp_path / "policy.toml").write_text(f'[[rules]]\naction = "*"\n{line}')

    applied = await deployment.cli("policy", "apply", file, "--json")

    assert (applied.code, applied.json["error"]["code"]) == (1, code)
    assert applied.json["error"]["message"].startswith(f"{file}: line 3: {message}")
    assert (await deployment.admin.policy(), await deployment.events()) == before


async def test_an_empty_file_does_not_wipe_the_policy(deployment):
    before = await deployment.admin.apply_policy(waiver('equals = "ls"'))

    applied = await deployment.cli("policy", "apply", "-", "--json", stdin=b"\n")

    assert (applied.json["error"]["code"], await deployment.admin.policy()) == ("bad_policy", before)


async def test_each_change_is_a_version_and_the_same_text_is_a_retry(deployment):
    texts = ["# one", "# one", "# two", "# one"]

    assert (await deployment.admin.policy()).version == 0
    assert [(await deployment.admin.apply_policy(text)).version for text in texts] == [1, 1, 2, 3]


async def test_applying_points_out_what_does_not_fit_the_members(deployment):
    await deployment.council()

    view = await deployment.admin.apply_policy("""
        default_council = "default"
        councils = { default = { approvers = ["ash"] }, empty = {} }
        rules = [
            { action = "db.*", families = 2 },
            { action = "db.drop" },
            { action = "fs.*", proposer = "bto", escalate = true },
        ]""")

    assert view.warnings == [
        "rule 2 (db.drop) can never match: rule 1 (db.*) takes all of its proposals first",
        "council default names the approver ash, who is not an enrolled human",
        "council empty has no members; add some with `ayenay member add NAME --council empty`",
        "rule 1 (db.*) can never pass with today's members: it needs approvals from 2 model families,"
        " which council default cannot give",
        "rule 3 (fs.*) cannot escalate: council default has too few approvers",
        "rule 3 (fs.*) names the proposer bto, who is not enrolled",
    ]
    moved = await deployment.admin.apply_policy("[councils.ops]")
    assert "ash sits on council default, which the policy does not declare" in moved.warnings


async def test_explain_foretells_a_proposal_and_writes_nothing(deployment):
    await deployment.admin.apply_policy('[[rules]]\naction = "db.*"\nrecuse = true\nthreshold = "charter"')
    ash, *_ = await deployment.council()
    before = await deployment.events()

    found = await deployment.admin.explain("db.drop", proposer="ash")

    assert await deployment.events() == before
    assert (found.number, found.needed, found.cannot_pass) == (1, 2, None)
    asked = await ash.propose("db.drop")
    assert (found.rule, found.roster) == (asked.rule, asked.roster)


async def test_the_command_line_applies_shows_and_explains(deployment, tmp_path):
    await deployment.council()
    text = "# café\u2028[[rules]]\n" + waiver('glob = "ls*"') + waiver('equals = "ls"')
    (file := tmp_path / "policy.toml").write_text(text, "utf-8-sig", newline="\r\n")

    applied = await deployment.cli("policy", "apply", file)
    shown = await deployment.cli("policy", "show")
    explained = await deployment.cli("policy", "explain", "sh", "--args", '{"x": "ls; rm -rf x"}')

    assert (applied.code, applied.out.splitlines()[0]) == (0, "Policy version 1 is in force.")
    assert "warning: rule 2 (sh) can never match" in applied.out
    assert shown.out == text.replace("\u2028", "\\u2028")
    assert "2 of 3 in default" in explained.out
    assert "rule 1 fits only by a wildcard" in explained.out


async def test_the_last_of_a_thousand_rules_applies(deployment):
    await deployment.council()

    view = await deployment.admin.apply_policy("".join(waiver(f'equals = "v{number}"') for number in range(1, 1001)))

    assert view.warnings == []
    assert (await deployment.admin.explain("sh", {"x": "v1000"})).number == 1000
    assert (await deployment.admin.propose("sh", {"x": "v1000"})).state == "approved"
    assert (await deployment.admin.propose("sh", {"x": "v" * 500_000})).state == "pending"
