"""A consultation together with its texts."""

from collections.abc import Mapping

import msgspec
from msgspec import Struct

from ayenay.wire.entries import NodeAnswered
from ayenay.wire.summa import Answer, Artifact, Panel, Said, Summa
from ayenay.wire.words import Attachment
from ayenay_services.consult.run import Run

_decode_answer = msgspec.json.Decoder(Answer).decode
_decode_context = msgspec.json.Decoder(tuple[Artifact, ...]).decode
_decode_summa = msgspec.json.Decoder(Summa).decode


class Transcript(Struct, frozen=True):
    """Nothing of an open consultation can be erased, so its texts are all there."""

    run: Run
    texts: Mapping[str, Attachment]

    @property
    def question(self) -> str:
        return self.texts[self.run.opened.question].text

    @property
    def context(self) -> tuple[Artifact, ...]:
        return _decode_context(self.texts[digest].text) if (digest := self.run.opened.context) else ()

    @property
    def summa(self) -> Summa | None:
        """The latest."""
        made = (turn := self.run.summed) and turn.summa
        return _decode_summa(self.texts[made.summa].text) if made and made.summa in self.texts else None

    def answer(self, event: NodeAnswered) -> Answer:
        return _decode_answer(self.texts[str(event.answer)].text)

    def said(self, last_round: int | None = None) -> tuple[Said, ...]:
        families = self.run.opened.families
        standing = self.run.standing(last_round)
        return tuple(Said(node, self.answer(event), families.get(node)) for node, event in standing.items())

    def panel(self) -> Panel:
        return Panel(self.question, self.said(), self.run.absent(), self.run.opened.mode)
