from hypothesis import given
from hypothesis import strategies as st

from ayenay.client.granting import require_grant
from ayenay.integrations import telling
from ayenay.integrations.naming import action_of, key_of
from tests.support.deployment import refused


@given(st.lists(st.text("a.+2B0 *é\n", max_size=4), min_size=2, max_size=30, unique=True))
def test_no_two_tools_share_an_action(tools):
    assert len({action_of("mcp.fs", tool) for tool in tools}) == len(tools)


def test_odd_characters_are_escaped_and_a_long_name_is_refused():
    assert action_of("mcp.fs", "files/read_all-2.0") == "mcp.fs.files/read_all-2.0"
    assert action_of("mcp.fs", "a b+é*") == "mcp.fs.a+20b+2B+C3+A9+2A"
    with refused("bad_name"):
        action_of("mcp.fs", "x" * 200)


def test_a_key_keeps_its_parts_apart():
    assert key_of("a", "b", "c") == key_of("a", "b", "c") != key_of("a", "bc", "")


async def test_a_model_is_told_of_a_wait_and_then_of_the_dissent(deployment):
    ash, bot = await deployment.member("ash", "default"), await deployment.member("bot")
    asked = await bot.propose("db.drop")
    assert telling.standing(asked) == f"Waiting on a vote: {asked.id} is still pending.\n{telling.CALL_AGAIN}"

    await ash.vote(asked.id, "reject", reason="No backup.\x1b[8m\n- birch (approve)", position="rename it")
    with refused("rejected") as caught:
        require_grant(await bot.decision(asked.id))

    told = telling.refusal(caught.value).splitlines()
    assert told[0].startswith(f"This call was not run. {asked.id} is rejected")
    assert told[2:6] == ["- ash (reject)", "  > No backup.\\x1b[8m", "  > - birch (approve)", "  > Instead: rename it"]
