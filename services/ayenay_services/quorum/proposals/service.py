"""Wires proposing and withdrawing."""

import secrets

from msgspec.structs import replace

from ayenay.client import tracing
from ayenay.core import signing, values
from ayenay.core.directory import Directory
from ayenay.core.names import INTENT
from ayenay.core.procedures.grants import undermined
from ayenay.wire.entries import GrantExpired, ProposalOpened, SummaCited
from ayenay.wire.errors import Code, Error
from ayenay.wire.quorum import Decision, Propose, ProposeFor, Standing, Withdraw
from ayenay.wire.words import State
from ayenay_services.platform.batch import Texts, read_entries, read_texts
from ayenay_services.platform.scanning import aside
from ayenay_services.quorum import queries, views
from ayenay_services.quorum.case import Case
from ayenay_services.quorum.desk import Desk
from ayenay_services.quorum.docket import Arrival, Docket
from ayenay_services.quorum.proposals import rules
from ayenay_services.quorum.proposals.rules import Content


class Proposals:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._deployment = desk.runtime.identity.deployment
        desk.runtime.bus.route(Propose, self.propose)
        desk.runtime.bus.route(ProposeFor, self.propose_for)
        desk.runtime.bus.route(Withdraw, self.withdraw)

    async def propose_for(self, sender: str, request: ProposeFor) -> str:
        if sender != INTENT:
            raise Error(Code.FORBIDDEN, "only the intent service may ask this")
        return (await self.propose(request.proposer, request.proposal, request.intent)).id

    async def propose(self, sender: str, request: Propose, intent: str | None = None) -> Decision:
        if request.amends is not None:
            request = replace(request, amends=await self._desk.whole_id(sender, request.amends))
        size = len(request.args) + len(request.facts) + (len(request.undo.args) if request.undo else 0)
        content = await aside(size, rules.read_content, request, self._desk.redactor)
        if intent:
            content = replace(content, intent=intent)
        if request.cites:
            async with self._desk.runtime.reading(sender) as (db, _):
                content = replace(content, cites=dict([await queries.summa(db, id, sender) for id in request.cites]))
        digests, texts = signing.attach(*content.texts())
        args = values.fingerprint(content.args.value)
        # No name holds a space or a colon, so a key is never taken for a nonce.
        key = f"{INTENT if intent else sender} {request.key}" if request.key else f"{sender}:{request.nonce}"
        fingerprint = values.action_fingerprint(content.action, args)
        arrival = Arrival(sender, key, not request.key, content.identity(sender, args), fingerprint, content.amends)
        draft = rules.Draft(secrets.token_hex(10), self._deployment, sender, content, digests)

        def step(docket: Docket) -> tuple[Case, Docket]:
            docket.directory.check_proposer(sender)
            if case := _join(docket, arrival, content):
                return case, docket
            return open_case(docket, draft, texts, arrival, trace if tracing.is_sampled(trace) else None), docket

        with tracing.span("open", attributes={"ayenay.action": content.action}):
            trace = tracing.traceparent()
            case, docket = await self._desk.journal.submit(arrival, step)
        if case.proposal.id == draft.id:
            return _reply(case, docket.directory, docket.opened[draft.id].entry, texts)
        return await self._found_again(case, docket.directory, content)

    async def withdraw(self, sender: str, request: Withdraw) -> Standing:
        return await self._desk.command(
            sender, request.id, lambda case, docket: rules.withdraw(case.proposal, docket.directory, sender)
        )

    async def _found_again(self, case: Case, directory: Directory, content: Content) -> Decision:
        async with self._desk.runtime.reads.connection() as db:
            texts = await read_texts(db, case.text_seqs())
            [entry] = (await read_entries(db, [case.proposal.seq])).values()
        if part := _difference(case.proposal.opened, texts, content):
            raise Error(Code.CONFLICT, f"this key already names {case.proposal.id}, which differs in its {part}")
        return _reply(case, directory, entry, texts)


def open_case(docket: Docket, draft: rules.Draft, texts: Texts, arrival: Arrival, trace: str | None) -> Case:
    original = docket.case(arrival.amends) if arrival.amends else None
    tries, now = docket.precedents.failed(arrival.fingerprint), docket.batch.now
    if original:
        rules.check_amendable(original.proposal, draft.proposer)
        # It counts whatever its votes are, since they may be sealed and a refusal must not tell of them.
        if original.fingerprint == arrival.fingerprint:
            tries = {original.proposal.id: now} | tries
    undecided = docket.undecided(draft.proposer)
    event = rules.open_proposal(draft, docket.directory, now, undecided, docket.silent, tries, docket.weights)
    if original:
        for consequence in rules.amend(original.proposal, event):
            docket.record(original, consequence)
    if failed := docket.precedents.failed(arrival.fingerprint):
        event = rules.with_objections(event, failed)
    case = docket.open(event, texts, arrival, trace)
    for id in event.cites:
        docket.batch.append(SummaCited(id, event.id, tuple(sorted(case.proposal.parties()))))
    return case


def _join(docket: Docket, arrival: Arrival, content: Content) -> Case | None:
    """The case that this request finds again. A grant that can no longer be claimed makes way for a new vote."""
    case = docket.earlier(arrival)
    if case is None or case.key == arrival.key or not case.proposal.unspent or case.proposal.under_appeal:
        return case
    if problem := undermined(case.proposal, docket.directory, lambda: content.args.value):
        docket.record(case, GrantExpired(case.proposal.id, problem.message))
        return None
    return case


def _difference(opened: ProposalOpened, texts: Texts, content: Content) -> str | None:
    """The first part in which the content differs. What has been erased cannot be compared."""
    if (opened.action, opened.undo_action) != (content.action, content.undo_action):
        return "action" if opened.action != content.action else "undo"
    if opened.amends != content.amends:
        return "link to the proposal that it amends"
    if opened.cites != content.cites:
        return "citations"
    parts = ("arguments", "rationale", "undo", "facts")
    for part, digest, text in zip(parts, opened.attachments, content.texts(), strict=True):
        if digest is None or text is None:
            same = digest is None and text is None
        elif digest not in texts or texts[digest].text == text:
            same = True
        else:
            same = part != "rationale" and values.same(values.decode(texts[digest].text), values.decode(text))
        if not same:
            return part
    return None


def _reply(case: Case, directory: Directory, entry: bytes, texts: Texts) -> Decision:
    proposal, proposer = case.proposal, case.proposal.opened.proposer
    votes_too = (proposal.state is State.PENDING or proposal.opened.rule.shadow) and proposer in proposal.awaited()
    ballot = views.ballot(case, len(proposal.rounds), entry, texts) if votes_too else None
    return views.decision(case, proposer, directory, texts, ballot)
