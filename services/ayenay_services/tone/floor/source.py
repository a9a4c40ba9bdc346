"""Code, and what configures it: keys, environment variables and cron expressions."""

import re

from ayenay_services.platform.scanning import any_of
from ayenay_services.tone.floor.shapes import END, START, Shape

_NAME = r"[A-Za-z_]\w*"
_CAMEL = r"[a-z]{2,}(?:[A-Z][a-z0-9]+)+"
_SNAKE = r"[a-z]{2,}[a-z0-9]*(?:_[a-z0-9]{2,})+"
_KEY_PART = r"[a-z][\w-]+"
_SETTING = any_of("enabled disabled timeout port host url mode level path limit interval retries")
_CRON_NAME = "(?i:sun|mon|tue|wed|thu|fri|sat|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_CRON_VALUE = rf"(?:\d\d?|{_CRON_NAME})"
_CRON_PART = rf"(?:\*|\?|{_CRON_VALUE}(?:-{_CRON_VALUE})?)(?:/\d+)?"
_CRON_FIELD = rf"{_CRON_PART}(?:,{_CRON_PART})*"


def _is_a_schedule(text: str) -> bool:
    """Not a row of numbers, nor a product such as 2 * 3 * 4."""
    return "*" in text and not re.fullmatch(r"(?:\* )?\d+(?: \* \d+)+(?: \*)?", text)


def _is_no_host(key: str) -> bool:
    return not re.search(r"\.(?:com|org|net|io|dev|gov|edu|ai|app|co|uk|de|pdf|docx?|xlsx?|pptx?|csv|png|jpe?g)$", key)


def _is_no_currency(variable: str) -> bool:
    return variable[1:] not in ("USD", "CAD", "AUD", "NZD", "EUR", "GBP", "HKD", "SGD", "MXN", "BTC", "ETH")


SHAPES = (
    Shape("env_var", r"(\$[A-Z][A-Z_]{2}[A-Z0-9_]*)(?:$|[^$\w])", _is_no_currency),
    Shape("env_var", r"(\$\{[A-Za-z_]\w+[^\s{}]*\}|\$[a-z]{2,}_\w{2,}|\$env:\w+|%[A-Z][A-Z_]{2,}%)"),
    Shape("env_var", r"""\b([A-Z][A-Z0-9_]{2,}=[^\s=]*[\w"'`)}/])"""),
    Shape("env_var", r"\b([A-Z]{2}[A-Z0-9]*(?:_[A-Z0-9]{2,})+)\b"),
    Shape("cron", rf"{START}({_CRON_FIELD}(?: {_CRON_FIELD}){{4,5}}){END}", _is_a_schedule),
    Shape("cron", rf"{START}(@(?:reboot|hourly|daily|weekly|monthly|yearly))\b"),
    Shape("config_key", rf"{START}({_KEY_PART}(?:\.{_KEY_PART}){{2,}}){END}", _is_no_host),
    Shape("config_key", rf"{START}({_NAME}\w(?:\.{_KEY_PART})*\.(?:{_CAMEL}|{_SNAKE}|{_SETTING})){END}"),
    Shape("config_key", rf"{START}((?:{_CAMEL}|{_SNAKE})\.{_KEY_PART}){END}", _is_no_host),
    Shape(
        "config_key", rf"""\b((?:{_CAMEL}|{_SNAKE})(?:: | ?= ?)(?:true|false|null|"[^"\n]*")|[a-z]{{3,}}=\w{{2,}})"""
    ),
    Shape("config_key", rf"\b([a-z]+(?:\.{_KEY_PART})+ ?= ?\w+|[a-z]+(?:: | = )(?:true|false|null))\b"),
    Shape("code", r"(```+[^`]*(?:```+)?)"),
    Shape("code", rf"\b((?:{_NAME}\.)*[A-Za-z_]\w+\(\))"),
    Shape("code", rf"\b((?:{_NAME}\w\.[a-z]\w+|{_CAMEL}|print|printf|println|require)\([^()\n]*\))"),
    Shape("code", r"""(\{\s*"[\w-]+"\s*:|\{ ?[a-z]\w+: ["'\w\[])"""),
    Shape("code", rf"\b(def {_NAME}\(|function(?: {_NAME})?\([a-z]|(?:const|var) {_NAME} = |from [\w.]+ import \w+$)"),
    Shape("code", rf"(?m)^\s*(import [a-z][\w.]*(?: as \w+)?;?$|#include ?[<\"]|class {_NAME}(?:\(.*\):| \{{))"),
    Shape("code", r"(\) (?:=> )?\{|\w ===? (?:null|None|nil|undefined)\b|</(?:div|span|script|html|body)>|<\?php)"),
    Shape("code", r"\b(SELECT [\w*,.() ]+ FROM \w+|(?:INSERT INTO|DELETE FROM) \w+|UPDATE \w+ SET \w+)"),
    Shape("code", r"\b((?:CREATE|DROP|ALTER|TRUNCATE) (?:TABLE|INDEX|DATABASE) \w+|(?i:select \* from) \w+)"),
    Shape("code", r"""(Traceback \(most recent call last\)|File "[^"\n]+", line \d+|\b(?:[A-Z][a-z]+)+Error: )"""),
)
