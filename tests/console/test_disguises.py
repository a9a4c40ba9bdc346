import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ayenay.core.legible import shows
from ayenay_services.gateway.console import rendering
from tests.support.console import words
from tests.support.deployment import eventually

HOSTILE = '<img src=x onerror="alert(1)"></textarea>{{ 7 * 7 }}\x1b[8m\u202e\u200b\u3164\U000e0041\r\u2028'


@given(st.text(st.sampled_from(HOSTILE + " \n&'") | st.characters(codec="utf-8")))
def test_any_text_becomes_visible_characters_and_no_markup_but_ours(text):
    for shown in (rendering.prose, rendering.code, rendering.value, rendering.summary):
        html = re.sub(r'<mark class="\w+">|</mark>|<span class="more">|</span>', "", str(shown(text)))
        assert shows(html.replace("\n", ""))
        assert not set("<>\"'") & set(html)


@pytest.mark.parametrize(
    ("argument", "shown", "caution"),
    [
        (f"ls{' ' * 5000}; rm", '"ls [5,000 spaces] ; rm"', "padding"),
        ("a\u202eb", r'"a \u202e b"', "hidden"),
        ("a\x1b[8mb", r'"a\u001b[8mb"', "hidden"),
        ("pr\u043ed", '"pr \u043e d"', "outside ASCII"),
        ("x" * 9000 + "; rm", f'"{"x" * 9000}; rm"', "long"),
    ],
    ids=["padding", "bidirectional", "ansi", "look-alike", "long"],
)
def test_an_argument_is_shown_whole_with_a_caution(argument, shown, caution):
    assert words(str(rendering.value(argument))) == shown
    assert caution in " ".join(rendering.cautions({"run": argument}))
    assert rendering.cautions({"run": "ls -l"}) == []


def test_a_typed_escape_differs_from_the_character_that_it_names():
    assert (rendering.prose(r"\u202e"), rendering.prose("\u202e")) == (r"\u202e", r'<mark class="hidden">\u202e</mark>')


async def test_agents_text_stays_text_on_every_page_that_shows_it(office):
    args = {HOSTILE: [HOSTILE], "items": 1}
    id = (await office.bot.propose("debate.x", args, rationale=HOSTILE, undo=("db.y", args), facts=args)).id
    for member in (office.ash, office.birch, office.cedar):
        await member.vote(id, "reject", reason=HOSTILE, position=HOSTILE)
    consultation = (await office.bot.consult(HOSTILE, ["ash", "cedar"], wait=0, context={"a": HOSTILE})).id
    await eventually(office.cedar.questions)
    await office.bot.send("team", f"{HOSTILE} `rm -rf /var/x`")
    visitor = await office.visitor(office.cedar)

    for path in ("/", f"/decisions/{id}", "/ledger", "/held", "/consultations", f"/consultations/{consultation}"):
        html = (await visitor.get(path)).text
        assert "&lt;img src=x" in html, path
        assert "<img src=x" not in html
        assert shows(html.replace("\n", "")), path
