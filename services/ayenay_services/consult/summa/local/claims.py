"""Cuts an answer into claims, each of which stands in it word for word."""

import re
from collections.abc import Iterator
from enum import IntEnum

from msgspec import Struct

from ayenay.wire.summa import Answer
from ayenay_services.consult.summa.local.choices import concludes, names_the_answer, takes_a_side

LONGEST_CLAIM = 600
# A sentence such as "It is slow." stays with the one before, while the two are no longer than this.
_LONGEST_JOINED = 300
# Of an answer so short, the first sentence is the position.
_BRIEF_CLAIMS = 3


class Role(IntEnum):
    """The lower, the more the node meant it to be heard."""

    POSITION = 0
    MISSING = 1
    STATED = 2
    POINT = 3
    DETAIL = 4
    CODE = 5


class Claim(Struct, frozen=True):
    quote: str
    role: Role


_THINKING = re.compile(r"\A\s*<think>.*?</think>", re.S)
_FENCE = re.compile(r"^[ \t]*(?:```|~~~)[^\n`]*\n(.*?)(?:^[ \t]*(?:```|~~~)[ \t\r]*$|\Z)", re.S | re.M)
# A line runs on over a break that only wraps it.
_LINE = re.compile(r"[^\n]+(?:(?<=[a-z,])\r?\n[ \t]*(?![a-z][.)] )[a-z][^\n]*)*")
_MARKER = re.compile(r"[ \t>]*(?:([-*+•]|\d{1,3}[.)]|[a-z][.)]|#{1,6})[ \t]+)?")
_LABEL = re.compile(r"(\*\*|__)[^*_\n]{1,80}\1")
_END = re.compile(r"""(?<![.!?])[.!?]+["'\u201d)*_]*(?=\s+(?![a-z]{1,3}\.)\S)|[\u3002\uff01\uff1f]""")
_ABBREVIATION = re.compile(r"(?:\b(?:e\.g|i\.e|vs|cf|approx|al|Mrs?|Ms|Dr|Prof|St|Fig|Inc|U\.S|U\.K)|\.\.)\.$")
_INITIAL = re.compile(r"(?:^|[A-Z][a-z]*\.? )(?<![Oo]ption )(?<!Plan )[A-Z]\.$")
_REFERS_BACK = re.compile(r"\s*(?:it|its|this|that|these|those|they|such|if so|if not|doing so|otherwise)\b", re.I)
_FILLER = re.compile(
    r"(?:sure|certainly|of course|okay|ok|hello|hi|thanks|thank you|(?:great|good) question|good luck)\W*$"
    r"|(?:(?:sure|certainly|of course|okay|ok)\W+)?(?:here(?: is| are|'s|\u2019s)|below (?:is|are))\b[^:]*:?$"
    r"|(?:i )?hope (?:this|that|these) |(?:please )?(?:let me know|feel free)|thanks? (?:you )?for "
    r"|let(?:'s| us| me) (?:think|break|analy[sz]e|solve|consider|go through|look|explain|work)"
    r"|i(?:'d| would|'m| am)(?: be)? (?:happy|glad) to|as an ai\b[^,]*(?:, i (?:do not|don't|cannot|can't).*)?$"
    r"|(?:\w+, )?(?:i|we) will (?:also )?(?:explain (?:why|how)|examine|explore|discuss)\b"
    r"|there are (?:a few|a number of|a variety of|several|many|some|various) (?:\w+ ){0,2}"
    r"(?:ways|things|factors|reasons|steps|differences|strategies|tips)\b",
    re.I,
)


def claims_of(answer: Answer, most: int) -> list[Claim]:
    """At most `most`, none twice, and at most one position. An answer that has any text has a claim."""
    stated = [
        Claim(text.strip()[:LONGEST_CLAIM], role)
        for role, texts in (
            (Role.POSITION, [answer.position or ""]),
            (Role.STATED, answer.claims),
            (Role.MISSING, answer.missing),
        )
        for text in texts
        if text.strip()
    ]
    prose = list(_prose(_THINKING.sub("", answer.text)))
    if not stated and not prose and answer.text.strip():
        prose = [Claim(answer.text.strip()[:LONGEST_CLAIM], Role.DETAIL)]
    if not (answer.position or "").strip() and (position := _position_in(prose or stated)):
        stated.insert(0, Claim(position.quote, Role.POSITION))
    distinct: dict[str, Claim] = {}
    for claim in stated + prose:
        distinct.setdefault(claim.quote, claim)
    kept = set(sorted(distinct.values(), key=lambda claim: claim.role)[:most])
    return [claim for claim in distinct.values() if claim in kept]


def _position_in(claims: list[Claim]) -> Claim | None:
    claims = [claim for claim in claims if claim.role not in (Role.CODE, Role.MISSING)]
    if not claims:
        return None
    if named := [claim for claim in claims if names_the_answer(claim.quote)]:
        return named[-1]
    if takes_a_side(claims[0].quote):
        return claims[0]
    if concludes(claims[-1].quote):
        return claims[-1]
    brief = len(claims) == 1 or (len(set(claims)) <= _BRIEF_CLAIMS and claims[0].role is Role.POINT)
    return claims[0] if brief and all(claim.role is not Role.STATED for claim in claims[1:]) else None


def _prose(text: str) -> Iterator[Claim]:
    for index, part in enumerate(_FENCE.split(text)):
        if index % 2 == 0:
            for line in _LINE.findall(part):
                yield from _line(line)
        elif part.strip():
            yield Claim(part.strip()[:LONGEST_CLAIM], Role.CODE)


def _line(line: str) -> Iterator[Claim]:
    marker = _MARKER.match(line)
    assert marker is not None
    bullet, body = marker[1], line[marker.end() :].rstrip()
    heading = bullet.startswith("#") if bullet else _LABEL.fullmatch(body) and body[-3] not in ".!"
    if heading and not (takes_a_side(body) or names_the_answer(body)):
        return
    sentences = [each for each in _sentences(body) if _says_something(each)]
    for index, sentence in enumerate(sentences):
        # An item of a list makes its point first, and then enlarges on it.
        role = Role.POINT if not bullet else Role.DETAIL if index else Role.STATED
        yield Claim(sentence[:LONGEST_CLAIM], role)


def _sentences(line: str) -> Iterator[str]:
    label = _LABEL.match(line)
    start = 0
    for end in (match.end() for match in _END.finditer(line, label.end() if label else 0)):
        so_far = line[max(start, end - _LONGEST_JOINED) : end]
        if _ABBREVIATION.search(so_far[-8:]) or _INITIAL.search(so_far[-20:]):
            continue
        following = _END.search(line, end, start + _LONGEST_JOINED)
        fits = following or len(line) - start <= _LONGEST_JOINED
        if fits and _REFERS_BACK.match(line, end) and _says_something(so_far.strip()):
            continue
        yield line[start:end].strip()
        start = end
    yield line[start:].strip()


def _says_something(sentence: str) -> bool:
    bare = sentence[:LONGEST_CLAIM].strip("*_ ")
    if names_the_answer(bare) or takes_a_side(bare):
        return True
    introduces = bare.endswith(":") and not re.search(r"\bnot\b|n't\b|\bnever\b", bare)
    return any(map(str.isalnum, bare)) and not introduces and not _FILLER.match(bare)
