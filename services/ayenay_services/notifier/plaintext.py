"""Keeps text as text in a chat service, and cuts it to that service's length."""

import html
import re
from bisect import bisect_left
from collections.abc import Callable

_LINK = r"https?://[\w.-]+[^\s<>\[\]`|*\\]*"
# Discord finds its two broadcasts even inside a word or a link.
_BROADCAST = re.compile(r"@(?=everyone|here)")
_MENTION = re.compile(rf"({_LINK})|(?<![^\W_])@(?=\S)|{_BROADCAST.pattern}")
_DISCORD_MARKUP = re.compile(rf"({_LINK})|[\\*_~`|\[\]<>#]|(?<!\S)-(?=\s)")


def without_mentions(text: str) -> str:
    """A zero-width space parts each @ from its name. Mail addresses and links still work."""
    return _MENTION.sub(lambda found: _BROADCAST.sub("%40", found[1]) if found[1] else "@\u200b", text)


def for_discord(text: str) -> str:
    """Discord renders markdown in every message, and Apprise escapes none of it."""
    return _DISCORD_MARKUP.sub(lambda found: found[1] or f"\\{found[0]}", without_mentions(text))


def for_slack(text: str) -> str:
    """Slack reads <!channel> and <url|label> even with its markup off, and Apprise leaves them in a plain body."""
    return html.escape(without_mentions(text), quote=False)


def first_part(text: str, fits: Callable[[str], bool]) -> str:
    """The longest start that fits, ended at a line or a word if that keeps half of it. Never empty."""
    if fits(text):
        return text
    end = max(1, bisect_left(range(1, len(text)), True, key=lambda length: not fits(text[:length])))
    for gap in "\n ":
        if cut := text.rfind(gap, end // 2, end) + 1:
            return text[:cut]
    return text[:end]
