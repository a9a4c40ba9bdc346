"""Durations as people type them: `90s`, `10m`, `1h30m`, `2d`."""

import re

_UNITS_S = {"d": 86_400, "h": 3_600, "m": 60, "s": 1, "ms": 0.001}
_PART = re.compile(r"(\d{1,9}(?:\.\d{1,9})?) ?(ms|[dhms]) ?")
_LONGEST_S = 366 * _UNITS_S["d"]


def parse_duration(text: str) -> float:
    """Seconds. Raises ValueError."""
    # Units are lower case only: whoever writes `6M` may mean months.
    plain = text.strip()
    if not plain or _PART.sub("", plain):
        raise ValueError(f"{text[:40]!r} is no duration: give a number and a unit, as in '30s', '10m' or '1h'")
    seconds = sum(float(amount) * _UNITS_S[unit] for amount, unit in _PART.findall(plain))
    if seconds > _LONGEST_S:
        raise ValueError(f"{text[:40]!r} is longer than the limit of 366d")
    return float(seconds)


def format_duration(seconds: float) -> str:
    """The two largest units, as in `1h30m`."""
    if 0 < seconds < 1:
        return f"{seconds * 1000:.0f}ms"
    rest = round(seconds)
    parts: list[str] = []
    for unit in "dhms":
        amount, rest = divmod(rest, int(_UNITS_S[unit]))
        if amount or parts:
            parts.append(f"{amount}{unit}" if amount else "")
    return "".join(parts[:2]) or "0s"


class Duration(float):
    """Seconds above zero, as a field of a TOML file."""

    @classmethod
    def parse(cls, value: object) -> "Duration":
        seconds = parse_duration(str(value))
        if seconds <= 0:
            raise ValueError(f"{value!r} is no time at all: a duration must be above zero")
        return cls(seconds)
