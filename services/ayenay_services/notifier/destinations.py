"""The channels' Apprise URLs, and sending one part of a text to one. All of it blocks, and no URL leaves here."""

import functools
import logging
import os
import threading
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING, Any

from ayenay.wire.errors import Code, Error
from ayenay_services.notifier import plaintext
from ayenay_services.notifier.rules import Failure
from ayenay_services.platform.settings import Channel

if TYPE_CHECKING:
    from requests import Response

# These log whole URLs and bodies.
_TALKATIVE = ("apprise", "urllib3", "requests_oauthlib", "oauthlib")
# Nothing there reads mentions or markup, and a whole message fits.
_VERBATIM = ("mailto", "json", "xml", "form")
# Apprise passes a plain body on as it is, so for these two the escaping is ours.
_ESCAPES = {"discord": plaintext.for_discord, "slack": plaintext.for_slack}
# What a service may put between a title and its body.
_TITLE_JOINT = 16
_FINAL_STATUSES = (400, 401, 403, 404, 405, 410, 413, 422)

_sending = threading.local()


class _Throttled(BaseException):
    """It passes through a plugin's handlers, where Discord's would sleep and send again by itself."""


class Destination:
    def __init__(self, plugin: Any) -> None:
        self._plugin = plugin
        scheme = plugin.protocol or plugin.secure_protocol
        self.service: str = scheme if isinstance(scheme, str) else scheme[0]
        plain = _apprise().NotifyFormat.TEXT
        self._format = plain if self.service in _ESCAPES else plugin.resolve_format(plain)

    def send_part(self, title: str, text: str) -> int | Failure:
        """Send as much of the text as the service takes at once, and tell how many characters that was."""
        whole = self.service in _VERBATIM
        part = text if whole else plaintext.first_part(text, lambda part: self._fits(title, part))
        if not part.strip():
            return len(part)
        _sending.failure = Failure("the service did not take it, or could not be reached")
        try:
            sent = self._plugin.notify(
                body=self._escape(part),
                title=self._escape(title) if self.service in _ESCAPES or self._plugin.title_maxlen <= 0 else title,
                body_format=self._format,
                body_passthrough=self.service in _ESCAPES,
                overflow=_apprise().OverflowMode.UPSTREAM,
            )
        except _Throttled:
            sent = False
        except Exception as error:
            sent, _sending.failure = False, Failure(f"Apprise raised {type(error).__name__}")
        failure: Failure = vars(_sending).pop("failure")
        return len(part) if sent else failure

    def _escape(self, text: str) -> str:
        """The conversion is not left to `notify`, since Telegram's skips it and would send the text as HTML."""
        if self.service in _ESCAPES:
            return _ESCAPES[self.service](text)
        text = text if self.service in _VERBATIM else plaintext.without_mentions(text)
        return str(_apprise().conversion.convert_between(_apprise().NotifyFormat.TEXT, self._format, text))

    def _fits(self, title: str, part: str) -> bool:
        plugin = self._plugin
        if len(part) > plugin.body_maxlen or 0 < plugin.body_max_line_count <= part.count("\n") + 1:
            return False
        sent = self._escape(title) + self._escape(part)
        if self.service not in _ESCAPES:
            sent = plugin.dialect_convert(sent, self._format)
        size = len(sent.encode()) if plugin.maxlen_in_bytes else len(sent.encode("utf-16-le")) // 2
        return bool(size + _TITLE_JOINT <= plugin.body_maxlen)


def load(channels: Mapping[str, Channel]) -> dict[str, dict[str, Destination]]:
    """A destination is named for its service, `slack` and then `slack-2`, so that its letters outlive a new URL."""
    loaded: dict[str, dict[str, Destination]] = {}
    for name, channel in channels.items():
        loaded[name], seen = {}, Counter[str]()
        for number, url in enumerate(_urls(name, channel), 1):
            plugin = _apprise().Apprise.instantiate(url, asset=_asset())
            if plugin is None:
                raise Error(Code.BAD_SETTINGS, f"channel {name}: its URL number {number} is not one that Apprise knows")
            destination = Destination(plugin)
            seen[service := destination.service] += 1
            loaded[name][service if seen[service] == 1 else f"{service}-{seen[service]}"] = destination
    return loaded


def _urls(name: str, channel: Channel) -> list[str]:
    named = os.getenv(channel.urls_env, "").split() if channel.urls_env else []
    if channel.urls_env and not named:
        raise Error(Code.BAD_SETTINGS, f"channel {name}: the variable that its urls_env names is not set")
    return list(dict.fromkeys([*channel.urls, *named]))


def _asset() -> Any:
    return _apprise().AppriseAsset(app_id="ayenay", app_desc="ayenay", image_url_mask="", image_url_logo="")


@functools.cache
def _apprise() -> Any:
    for name in _TALKATIVE:
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    import apprise.conversion

    _watch_responses()
    return apprise


def _watch_responses() -> None:
    """Apprise tells only whether it sent, and has no hook for a status or Retry-After. Other threads are untouched."""
    from requests.adapters import HTTPAdapter

    send = HTTPAdapter.send

    def watched(*args: Any, **options: Any) -> "Response":
        response = send(*args, **options)
        if hasattr(_sending, "failure") and (status := response.status_code) >= 400:
            _sending.failure = Failure(
                f"the service answered HTTP {status}", status in _FINAL_STATUSES, status == 429, _wait_s(response)
            )
            if status == 429:
                response.close()
                raise _Throttled
        return response

    HTTPAdapter.send = watched  # type: ignore[method-assign]


def _wait_s(response: "Response") -> float:
    """Retry-After is a number of seconds or a date."""
    asked = response.headers.get("Retry-After", "")
    with suppress(ValueError):
        return max(0.0, float(asked))
    with suppress(ValueError, TypeError):
        return (parsedate_to_datetime(asked) - datetime.now(UTC)).total_seconds()
    return 0
