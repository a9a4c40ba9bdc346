"""Finds the nodes that did not answer alone."""

import re

from ayenay.wire.summa import Answer, Isolation
from ayenay_services.consult.transcript import Transcript
from ayenay_services.consult.words import phrases, wordings, words

# Two authors may hit on the same short claim. They do not hit on this many words in a row.
_COPIED_WORDS = 20
_CODE = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)


def tainted(transcript: Transcript) -> tuple[str, ...]:
    """Those of the last turn that say they saw a draft, or whose answer carries the text of one that came before."""
    turn = transcript.run.turn
    answers = {node: transcript.answer(heard.event) for node, heard in turn.heard.items() if heard.event.answer}
    copied = _copiers(transcript, answers) if turn.asked.isolation is Isolation.STRICT else set()
    return tuple(node for node in turn.answered if answers[node].saw_draft or node in copied)


def _copiers(transcript: Transcript, answers: dict[str, Answer]) -> set[str]:
    """The same answer twice is what one model gives under two names. That is low diversity, and no leak."""
    before = {said.node: said.answer.passages for said in transcript.said(transcript.run.turn.asked.round - 1)}
    sealed, wholes, repeated = set[int](), set[tuple[str, ...]](), dict[str, set[int]]()
    for node, answer in answers.items():
        texts = [_CODE.sub("", text) for text in answer.passages]
        whole, own = tuple(words(" ".join(texts))), phrases(texts, _COPIED_WORDS)
        carried = own | phrases((each.text for each in answer.artifacts), _COPIED_WORDS)
        if whole not in wholes and (common := sealed & carried):
            repeated[node] = common - phrases(before.get(node, ()), _COPIED_WORDS)
        sealed |= own
        wholes.add(whole)
    # The context may be large, so it is read only if there is something to look up in it.
    public = _public(transcript) if any(repeated.values()) else set()
    return {node for node, common in repeated.items() if common - public}


def _public(transcript: Transcript) -> set[int]:
    summa = transcript.summa
    shown = [transcript.question, *(each.text for each in transcript.context), *(wordings(summa) if summa else ())]
    return phrases(shown, _COPIED_WORDS)
