"""What has been committed. It is all that outlives a restart, and each batch decodes its cases from it afresh."""

from datetime import datetime
from typing import NamedTuple

import msgspec

from ayenay.core import merkle
from ayenay.core.checkpoints import Checkpoint, attestation_hash, attestation_text
from ayenay.core.directory import Change, Directory
from ayenay.core.notes import Signer
from ayenay.wire.entries import decode_entry
from ayenay.wire.ledger import Head, Line, Manifest
from ayenay_services.quorum.case import Case
from ayenay_services.quorum.degraded.precedents import Precedents
from ayenay_services.quorum.degraded.rules import waits_for
from ayenay_services.quorum.docket import Arrival, Docket
from tests.support.commands import DEPLOYMENT

SIGNER = Signer(DEPLOYMENT, bytes(32))

_encode = msgspec.json.Encoder().encode
_decode_case = msgspec.json.Decoder(Case).decode


class Row(NamedTuple):
    """`case` stands for the columns that queries read, and is never changed."""

    record: bytes
    case: Case
    wake_at: datetime | None
    asked: list[str]
    waits_for: str | None
    is_open: bool


class Database:
    def __init__(self):
        self.entries, self.texts, self.rows = [], {}, {}
        self.directory = Directory()
        # When each member last signed a vote.
        self.work = {}
        self._budgets, self._objections = {}, {}

    def docket(self, batch, wants, silent, unwatched, weights):
        arrivals = [want for want in wants if isinstance(want, Arrival)]
        ids = [want for want in wants if isinstance(want, str)] + [each.amends for each in arrivals]
        for each in arrivals:
            ids += [
                id
                for id, row in self.rows.items()
                if row.case.key == each.key or (each.joins and row.case.identity == each.identity)
            ]
        cases = [_decode_case(self.rows[id].record) for id in dict.fromkeys(ids) if id in self.rows]
        failed = [(fingerprint, id, at) for id, (fingerprint, at) in self._objections.items() if at and arrivals]
        precedents = Precedents(failed)
        if self.directory.degraded("ops"):
            objected = [fingerprint for fingerprint, _ in self._objections.values()]
            precedents = Precedents(failed, self._budgets.values(), objected, unwatched)
        return Docket(batch, cases, {}, silent, precedents, weights.items())

    def commit(self, docket, texts):
        self.texts |= texts
        self.append(docket.batch)
        for id, case in docket.changed.items():
            proposal = case.proposal
            self.rows[id] = Row(
                _encode(case), case, proposal.wake_at, sorted(case.asked()), waits_for(proposal), proposal.is_open
            )
        for who, grant in docket.precedents.new_grants.items():
            self._budgets[who] = (*who, grant.episode, grant.spent)
        for fingerprint, _, id, failed_at in docket.precedents.new_objections.values():
            self._objections[id] = fingerprint, self._objections.get(id, (None, None))[1] or failed_at
        self.work |= dict.fromkeys(docket.voters, docket.batch.now)

    def append(self, batch):
        self.entries += batch.entries
        self._govern(entry.event for entry, _ in batch.entries)

    def reload_directory(self):
        self.directory = Directory()
        self._govern(decode_entry(body).event for entry, body in self.entries if isinstance(entry.event, Change))

    def is_sealed(self, entry):
        since = entry.event.sealed and self.rows[entry.event.id].case.proposal.sealed_since
        return bool(since) and entry.seq > since

    def export(self):
        """The lines that `ayenay ledger export` would write."""
        tree, lines, sealed = merkle.Frontier(), [], []
        for entry, body in self.entries:
            tree.append(leaf := merkle.leaf_hash(body))
            if self.is_sealed(entry):
                sealed.append(entry.seq)
                lines.append(Line(entry.seq, leaf))
            else:
                texts = tuple(self.texts[digest] for digest in entry.event.attachments if digest)
                lines.append(Line(entry.seq, leaf, body.decode(), texts))
        checkpoint = Checkpoint(DEPLOYMENT, tree.size, tree.root())
        attestation = SIGNER.sign(attestation_text(checkpoint, "export", attestation_hash(sealed)))
        manifest = Manifest("ayenay-export-1", Head(SIGNER.sign(checkpoint.text()), []), sealed, attestation)
        return list(map(_encode, [manifest, *lines]))

    def _govern(self, events):
        for event in events:
            if isinstance(event, Change):
                self.directory = self.directory.after(event)
