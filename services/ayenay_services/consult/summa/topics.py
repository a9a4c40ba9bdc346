"""What a synthesizer finds in the answers. The rules turn it into a summa, whoever found it."""

from typing import Literal

from msgspec import Struct

from ayenay.wire.summa import Quote


class Topic(Struct, frozen=True):
    """One matter on which nodes spoke. Each side holds quotations that say the same, and sides deny each other."""

    # The claim in canonical form, or with several sides what they differ about.
    title: str
    sides: tuple[tuple[Quote, ...], ...]
    kind: Literal["fact", "interpretation", "scope", "assumption"] = "fact"
    # Only the NLI model saw the conflict.
    possible: bool = False
    # From 0 to 1: how new and to the point a claim is that one node alone made.
    relevance: float = 0.0
