"""Reads what a sentence opts for: an option's letter, yes or no, or a number."""

import re

_LETTER = re.compile(
    r"(?i:\b(?:answer|choice|option)(?: is| would be|:)|\bI(?: would)? (?:choose|pick|recommend|prefer))"
    r"[\s:*]{1,8}(?i:option )?(?:\(([A-Z])\)|([A-Z])(?![\w'+#-]| (?!because|since|as )[a-z]))"
    r"|\\boxed\{\(?([A-Z])\)?\}"
    r"|^\W{0,3}(?i:option )?([A-Z])\W{0,3}$"
)
_NAMES_THE_ANSWER = re.compile(
    r"\b(?:the|my|final|correct|best) (?:answer|verdict|recommendation)(?: is\b|:)[\s:*]*[^\s:*]|\\boxed\{"
    r"|^\W{0,3}(?:answer|verdict|position|recommendation|conclusion)\W{0,2}:[\s*]*[^\s*]",
    re.I,
)
_YES_OR_NO = re.compile(
    r"(?:^|\banswer(?: is|:) )[\s*_]{0,4}(?:(yes|true|approve|agreed?|ja|oui|sí|sim|да)"
    r"|no|false|reject|disagree|nein|nee|non|não|нет)[*_]{0,2}"
    r"(?:$|[.,;:!\u2014]| [-\u2013\u2014] )",
    re.I,
)
_ADVISES = re.compile(r"\W{0,3}I(?: would|'d| strongly| do not| don't| would not)? (?:recommend|advise|vote)\b")
_CONCLUDES = re.compile(r"\W{0,3}(?:therefore|thus|hence|so)\b.*\d", re.I)


def letter_in(sentence: str) -> str | None:
    letters = ["".join(groups) for groups in _LETTER.findall(sentence)]
    return letters[-1] if letters else None


def yes_or_no_in(sentence: str) -> bool | None:
    match = _YES_OR_NO.search(sentence)
    return bool(match[1]) if match else None


def names_the_answer(sentence: str) -> bool:
    return bool(_NAMES_THE_ANSWER.search(sentence))


def takes_a_side(sentence: str) -> bool:
    return yes_or_no_in(sentence) is not None or bool(_ADVISES.match(sentence))


def concludes(sentence: str) -> bool:
    return bool(_CONCLUDES.match(sentence))
