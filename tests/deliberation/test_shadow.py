async def test_a_rule_in_shadow_mode_lets_all_through_and_reports_what_it_would_have_blocked(chamber):
    ash, *_ = await chamber.convene("shadow = true")
    fine, risky = [await chamber.bot.propose("job", {"n": n}) for n in range(2)]
    assert (risky.state, risky.basis) == ("approved", "shadow")
    await chamber.bot.claim(risky.id, {"n": 1})
    await chamber.bot.outcome(risky.id, "succeeded")
    assert [ballot.purpose for ballot in await ash.inbox()] == ["shadow"] * 2

    assert (await chamber.round(risky.id, "rr---")).votes == []
    assert (await chamber.round(risky.id, "--r--")).state == "approved"
    await chamber.round(fine.id, "aaa--")

    report = (await chamber.deployment.cli("shadow", "--json")).json
    assert report["would_be"] == {"rejected": 1, "approved": 1}
    assert [each["id"] for each in report["would_have_been_blocked"]] == [risky.id]
    assert "ash in round 1" in (await chamber.deployment.cli("shadow")).out
    assert (await chamber.bot.decision(fine.id)).claimable


async def test_a_member_in_shadow_mode_is_asked_and_recorded_but_never_counted(chamber):
    await chamber.convene(threshold="charter")
    novice = await chamber.deployment.member("novice", "default", shadow=True)
    opposed, supported = [await chamber.bot.propose("job", {"n": n}) for n in range(2)]
    assert len(await novice.inbox()) == 2 and "novice" not in opposed.roster.members

    await novice.vote(opposed.id, "reject", reason="I would not")
    await novice.vote(supported.id, "approve")

    assert (await chamber.round(supported.id, "aaaa-")).state == "pending"
    decision = await chamber.round(opposed.id, "aaaaa")
    assert (decision.state, decision.dissent, decision.votes[0].shadow) == ("approved", [], True)
    trial = (await chamber.deployment.cli("shadow", "--json")).json["members"]["novice"]
    assert trial == {"votes": 1, "agreed": 0, "objected_to_approved": [opposed.id], "would_have_blocked": [opposed.id]}

    await chamber.admin.update_member("novice", shadow=False)
    assert "novice" in (await chamber.bot.propose("job")).roster.members
