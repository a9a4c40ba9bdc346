"""Names and ids that mean something only to a program."""

import re

from ayenay_services.platform.scanning import any_of
from ayenay_services.tone.floor.shapes import END, START, Shape

_HEX = "[0-9a-fA-F]"
_SLUG_ENDING = any_of(r"job worker cron svc daemon handler prod v\d+")
_PREFIX = any_of("req msg usr cus sub acct txn evt job run sess task org proj toolu call")


def _is_mixed(text: str) -> bool:
    """A long number is a parcel's or an account's, which a person may well need."""
    return bool(re.search(r"\d", text) and re.search(r"[A-Za-z]", text.rpartition("_")[2]))


SHAPES = (
    Shape("internal_id", rf"\b({_HEX}{{8}}(?:-{_HEX}{{4}}){{3}}-{_HEX}{{12}})\b"),
    Shape("internal_id", r"\b([0-9a-f]{16,})\b", _is_mixed),
    Shape("internal_id", r"\b(0[0-9A-HJKMNP-TV-Z]{25})\b", _is_mixed),
    Shape("internal_id", rf"\b({_PREFIX}_[A-Za-z0-9]{{10,}})\b", _is_mixed),
    Shape("internal_id", r"\b(arn:aws[\w-]*:[\w:/*-]+|(?:i|vol|sg|vpc|subnet|ami)-[0-9a-f]{8,})"),
    Shape("slug", rf"{START}([a-z]{{3}}[a-z0-9]*(?:_[a-z0-9]+)*_[a-z0-9]{{2,}}){END}"),
    Shape("slug", rf"{START}([a-z]{{2,}}(?:[A-Z][a-z]+){{2,}}){END}"),
    Shape("slug", rf"{START}([a-z]{{2,}}(?:-[a-z0-9]{{2,}})+-{_SLUG_ENDING}){END}"),
    Shape("slug", rf"{START}([a-z]{{3,}}(?:-[a-z0-9]{{3,}}){{2,}}) (?:job|cron|worker)\b"),
    Shape("slug", rf"\b(?i:job|slug|queue|flag|cron):? [\"'`]?([a-z]{{3,}}(?:-[a-z0-9]{{3,}}){{2,}}){END}"),
)
