"""One consultation, as its entries add up. Its texts are attachments, which it only names."""

from datetime import datetime, timedelta

from msgspec import Struct

from ayenay.wire.consult import Advice, Stage
from ayenay.wire.entries import (
    AnswersClosed,
    ConsultationEnded,
    ConsultationOpened,
    Entry,
    NodeAnswered,
    NodesAsked,
    SummaMade,
)
from ayenay.wire.summa import Absence


class Heard(Struct, frozen=True):
    seq: int
    event: NodeAnswered


class Turn(Struct, omit_defaults=True):
    """One asking of the nodes. `heard` is in the order of arrival."""

    asked: NodesAsked
    heard: dict[str, Heard] = {}
    closed: AnswersClosed | None = None
    summa: SummaMade | None = None
    summa_seq: int = 0

    @property
    def answered(self) -> tuple[str, ...]:
        return tuple(node for node in self.asked.nodes if node in self.heard and self.heard[node].event.answer)

    @property
    def waiting_on(self) -> tuple[str, ...]:
        return () if self.closed else tuple(node for node in self.asked.nodes if node not in self.heard)

    def absent(self) -> dict[str, str]:
        causes = {node: heard.event.cause for node, heard in self.heard.items() if heard.event.cause}
        if not self.closed:
            return causes
        late = f"{self.closed.by} stopped waiting" if self.closed.by else "no answer by the deadline"
        return causes | {node: late for node in self.asked.nodes if node not in self.heard}


class Run(Struct, omit_defaults=True):
    seq: int
    at: datetime
    opened: ConsultationOpened
    advice: Advice
    trace: str | None = None
    turns: list[Turn] = []
    ended: ConsultationEnded | None = None

    def apply(self, entry: Entry) -> None:
        match event := entry.event:
            case NodesAsked():
                self.turns.append(Turn(event))
            case NodeAnswered():
                self.turn.heard[event.node] = Heard(entry.seq, event)
            case AnswersClosed():
                self.turn.closed = event
            case SummaMade():
                self.turn.summa, self.turn.summa_seq = event, entry.seq
            case ConsultationEnded():
                self.ended = event

    @property
    def id(self) -> str:
        return self.opened.id

    @property
    def turn(self) -> Turn:
        return self.turns[-1]

    @property
    def stage(self) -> Stage:
        if self.ended:
            return Stage.FAILED if self.ended.problem else Stage.DONE
        return Stage.SYNTHESIZING if self.turn.closed else Stage.ASKING

    @property
    def parties(self) -> list[str]:
        return list(dict.fromkeys((self.opened.by, *self.opened.nodes, *self.opened.widen)))

    @property
    def deadline(self) -> datetime:
        return self.at + timedelta(seconds=self.opened.deadline_s)

    @property
    def spent(self) -> int:
        return sum(
            sum(heard.event.tokens for heard in turn.heard.values()) + (turn.summa.tokens if turn.summa else 0)
            for turn in self.turns
        )

    @property
    def summed(self) -> Turn | None:
        """The latest turn that has a summa."""
        return next((turn for turn in reversed(self.turns) if turn.summa), None)

    def is_set_aside(self, answer: NodeAnswered) -> bool:
        return answer.turn < len(self.turns) and answer.node in self.turns[answer.turn].asked.tainted

    def standing(self, last_round: int | None = None) -> dict[str, NodeAnswered]:
        """Each node's latest answer. One that falls silent keeps its last, or its dissent would vanish."""
        return {
            node: answer
            for turn in self.turns
            if last_round is None or turn.asked.round <= last_round
            for node in turn.answered
            if not self.is_set_aside(answer := turn.heard[node].event)
        }

    def absent(self) -> tuple[Absence, ...]:
        standing, causes = self.standing(), dict[str, str]()
        for turn in self.turns:
            causes |= turn.absent()
        return tuple(Absence(node, why) for node, why in causes.items() if node not in standing)

    def text_seqs(self) -> list[int]:
        answers = [heard.seq for turn in self.turns for heard in turn.heard.values()]
        return [self.seq, *answers, *(turn.summa_seq for turn in self.turns if turn.summa)]
