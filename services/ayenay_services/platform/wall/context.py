"""Credentials that are known by what stands beside them: a name, a header or a sentence."""

import re
from collections.abc import Callable

from ayenay_services.platform.scanning import any_of

# One of these is in every match below, so text with none of them needs no closer look.
HINT = r"(?i:pass|pwd|secret|token|credential|authorization|bearer|key|sig=|identified|curl|mysql)|://[^/@]*:[^/]*@"

_KEY_USE = any_of("api access secret private signing encryption master account license auth client app subscription")
PASSWORD_NAME = r"(?i:pass(?:word|wd|phrase|code)|_pass|_pwd|\b(?-i:[Pp]wd))"
SECRET_NAME = rf"(?i:secret|token|credentials?|{_KEY_USE}[_-]?key|secret_key_base)"
PASSWORD_KEY = re.compile(r"(?i)pass(?:word|wd|phrase|code)$")
# These tokens are cursors and labels, which give no access.
HARMLESS_NAME = re.compile(
    r"(?i)(?:page|next|continuation|pagination|sync|idempotency|client|request|cancel|lock|fencing|[be]os)[_-]?token"
)

_QUOTE = r"""(?:\\?["'`])?"""
_VALUE = r"""([^\s"'`\\]+)"""
# In `NAME= word`, a shell takes the word as a command.
_BECOMES = rf"{_QUOTE}(?:=|[ \t]*(?::=|=>|:|[ \t]=)[ \t]*){_QUOTE}"
_SCHEME = "(?i:bearer|basic|token|bot|apikey)"
_OWNER = r"(?: (?:for|of|to|on)(?: [\w@.'-]+){1,4}?)?"
_IS = r"(?:(?: is| was| will be|'s)(?: now| still)?:?|(?: is| was| has been)? (?:(?:re)?set|changed) to| to|:)"

_REFERENCE = re.compile(
    r"\$(?:[A-Z_][A-Z0-9_]*\b|[A-Za-z_]+\b|\d\b|[{($]|$)|%(?:\w+%|[({]|[a-z]$)|[<{\[(]|\*\*|-(?:-|[A-Za-z-]*$)"
    r"|(?:\.\.?|~)/|/[a-z]+(?:/|$)|@[a-z./-]+$|[A-Za-z]:$|\w+://|(?:arn|env|file|vault|ref|secrets?|projects|sha\d+)[:/]"
    r"|[A-Z]+(?:_[A-Z0-9]+)+$|[A-Za-z_.]+[(\[]|[A-Za-z_]+(?:\.[A-Za-z_]+)+$|(?i:your|example|placeholder|redacted|xxx)"
)
_SETTING = re.compile(
    r"(?i)true|false|null|none|empty|unset|required|optional|string|hidden|masked|prompt|stdin|(?:en|dis)abled"
    r"|(?:in)?(?:valid|correct)|expired|changed|rotated?|reset|missing|unchanged|wrong|default|generated?|failed"
)
_NAME_OF_A_THING = re.compile(r"[a-z]+\d?(?:[-_./:](?:[a-z]+\d{0,2}|\d+))+|[\d:TZ./-]+")
_LIKE_PROSE = re.compile(
    r"\d{4}-\d\d-\d\d|\d+(?:-[a-z]+)+|\d{1,5}(?:\w\w)?|(?i:sha|aes|base|argon|pbkdf|utf)-?\d+\w{0,2}"
)


def is_literal(value: str) -> bool:
    return not _REFERENCE.match(value)


def is_password(value: str) -> bool:
    return len(value) >= 4 and is_literal(value) and not _SETTING.fullmatch(value)


def is_all_a_password(name: str, value: str) -> bool:
    """Under such a JSON key, a value is one to its end, whatever characters it has."""
    return bool(PASSWORD_KEY.search(name[-16:])) and is_password(
        value if value[-1:] in ")]}>" else value.lstrip("<{[(")
    )


def is_unlike_a_word(value: str) -> bool:
    """In a sentence, what follows "the password is" is most often a plain word."""
    odd = re.search(r"\d|[@#$%^&*!+=].|[a-z][A-Z]", value)
    return len(value) >= 6 and is_password(value) and bool(odd) and not _LIKE_PROSE.fullmatch(value)


def is_random(value: str) -> bool:
    """A `token` or a `secret` is often only the name of one."""
    mixed = bool(re.search(r"[A-Za-z]\d|\d[A-Za-z]", value)) or len(re.findall("[a-z][A-Z]", value)) >= 5
    return len(value) >= 8 and mixed and is_literal(value) and not _NAME_OF_A_THING.fullmatch(value)


def is_header_value(value: str) -> bool:
    return len(value) >= 8 and is_literal(value) and not re.fullmatch("[A-Z]?[a-z]+", value)


# The kind, a pattern whose group is the value, and the test that the value must pass.
IN_CONTEXT: tuple[tuple[str, str, Callable[[str], bool]], ...] = (
    ("url_password", r"""://[^\s/:@"'\\?#]*:([^\s/"'\\?#]+)@""", is_literal),
    ("url_password", r"""://[^\s/:@"'\\?#]*:([^\s/"'\\?#]*[^\s/"'\\?#0-9][^\s/"'\\?#]*#[^\s/"'\\?]*)@""", is_literal),
    ("authorization", rf"(?i:authorization){_BECOMES}{_SCHEME} +{_VALUE}", is_header_value),
    ("authorization", rf"(?i:authorization{_BECOMES}|\bbearer +){_VALUE}", is_random),
    ("signed_url", r"(?:[?&]sig=)([\w%+/=-]{32,})", is_random),
    ("password", rf"{PASSWORD_NAME}(?:={_QUOTE}|{_QUOTE} ?[:=] ?\\?[\"']){_VALUE}", is_password),
    ("password", rf"(?i:identified by|(?:with|encrypted|login) password) '{_VALUE}", is_password),
    ("password", rf"{PASSWORD_NAME}{_BECOMES}{_VALUE}", is_unlike_a_word),
    ("password", rf"(?i:pass(?:word|phrase|code){_OWNER}{_IS}) +{_QUOTE}{_VALUE}", is_unlike_a_word),
    ("password", rf"(?i:pass(?:word|phrase){_OWNER}{_IS}) +[\"'`]{_VALUE}", is_password),
    ("password", rf"(?m)(?:{PASSWORD_NAME}: +{_VALUE}\r?$)", is_password),
    ("password", rf"--password +{_QUOTE}{_VALUE}", is_password),
    ("password", rf"(?i:password) +{_QUOTE}{_VALUE}", is_unlike_a_word),
    ("password", rf"\bcurl (?:\S+ ){{0,6}}?(?:-u|--user) {_QUOTE}[\w.@-]+:{_VALUE}", is_password),
    ("password", rf"(?:\bmysql\w* (?:\S+ ){{0,6}}?-p|\bsshpass -p ?){_QUOTE}{_VALUE}", is_password),
    ("secret", rf"{SECRET_NAME}{_BECOMES}{_VALUE}", is_random),
    ("secret", rf"--[\w-]*{SECRET_NAME} +{_QUOTE}{_VALUE}", is_random),
    ("secret", rf"(?i:(?:secret|token|{_KEY_USE} key){_OWNER}{_IS}) +{_QUOTE}{_VALUE}", is_random),
)
