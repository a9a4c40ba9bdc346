"""Text stays text at each service, and a long one arrives whole."""

import asyncio
import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ayenay_services.notifier import destinations, plaintext
from ayenay_services.platform.settings import Channel

MARKUP = "@everyone x@here <@123> <!channel> <b>a</b> **b** [c](https://example.com/a_b) &amp;\r\nBcc: x@example.com"


async def send(receivers, service, text, options=""):
    [destination] = destinations.load({"ops": Channel((receivers.urls[service] + options,))})["ops"].values()
    while text:
        text = text[await asyncio.to_thread(destination.send_part, "From bot", text) :]
    return receivers.texts(service)


async def test_discord_gets_no_mention_or_markup_and_links_still_work(receivers):
    [content] = await send(receivers, "discord", f"# {MARKUP} https://example.com/@everyone")

    assert content == (
        "From bot\r\n\\# @\u200beveryone x@\u200bhere \\<@\u200b123\\> \\<!channel\\> \\<b\\>a\\</b\\> \\*\\*b\\*\\* "
        "\\[c\\](https://example.com/a_b) &amp;\r\nBcc: x@example.com https://example.com/%40everyone"
    )


@pytest.mark.parametrize("options", ["", "?format=markdown"])
async def test_slack_gets_no_ping_or_markup(receivers, options):
    [text] = await send(receivers, "slack", MARKUP, options)

    assert not re.search("[<>]|@everyone|@here", text)
    assert html.unescape(text).replace("\u200b", "") == MARKUP
    assert receivers.accepted["slack"][0]["mrkdwn"] is False


async def test_telegram_gets_no_tag_but_the_title(receivers):
    [text] = await send(receivers, "telegram", MARKUP)

    assert re.findall("<.*?>", text) == ["<b>", "</b>"]
    assert html.unescape(text).replace("\u200b", "").split()[2:] == MARKUP.split()


async def test_mail_and_webhooks_get_the_text_as_it_is(receivers):
    assert await send(receivers, "json", MARKUP) == await send(receivers, "mail", MARKUP) == [MARKUP]
    [mail] = receivers.mails
    assert (mail["Subject"], mail["Bcc"], mail.get_content_type()) == ("From bot", None, "text/plain")


@pytest.mark.parametrize(
    ("service", "letter"), [("discord", "*"), ("discord", "😀"), ("telegram", "😀"), ("slack", "&")]
)
async def test_a_long_text_arrives_whole_however_its_escapes_swell_it(receivers, service, letter):
    parts = await send(receivers, service, letter * 9000)

    assert len(parts) > 1
    assert "".join(parts).count(letter) == 9000


@given(st.text("ab \n*@", min_size=1), st.integers(3, 20))
def test_a_part_is_a_start_of_the_text_that_fits(text, room):
    part = plaintext.first_part(text, lambda part: len(plaintext.for_discord(part)) <= room)

    assert part and text.startswith(part)
    assert len(plaintext.for_discord(part)) <= room
