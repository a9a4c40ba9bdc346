"""What a rule of the floor is made of."""

from collections.abc import Callable

from msgspec import Struct


class Shape(Struct, frozen=True):
    """The pattern's one group is the artifact. `accepts` rules out the prose that RE2 alone cannot tell from it."""

    rule: str
    pattern: str
    accepts: Callable[[str], object] = bool


START = r"""(?:^|[\s"'`(\[<=,:*“‘])"""  # noqa: RUF001
END = r"""(?:$|[\s"'`)\],;:!?*”’]|\.(?:$|\W))"""  # noqa: RUF001
