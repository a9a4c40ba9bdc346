"""What the words of two claims show with no model: that they say the same, deny each other, or must stay apart."""

import re
import unicodedata
from enum import Enum, auto

from ayenay_services.consult.summa.local.choices import letter_in, names_the_answer, yes_or_no_in


class Relation(Enum):
    SAME = auto()
    DIFFERENT = auto()
    # The models doubt that both can hold. That is too little to report, and enough to keep the claims apart.
    DOUBTFUL = auto()
    POSSIBLY_OPPOSED = auto()
    OPPOSED = auto()


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_NEGATIONS = _words(
    "not no never cannot neither nor none nothing nobody without nicht kein keine keinen pas non não niet не 不 没"
)
_EMPTY = _words(
    "a an the is are was were be been being am do does did to of that it its this these those we i you our your "
    "there so therefore thus hence also really very and will would has have had s any ne"
)
_CHOOSING = _words("use choose pick recommend prefer adopt select best answer option choice go switch winner")
_COUNTING = _words("step phase stage part item case example option figure table line chapter round")
_NUMBER_WORDS = {
    word: str(number)
    for number, word in enumerate(re.findall(r"\w+", "zero one two three four five six seven eight nine ten"))
    if word != "one"  # It is more often a pronoun.
}
_DATES = _words(
    "monday tuesday wednesday thursday friday saturday sunday "
    "january february march april may june july august september october november december"
)
_SIZE = re.compile(r"[kmgtp]i?b")
_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻"
# Chinese has no spaces, so each of its characters counts as a word.
_TOKEN = re.compile(
    rf"(?:(?<![\w)])-)?\d+(?:,\d{{3}})*(?:\.\d+)*[{_RAISED}]*|[\u4e00-\u9fff]"
    r"|[^\W\d_][^\W\u4e00-\u9fff]*[+#]{0,2}|[<>=≠≤≥]"
)
# A denial with no "not", which the models can take for agreement.
_DISMISSES = re.compile(
    r"\b(?:(?:is|'s) (?:a myth|a misconception|a mistake|false|untrue|wrong|unlikely|doubtful)"
    r"|(?:I|we) (?:doubt|deny|dispute|disagree))(?: that\b| to (?:say|think|assume)\b|(?= the\b))",
    re.I,
)
_CONDITION = re.compile(r"\b(?:only (?:if|when|after|once)|unless|provided that|as long as)\b", re.I)
_MARKUP = re.compile(r"\*\*|__|`|\\[()\[\]]|\\(?:text|boxed)")
_SPELLINGS = (
    *((r"\bcan't", "cannot"), (r"\bwon't", "will not"), (r"n't\b", " not"), (r"\bcannot", "can not")),
    *((r"\bn'(?=\w)", "ne "), (r"!=|≠", " not ="), (_DISMISSES.pattern, " not")),
)


def tidy(quote: str) -> str:
    """As the models read it, and as a title shows it. Powers and fractions stay as they are."""
    return " ".join(_MARKUP.sub("", unicodedata.normalize("NFC", quote)).replace("\u2019", "'").split())


class Wording:
    def __init__(self, quote: str) -> None:
        self.text = text = tidy(quote)
        for short, full in _SPELLINGS:
            text = re.sub(short, full, text, flags=re.I)
        tokens = _TOKEN.findall(re.sub(r"\bnot only\b", "", text, flags=re.I))
        self.words = words = [_number(token) or token.casefold() for token in tokens]
        self.letter, self.yes = letter_in(self.text), yes_or_no_in(self.text)
        self.negated = sum(word in _NEGATIONS for word in words[self.yes is not None :]) % 2 == 1
        self.dismisses, self.conditional = (bool(each.search(self.text)) for each in (_DISMISSES, _CONDITION))
        # A capital letter alone names something, as in "plan A".
        kept = [
            (word, token, index)
            for index, (word, token) in enumerate(zip(words, tokens, strict=True))
            if word not in _NEGATIONS and (word not in _EMPTY or (token == "A" and index))
        ]
        self.terms = [_stem(word) for word, _, _ in kept]
        self.numbers = [word for word, token, _ in kept if _number(token)]
        self.names = {_stem(word) for word, token, index in kept if token[0].isupper() and (index or token.isupper())}
        self.bag = frozenset(self.terms)


def plain_relation(a: Wording, b: Wording, *, positions: bool) -> Relation | None:
    """None leaves it to the models. Two positions answer one question, so less is needed to set them at odds."""
    if positions and (relation := _between_choices(a, b)):
        return relation
    if a.terms and a.terms == b.terms and a.negated != b.negated:
        return Relation.OPPOSED
    if overlap(a, b) < 0.2:
        return None
    if len(a.terms) == len(b.terms):
        swaps = [index for index, (x, y) in enumerate(zip(a.terms, b.terms, strict=True)) if x != y]
        if len(swaps) == 1 and a.negated == b.negated and (relation := _one_term_apart(a, b, swaps[0], positions)):
            return relation
    if a.bag == b.bag and a.negated == b.negated and _compared_in_reverse(a, b):
        return Relation.OPPOSED
    ours, theirs = set(a.numbers), set(b.numbers)
    if ours - theirs and theirs - ours:
        alike = a.bag - ours == b.bag - theirs and a.negated == b.negated and len(a.bag - ours) > 1
        alike = alike and "=" not in a.bag  # Two ways to one result differ in their numbers.
        return Relation.OPPOSED if alike and len(ours ^ theirs) == 2 and _COUNTING.isdisjoint(a.words) else None
    return None


def must_stay_apart(a: Wording, b: Wording) -> bool:
    """Embeddings barely see a number, a name, a condition or a "not"."""
    if _adds_a_condition(a, b) or (a.dismisses != b.dismisses and a.negated != b.negated):
        return True
    ours, theirs = set(a.numbers), set(b.numbers)
    if ours - theirs and theirs - ours:
        return True
    if a.names - b.bag and b.names - a.bag and overlap(a, b) >= 0.5:
        return True
    return a.negated != b.negated and overlap(a, b) >= 0.75


def overlap(a: Wording, b: Wording) -> float:
    shared = len(a.bag & b.bag)
    return shared / (len(a.bag) + len(b.bag) - shared or 1)


def _adds_a_condition(a: Wording, b: Wording) -> bool:
    """Whether one says outright what the other says on a condition."""
    plain, hedged = sorted((a, b), key=lambda each: each.conditional)
    restated = plain.bag <= hedged.bag or (plain.yes is not None and plain.yes == hedged.yes)
    return plain.conditional != hedged.conditional and restated


def _between_choices(a: Wording, b: Wording) -> Relation | None:
    if a.letter and b.letter and a.negated == b.negated:
        return Relation.SAME if a.letter == b.letter else Relation.OPPOSED
    if a.yes is not None and b.yes is not None and a.yes != b.yes:
        return Relation.OPPOSED
    if a.yes is not None and a.yes == b.yes and min(len(a.words), len(b.words)) == 1:
        return Relation.DOUBTFUL if _adds_a_condition(a, b) else Relation.SAME
    ours, theirs = _result(a), _result(b)
    if ours and theirs and a.negated == b.negated:
        if ours not in b.numbers and theirs not in a.numbers:
            return Relation.OPPOSED
        if ours == theirs and min(len(a.terms), len(b.terms)) <= 2:
            return Relation.SAME
    return None


def _result(wording: Wording) -> str | None:
    """The number that ends a sentence such as "The total is 39" or "f(2) = 39"."""
    words = wording.words
    if not wording.numbers or words[-1] != wording.numbers[-1]:
        return None
    return words[-1] if len(words) == 1 or words[-2] in ("is", "=", "be") or names_the_answer(wording.text) else None


def _one_term_apart(a: Wording, b: Wording, index: int, positions: bool) -> Relation | None:
    x, y = sorted((a.terms[index], b.terms[index]), key=len)
    if len(x) > 2 and y in (prefix + x for prefix in ("un", "non", "dis")):
        return Relation.OPPOSED
    counts = index > 0 and a.terms[index - 1] in _COUNTING
    if a.terms[index] in a.numbers and b.terms[index] in b.numbers:
        return Relation.DIFFERENT if counts and not positions else Relation.OPPOSED
    if index and a.terms[index - 1] in a.numbers and _SIZE.fullmatch(x) and _SIZE.fullmatch(y) and x[0] != y[0]:
        return Relation.OPPOSED
    if not positions and {x, y} <= set(map(_stem, _DATES)):
        return None
    if a.terms[index] in a.names and b.terms[index] in b.names and not a.negated:
        chosen = not _CHOOSING.isdisjoint(a.words) or (a.words[-2] == "is" and index == len(a.terms) - 1)
        return Relation.OPPOSED if chosen or positions else Relation.DIFFERENT
    return None


def _compared_in_reverse(a: Wording, b: Wording) -> bool:
    if "than" not in a.bag:
        return False
    ours, theirs = (set(each.terms[each.terms.index("than") + 1 :]) for each in (a, b))
    return bool(ours - theirs and theirs - ours)


def _number(token: str) -> str | None:
    if not token[-1].isdigit() or token[0].isalpha():
        return _NUMBER_WORDS.get(token.casefold())
    return re.sub(r"\.0+$", "", token.replace(",", ""))


def _stem(word: str) -> str:
    return re.sub(r"(?<=[a-z]{3})(?:ing|ed|es|e|(?<!s)s)$", "", word) if word not in _COUNTING else word
