import pytest

from ayenay import Credentials, Vote
from ayenay.core.signing import keys_statement
from ayenay.wire import roster
from ayenay.wire.entries import PolicyApplied
from tests.support.deployment import refused
from tests.support.ledgers import changed, event, export, sign_anew, verify

OPEN = '[[rules]]\naction = "*"\nprocedure = "none"\n'
GOVERNED = OPEN + '[[rules]]\naction = "ayenay.policy.*"\n[[rules]]\naction = "ayenay.member.*"\n'


@pytest.fixture
async def governed(chamber):
    await chamber.convene()
    assert (await chamber.admin.apply_policy(GOVERNED)).warnings == []
    return chamber


async def test_a_policy_change_takes_a_vote_names_what_it_replaces_and_is_made_once(governed, tmp_path):
    (file := tmp_path / "policy.toml").write_text(GOVERNED + "# changed\n")
    asked = await governed.deployment.cli("policy", "apply", file, "--json")
    assert (asked.code, asked.json["error"]["code"]) == (1, "undecided")
    [ballot] = await governed.members[0].inbox()
    assert (ballot.action, ballot.args["replaces"], ballot.rule.class_) == ("ayenay.policy.apply", 2, "critical")
    with refused("forbidden"):
        await governed.admin.link.call(roster.ApplyPolicy(file.read_text(), grant=ballot.id))

    await governed.round(ballot.id, "aaaa-")

    assert (await governed.deployment.cli("policy", "apply", file, "--json")).json["version"] == 3
    assert (await governed.admin.decision(ballot.id)).execution == "succeeded"
    assert (await governed.deployment.events(PolicyApplied))[-1].grant == ballot.id
    with refused("conflict", "version 3 is in force"):
        await governed.admin.apply_policy(OPEN, replaces=2)

    lines, [key] = (await export(governed.admin))[1:], await governed.admin.ledger_keys()
    place = next(n for n, line in enumerate(lines) if event(line).get("grant"))
    for forged in (changed(lines[place], text=OPEN), changed(lines[place], grant=None)):
        with refused("unverified", f"entry {place}: .*grant"):
            verify(sign_anew(governed.deployment.home, [*lines[:place], forged]), key)


async def test_a_grant_covers_exactly_the_change_that_was_approved(governed):
    admin, keys = governed.admin, Credentials.generate().keys
    signature = admin.link.credentials.ballot_key.sign(keys_statement("oak", keys)).signature
    with refused("needs_vote") as caught:
        await admin.link.call(roster.EnrolMember("oak", keys, signature))
    action, args = caught.value.propose
    id = (await governed.round((await admin.propose(action, args)).id, "aaaa-")).id
    await admin.claim(id, args)

    with refused("forbidden", "exactly this change"):
        await admin.link.call(roster.EnrolMember("oak", keys, signature, roles=("admin",), grant=id))
    assert (await admin.link.call(roster.EnrolMember("oak", keys, signature, grant=id))).member.name == "oak"


async def test_member_changes_wait_for_the_council_but_revoking_never_does(governed):
    for member in governed.members:
        governed.deployment.serve(member, vote=lambda ballot: Vote("reject" if ballot.args["roles"] else "approve"))

    assert (await governed.deployment.cli("member", "add", "oak", "--wait", "20s")).code == 0
    with refused("rejected"):
        await governed.admin.update_member("oak", roles=["admin"], wait=20)
    assert (await governed.deployment.cli("member", "rotate", "oak", "--as", "oak")).code == 0
    assert (await governed.admin.revoke("oak")).revoked


async def test_the_last_voter_stays_until_it_has_a_successor(governed):
    admin, (ash, *others) = governed.admin, governed.members
    governed.deployment.serve(ash, vote=lambda _: Vote("approve"))
    for member in others:
        await admin.revoke(member.name)

    for change in (
        admin.revoke("ash"),
        admin.update_member("ash", councils=[]),
        admin.update_member("ash", shadow=True),
    ):
        with refused("cannot_pass", "without ash.* first enrol a successor"):
            await change
    await admin.enrol("oak", Credentials.generate().keys, councils=["default"], wait=60)

    assert (await admin.revoke("ash")).revoked


async def test_a_veto_holder_of_the_rules_for_changes_stays(chamber):
    await chamber.convene()
    await chamber.admin.apply_policy(GOVERNED + 'veto = ["bot"]')

    with refused("cannot_pass", "without bot.*veto"):
        await chamber.admin.revoke("bot")


async def test_governing_the_policy_and_not_the_members_is_warned_of(chamber):
    await chamber.convene()

    [warning] = (await chamber.admin.apply_policy('[[rules]]\naction = "ayenay.policy.*"')).warnings

    assert "go around the council" in warning


async def test_a_policy_that_would_weaken_the_vote_or_lock_everyone_out_is_refused(deployment):
    with refused("bad_policy", "active, critical"):
        await deployment.admin.apply_policy('[[rules]]\naction = "ayenay.member.*"\nclass = "routine"')
    with refused("cannot_pass", "has no members"):
        await deployment.admin.apply_policy(GOVERNED)
