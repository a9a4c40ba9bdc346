"""No credential reaches the database or a voter, and a claim still compares exactly."""

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ayenay import Code, Vote
from ayenay.core import values
from ayenay.wire.entries import AlertRaised
from ayenay_services.platform.redaction import Redactor
from tests.support import outage
from tests.support.deployment import refused
from tests.support.ledgers import recount

TOKEN, OTHER = ("ghp_" + f"aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hJ3kL{end}" for end in "mn")
REDACTOR = Redactor(b"k" * 32)


async def everything_stored(deployment):
    tables = await deployment.sql(
        "SELECT schemaname || '.' || tablename FROM pg_tables WHERE schemaname !~ '^(pg_|info)'"
    )
    return str([list(row) for (table,) in tables for row in await deployment.sql(f"TABLE {table}")])


async def test_no_text_of_a_decision_keeps_a_credential(deployment):
    ash, birch, cedar = await deployment.council()
    bot, args = await deployment.member("bot"), {"command": f"deploy --token {TOKEN} --to prod", TOKEN: [TOKEN]}
    said = f"It uses {TOKEN}."

    id = (await bot.propose("deploy", args, rationale=said, undo=("back", args), facts={"note": said})).id
    ballot = await ash.ballot(id)
    await ash.vote(id, "approve", reason=said, position=said)
    await ash.vote(id, "approve", reason=said, position=said)
    await birch.vote(id, "approve")
    for wrong in (ballot.args, {"command": f"deploy --token {OTHER} --to prod", TOKEN: [TOKEN]}):
        with refused(Code.ARGS_CHANGED):
            await bot.claim(id, wrong)
    await bot.claim(id, args)
    await bot.outcome(id, "failed", detail=said)
    await cedar.appeal(id, said)
    await deployment.admin.break_glass((await bot.propose("other")).id, said)
    await bot.signal("cve", "openssl", severity="high", detail=said)

    [marker] = ballot.args.keys() - {"command"}
    assert ballot.args == {"command": f"deploy --token {marker} --to prod", marker: [marker]}
    assert (await bot.decision(id)).votes[0].reason == ballot.rationale == f"It uses {marker}."
    stored = await everything_stored(deployment)
    assert marker in stored and TOKEN[4:] not in stored
    await recount(deployment)


async def test_a_message_with_a_credential_is_held_for_good_without_it(deployment):
    admin = deployment.admin

    held = await admin.send("team", f"The token is {TOKEN}, and the password: Zx81kQp0&tail99")

    assert (held.state, held.review.rule, held.review.span) == ("held", "credential", (13, 13 + len(TOKEN)))
    with refused(Code.CREDENTIAL):
        await admin.release(held.id)
    for place in (str(held), await everything_stored(deployment)):
        assert "The token is" in place and not any(part in place for part in (TOKEN[4:], "Zx81", "tail99"))


async def test_what_is_kept_as_written_is_refused(deployment):
    admin = deployment.admin
    for attempt in (
        lambda: admin.apply_policy(f"\n# {TOKEN}"),
        lambda: admin.freeze("db.*", 60, note=TOKEN),
        lambda: admin.degrade("default", note=TOKEN),
        lambda: admin.signal("failure", TOKEN),
    ):
        with refused(Code.CREDENTIAL) as caught:
            await attempt()
        assert TOKEN not in caught.value.message


async def test_an_undo_that_held_a_credential_is_left_to_a_person(deployment):
    await deployment.admin.apply_policy(outage.council() + '[[rules]]\naction = "edit"\nclass = "routine"')
    triad = await outage.Triad(deployment).start()
    await triad.degrade()
    edit = await triad.act("edit", {"token": "none"}, undo=("edit", {"token": TOKEN}), facts={"reversible": True})

    await triad.restore(lambda ballot: Vote("reject") if ballot.id == edit.id else None)

    await triad.until(edit.id, undo_state="impossible")
    assert "undo is impossible" in [each for each in await deployment.events(AlertRaised) if each.proposal][-1].text


def redacted(value):
    return REDACTOR.arguments("args", values.dump("args", value)).value


@pytest.mark.parametrize("tail", [";rm -rf /", "&admin=true", "$(reboot)", " | sh"])
def test_a_marker_hides_nothing_that_acts(tail):
    assert redacted({"command": f"curl -d password=Zx81kQp0sLw2{tail}"})["command"].endswith(f"]{tail}")


def test_a_whole_password_is_hidden_and_voters_are_told_what_it_is_like():
    assert "tail99" not in (marker := redacted({"password": "Zx81kQp0&tail99"})["password"])
    assert "+shell-syntax:" in marker


def test_markers_differ_between_deployments():
    assert Redactor(b"other").text(TOKEN) != REDACTOR.text(TOKEN)


PIECES = [TOKEN, OTHER, REDACTOR.text(TOKEN), "[ayenay:secret:", "literal:", " ", "password=", "Zx81kQp0", "&", "]"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=5).map("".join)


@given(st.lists(TEXTS, unique=True, max_size=30), st.sampled_from(["text", "password"]))
def test_different_arguments_stay_different(texts, name):
    texts = {*texts, *(redacted({name: text})[name] for text in texts)}

    assert len({msgspec.json.encode(redacted({name: text})) for text in texts}) == len(texts)


@given(TEXTS)
def test_a_signer_soon_has_a_text_that_is_accepted(text):
    twice = REDACTOR.text(REDACTOR.text(text))

    assert REDACTOR.text(twice) == twice


@pytest.mark.parametrize(
    "args",
    [
        *({"password": f"{lead}Xk2{middle}9fjqLm3"} for lead in ("", "$", "-", "(", "&") for middle in ("", ")", " ")),
        {"argv": ["mysql", "--password", "Xk29fjqLm3"]},
        {"env": [{"name": "DB_PASSWORD", "value": "Xk29fjqLm3"}]},
        {"password": {"new": "Xk29fjqLm3"}},
        {"passcode": 29_000_000},
        {"dsn": "postgres://app:pa#Xk29fjqLm3@db/x"},
    ],
)
def test_a_password_is_found_however_it_is_named(args):
    assert not any(part in str(redacted(args)) for part in ("Xk2", "fjqLm3", "29000000"))


@pytest.mark.parametrize("value", ["$DB_PASSWORD", "${secret.db}", "<yours>", "/run/secrets/db", "required", "", True])
def test_the_name_of_a_password_is_left_for_the_voters(value):
    assert redacted({"password": value}) == {"password": value}


async def test_a_message_may_quote_a_marker(deployment):
    quoted = REDACTOR.text("The password: Zx81kQp0..sLw2")

    assert "sLw2" not in quoted
    assert (await deployment.admin.review("team", quoted)).basis != "wall"
