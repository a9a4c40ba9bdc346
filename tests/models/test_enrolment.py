from ayenay_services.local.agents import admit
from ayenay_services.platform.settings import Agent


async def test_only_new_agents_are_enrolled_and_each_that_cannot_run_is_told_why(deployment, server):
    agent, admin = Agent(endpoint=server.url, model="m", standard="Be careful.", family="new"), deployment.admin.name
    for name in ("birch", "cedar", "elm"):
        await deployment.member(name, family="old")
    await deployment.admin.revoke("cedar")
    deployment.home.creds_file("elm").unlink()

    problems = await admit(deployment.home, dict.fromkeys(["ash", "birch", "cedar", "elm", admin], agent))

    codes = {name: problem and problem.code for name, problem in problems.items()}
    assert codes == {"ash": None, "birch": None, "cedar": "revoked", "elm": "bad_credentials", admin: "forbidden"}
    families = {member.name: member.family for member in await deployment.admin.members()}
    assert (families["ash"], families["birch"]) == ("new", "old")


async def test_a_refusal_to_enrol_names_who_was_refused(deployment, server):
    await deployment.member("birch", kind="human", roles=["admin"])
    await deployment.admin.update_member(deployment.admin.name, roles=[])

    problems = await admit(deployment.home, {"ash": Agent(endpoint=server.url, model="m", standard="Be careful.")})

    assert f"its enrolment by {deployment.admin.name} was refused" in problems["ash"].message
    assert not list(deployment.home.members.glob("ash*"))


async def test_an_enrolment_that_the_policy_puts_to_a_vote_succeeds_once_it_is_approved(deployment, server):
    birch = await deployment.member("birch", "default")
    await deployment.admin.apply_policy('[[rules]]\naction = "ayenay.member.*"')
    agents = {"ash": Agent(endpoint=server.url, model="m", standard="Be careful.", shadow=True)}

    assert (await admit(deployment.home, agents))["ash"].code == "undecided"
    [ballot] = await birch.inbox()
    await birch.vote(ballot.id, "approve")

    assert await admit(deployment.home, agents) == {"ash": None}
    assert [member.shadow for member in await birch.members() if member.name == "ash"] == [True]
