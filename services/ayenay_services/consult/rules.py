"""What may be asked and answered, who may read it, and how time and tokens are shared among the turns."""

from collections.abc import Sequence
from datetime import datetime

import msgspec
from msgspec.structs import replace

from ayenay.core import limits
from ayenay.core.directory import Directory
from ayenay.core.names import suggestion
from ayenay.wire.consult import Advice, Inquiry, Stage
from ayenay.wire.entries import AlertRaised, AnswersClosed, ConsultationOpened, NodeAnswered, NodesAsked
from ayenay.wire.errors import Code, Error
from ayenay.wire.summa import Answer, Artifact, Isolation
from ayenay.wire.words import Kind, Member, Role
from ayenay_services.consult.advice import advise
from ayenay_services.consult.run import Run
from ayenay_services.platform.redaction import Redactor

_ROUND_S, _ROUND_WITH_PEOPLE_S, _LONGEST_S = 120, 3600, 7 * 24 * 3600
_BYTES_A_TOKEN = 4
# What a node needs for the instructions, and the least that is worth asking it for.
_FRAME_TOKENS, _SHORTEST_ANSWER_TOKENS = 300, 200


def tokens_in(*texts: object) -> int:
    """A rough count, for texts whose real one nobody has reported."""
    return len(msgspec.json.encode(texts)) // _BYTES_A_TOKEN


def clean_inquiry(inquiry: Inquiry, redactor: Redactor) -> Inquiry:
    if not inquiry.question.strip():
        raise Error(Code.MALFORMED, "the question is empty")
    everyone = [*inquiry.nodes, *inquiry.widen]
    if len(everyone) > limits.COUNCIL_MEMBERS:
        raise Error(Code.TOO_LARGE, f"{len(everyone):,} nodes are over the limit of {limits.COUNCIL_MEMBERS}")
    if twice := next((node for node in everyone if everyone.count(node) > 1), None):
        raise Error(Code.MALFORMED, f"{twice[:80]!r} is named twice, and a node answers once")
    if len(inquiry.nodes) < 2:
        raise Error(Code.MALFORMED, "a consultation needs two or more nodes")
    if not 1 <= inquiry.max_rounds <= limits.ROUNDS:
        raise Error(Code.MALFORMED, f"max_rounds must be from 1 to {limits.ROUNDS}")
    if inquiry.widen and inquiry.max_rounds == 1:
        raise Error(Code.MALFORMED, "the wider nodes join in the second round, so max_rounds must be 2 or more")
    if inquiry.deadline_s is not None and not 0 < inquiry.deadline_s <= _LONGEST_S:
        raise Error(Code.MALFORMED, "the deadline must be more than nothing, and at most 7 days")
    question = str(redactor.optional("the question", inquiry.question))
    context = _clean_artifacts("the context", inquiry.context, limits.CONTEXT_BYTES, redactor)
    return replace(inquiry, question=question, context=context)


def clean_answer(answer: Answer, redactor: Redactor) -> Answer:
    limits.check_size(
        "the answer",
        _size(*filter(None, (answer.text, answer.position)), *answer.claims, *answer.missing),
        limits.TEXT_BYTES,
    )
    claims, missing = (
        tuple(redactor.text(each) for each in part if each.strip()) for part in (answer.claims, answer.missing)
    )
    position = redactor.text(answer.position) if answer.position and answer.position.strip() else None
    artifacts = _clean_artifacts("the answer's artifacts", answer.artifacts, limits.TEXT_BYTES, redactor)
    if not (answer.text.strip() or position or claims or missing or artifacts):
        raise Error(Code.MALFORMED, "the answer is empty")
    return Answer(redactor.text(answer.text), position, claims, missing, artifacts, answer.saw_draft)


def _clean_artifacts(what: str, artifacts: Sequence[Artifact], most: int, redactor: Redactor) -> tuple[Artifact, ...]:
    limits.check_size(what, _size(*(text for each in artifacts for text in (each.name, each.text))), most)
    return tuple(Artifact(redactor.text(each.name), redactor.text(each.text)) for each in artifacts)


def _size(*texts: str) -> int:
    """An empty text counts as a byte, so that their number is bounded too."""
    return sum(len(text.encode()) or 1 for text in texts)


def open_consultation(
    id: str, by: str, inquiry: Inquiry, digests: Sequence[str | None], directory: Directory
) -> tuple[ConsultationOpened, Advice]:
    directory.member(by)
    nodes = [_node(name, inquiry, directory) for name in (*inquiry.nodes, *inquiry.widen)]
    families = {node.name: node.family for node in nodes if node.family}
    round_s = _ROUND_WITH_PEOPLE_S if any(node.kind is Kind.HUMAN for node in nodes) else _ROUND_S
    deadline_s = inquiry.deadline_s or round_s * inquiry.max_rounds
    least = len(inquiry.nodes) * (asking_tokens(inquiry.question, inquiry.context) + _SHORTEST_ANSWER_TOKENS)
    if inquiry.tokens is not None and inquiry.tokens < least:
        raise Error(Code.MALFORMED, f"one round takes about {least:,} tokens, and the budget is {inquiry.tokens:,}")
    worthwhile, reasons = advise(
        inquiry.question, deadline_s=deadline_s, nodes=len(nodes), families=len(set(families.values()))
    )
    opened = ConsultationOpened(
        id,
        by,
        str(digests[0]),
        digests[1],
        inquiry.nodes,
        inquiry.widen,
        inquiry.territories,
        families,
        inquiry.mode,
        inquiry.max_rounds,
        inquiry.isolation,
        deadline_s,
        inquiry.tokens,
    )
    return opened, Advice(worthwhile, tuple(reasons))


def _node(name: str, inquiry: Inquiry, directory: Directory) -> Member:
    if name not in directory.members:
        raise Error(Code.UNKNOWN_MEMBER, f"{name[:80]!r} is not enrolled; {suggestion(name, directory.members)}")
    if not directory.serves(name):
        raise Error(Code.UNKNOWN_MEMBER, f"{name} has been revoked, and cannot be asked")
    node = directory.members[name]
    if lacking := [tag for tag in inquiry.territories if tag not in node.territories]:
        raise Error(
            Code.NO_TERRITORY,
            f"{name} lacks the territory {', '.join(map(repr, lacking))}, so it would only guess; leave it out, or"
            f" tag it with `ayenay member update {name} --territory ...`",
        )
    return node


def check_room(by: str, open_now: int) -> None:
    if open_now >= limits.OPEN_CONSULTATIONS:
        raise Error(Code.TOO_MANY_OPEN, f"{by} is at the limit of {limits.OPEN_CONSULTATIONS} open consultations")


def is_same(opened: ConsultationOpened, inquiry: Inquiry) -> bool:
    """Whether a retry asks on the same terms."""
    terms = ("nodes", "widen", "territories", "mode", "max_rounds", "isolation", "tokens")
    same = all(getattr(opened, term) == getattr(inquiry, term) for term in terms)
    return same and inquiry.deadline_s in (None, opened.deadline_s)


def asking_tokens(*shown: object) -> int:
    return _FRAME_TOKENS + tokens_in(*shown)


def ask(
    run: Run, now: datetime, input_tokens: int, tainted: tuple[str, ...] = (), unrecorded_tokens: int = 0
) -> NodesAsked | None:
    """The next turn, or None if the budget does not reach. A node that gave no answer is not waited for again."""
    opened, last = run.opened, run.turns[-1] if run.turns else None
    round = last.asked.round + (not tainted) if last else 1
    nodes = (*last.answered, *(opened.widen if round == 2 and not tainted else ())) if last else opened.nodes
    rounds_left, max_tokens = opened.max_rounds - round + 1, None
    if opened.tokens is not None:
        left = opened.tokens - run.spent - unrecorded_tokens
        shares = (left // (len(nodes) * n) - input_tokens for n in range(rounds_left, 0, -1))
        if (max_tokens := next((each for each in shares if each >= _SHORTEST_ANSWER_TOKENS), None)) is None:
            return None
    # Once a node has seen what it should not, no later round is relaxed either.
    isolation = Isolation.STRICT if tainted else last.asked.isolation if last else opened.isolation
    due_at = now + (run.deadline - now) / rounds_left
    return NodesAsked(run.id, len(run.turns) + 1, round, nodes, isolation, due_at, input_tokens, max_tokens, tainted)


def call_for_people(asked: NodesAsked, by: str, directory: Directory) -> AlertRaised | None:
    if people := [node for node in asked.nodes if directory.members[node].kind is Kind.HUMAN and node != by]:
        text = f"{by} asks {', '.join(people)} a question ({asked.id[:8]}). `ayenay inbox` shows it."
        return AlertRaised("needs_a_person", "", text)
    return None


def check_asked(run: Run, node: str, turn: int) -> None:
    """A stranger learns nothing of how it stands."""
    if not 1 <= turn <= len(run.turns) or node not in run.turns[turn - 1].asked.nodes:
        raise Error(Code.FORBIDDEN, f"{node} was not asked this question")


def check_awaited(run: Run, node: str, turn: int) -> None:
    check_asked(run, node, turn)
    if turn != len(run.turns) or node not in run.turn.waiting_on:
        why = f"{node} has answered" if node in run.turns[turn - 1].heard else "its round has closed"
        raise Error(Code.WRONG_STATE, f"the question of {run.id} no longer waits: {why}")


def answer(run: Run, node: str, turn: int, digest: str | None, cause: str | None, tokens: int) -> NodeAnswered:
    check_awaited(run, node, turn)
    return NodeAnswered(run.id, node, turn, tokens, digest, cause)


def close(run: Run, now: datetime) -> AnswersClosed | None:
    """What is due once all have answered, or the time is up."""
    due = run.stage is Stage.ASKING and (not run.turn.waiting_on or now >= run.turn.asked.due_at)
    return AnswersClosed(run.id, run.turn.asked.turn) if due else None


def stop(run: Run, directory: Directory, by: str) -> AnswersClosed | None:
    if directory.member(by).name != run.opened.by:
        directory.member_with(by, Role.ADMIN, to="stop another member's consultation")
    return None if run.ended or (run.turn.closed and run.turn.closed.by) else AnswersClosed(run.id, len(run.turns), by)
