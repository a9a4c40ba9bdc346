"""Enrolling and changing members, on the real servers."""

import asyncio

from msgspec.structs import replace

from ayenay import Credentials, Error
from tests.support.deployment import refused


def new_keys():
    return Credentials.generate().keys


async def test_an_enrolment_can_be_retried_but_not_with_other_content(deployment):
    admin, keys = deployment.admin, new_keys()
    traits = {"kind": "human", "roles": ["auditor"], "councils": ["default"], "department": "Sécurité"}
    first, written = await admin.enrol("ash", keys, **traits), await deployment.events()

    assert (await admin.enrol("ash", keys, **traits)).member == first.member
    with refused("conflict", "ash is already enrolled"):
        await admin.enrol("ash", keys)

    assert await deployment.events() == written
    [listed] = [each for each in await admin.members() if each.name == "ash"]
    assert (listed.kind, listed.roles, listed.department) == ("human", ("auditor",), "Sécurité")


async def test_a_bad_enrolment_is_refused_and_nothing_is_written(deployment):
    admin = deployment.admin
    taken = (await deployment.member("ash")).link.credentials.keys
    before, keys = await deployment.events(), new_keys()

    for name in ["ash.x", "*", ">", "a*", "a b", "", "_quorum", "ash\n", "a\0", "é", "a" * 65, "{{name()}}"]:
        with refused("bad_name", "is no member name"):
            await admin.enrol(name, keys)
    with refused("conflict", "ash is already enrolled"):
        await admin.enrol("Ash", keys)
    for reused in (replace(keys, broker=taken.broker), replace(keys, ballot=taken.ballot)):
        with refused("conflict", "enrolled before"):
            await admin.enrol("birch", reused)
    with refused("malformed", "checksum"):
        await admin.enrol("birch", replace(keys, broker=keys.broker[:-1] + "AB"[keys.broker.endswith("A")]))
    with refused("unknown_council", "did you mean 'default'"):
        await admin.enrol("birch", keys, councils=["defualt"])
    with refused("malformed", "root"):
        await admin.enrol("birch", keys, roles=["root"])

    assert await deployment.events() == before


async def test_racing_enrolments_cannot_overfill_a_council(deployment):
    admin = deployment.admin
    enrolments = (admin.enrol(f"m{number}", new_keys(), councils=["default"]) for number in range(66))

    results = await asyncio.gather(*enrolments, return_exceptions=True)

    assert [each.code for each in results if isinstance(each, Error)] == ["council_full"] * 2
    with refused("council_full", "limit of 64"):
        await admin.update_member(admin.name, councils=["default"])
    await admin.update_member("m0", councils=["default"], department="data")
    await admin.revoke("m0")
    await admin.update_member(admin.name, councils=["default"])
    assert len((await admin.policy()).councils["default"].members) == 64


async def test_only_admins_change_things(deployment):
    await deployment.member("ash")
    auditor = await deployment.member("birch", "default", kind="human", roles=["auditor"])
    before = await deployment.events()

    for change in (
        auditor.enrol("cedar", new_keys()),
        auditor.update_member("birch", roles=["admin"]),
        auditor.rotate("ash", new_keys()),
        auditor.revoke("ash"),
        auditor.apply_policy("# mine"),
    ):
        with refused("forbidden", "only an admin"):
            await change

    assert await deployment.events() == before
    assert await auditor.members() == await deployment.admin.members()


async def test_the_last_admin_stays(deployment):
    admin = deployment.admin
    for change in (admin.revoke(admin.name), admin.update_member(admin.name, roles=[])):
        with refused("last_admin"):
            await change
    ash = await deployment.member("ash", roles=["admin"])

    stepping_down = (each.update_member(each.name, roles=[]) for each in (admin, ash))
    results = await asyncio.gather(*stepping_down, return_exceptions=True)

    assert [each.code for each in results if isinstance(each, Error)] == ["last_admin"]


async def test_an_update_changes_only_what_it_names(deployment):
    admin = deployment.admin
    await deployment.member("ash", "default", family="oak", department="data")

    changed = await admin.update_member("ash", roles=["auditor"], department=None)
    cleared = await deployment.cli("member", "update", "ash", "--council", "", "--family", "", "--json")

    assert (changed.councils, changed.family, changed.department) == (("default",), "oak", None)
    assert [cleared.json[trait] for trait in ("councils", "family", "roles")] == [[], None, ["auditor"]]
    with refused("unknown_member", "'birch' is not enrolled"):
        await admin.update_member("birch", family="oak")


async def test_two_spellings_of_a_family_are_one_family(deployment):
    await deployment.admin.apply_policy('[[rules]]\naction = "*"\nfamilies = 2')
    for name, family in {"ash": "oak", "birch": "Oak ", "cedar": " "}.items():
        await deployment.member(name, "default", family=family)

    with refused("cannot_pass", "2 model families"):
        await deployment.admin.propose("db.drop")
