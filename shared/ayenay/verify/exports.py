"""Checks an export as a stream. This process hashes the lines, and deals the proposals out to the others."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from datetime import UTC, datetime

import msgspec

from ayenay.core import merkle
from ayenay.core.checkpoints import Checkpoint, attestation_hash
from ayenay.core.notes import VerifierKey
from ayenay.verify.findings import BadEntry, Report
from ayenay.verify.heads import TrustedHead, fork
from ayenay.verify.shards import Shards
from ayenay.wire.entries import Entry, ProvisionalGranted, decode_entry
from ayenay.wire.errors import Code, Error
from ayenay.wire.ledger import Line, Manifest

# Is told how many entries are done, and of how many.
Progress = Callable[[int, int], object]

_PROGRESS_EVERY = 4096


class _Subject(msgspec.Struct, gc=False):
    id: str | None = None
    spent: int = 0


class _Outline(msgspec.Struct, gc=False):
    at: datetime
    event: _Subject


_decode_line = msgspec.json.Decoder(Line).decode
_decode_outline = msgspec.json.Decoder(_Outline).decode


def verify_export(
    manifest: Manifest,
    lines: Iterable[str | bytes],
    keys: Collection[VerifierKey],
    saved: str | None = None,
    progress: Progress | None = None,
    processes: int = 1,
) -> Report:
    head = TrustedHead(manifest.head, keys)
    head.check_attestation(manifest.attestation, "export", attestation_hash(manifest.sealed))
    checkpoint, earlier = head.checkpoint, None if saved is None else head.open_saved(saved)
    with Shards(checkpoint.origin, processes) as shards:
        try:
            earlier_root = _scan(lines, checkpoint, set(manifest.sealed), earlier, shards, progress)
        except Error:
            # A shard may be about to find an earlier or more telling fault.
            shards.finish(complete=False)
            raise
        totals = shards.finish(complete=True)
    if earlier and earlier.root != earlier_root:
        raise fork(earlier)
    return Report(
        kind="export",
        deployment=checkpoint.origin,
        size=checkpoint.size,
        key=str(head.key),
        extends=earlier.size if earlier else None,
        votes=sum(each.votes for each in totals),
        attested=sum(each.attested for each in totals),
        verdicts=dict(sum((each.verdicts for each in totals), Counter[str]())),
        sealed=len(manifest.sealed),
        erased=sorted((erasure for each in totals for erasure in each.erased), key=lambda erasure: erasure.seq),
    )


def _scan(
    lines: Iterable[str | bytes],
    checkpoint: Checkpoint,
    sealed: set[int],
    earlier: Checkpoint | None,
    shards: Shards,
    progress: Progress | None,
) -> bytes | None:
    """Checks order, hashes and the root. Gives the root as it stood at the earlier checkpoint's size."""
    tree, earlier_root, latest = merkle.Frontier(), None, datetime.min.replace(tzinfo=UTC)
    spent: Counter[tuple[str, str, int]] = Counter()
    for text in lines:
        if text.isspace():
            continue
        seq = tree.size
        try:
            line = _decode_line(text)
            if line.seq != seq or seq == checkpoint.size:
                raise BadEntry(seq, _misplaced(line.seq, checkpoint.size))
            if line.entry is not None:
                body = line.entry.encode()
                if merkle.leaf_hash(body) != line.leaf:
                    raise BadEntry(seq, "its text does not match its hash")
                outline = _decode_outline(body)
                if outline.at < latest:
                    raise BadEntry(seq, "its time is before that of the entry before it")
                latest = outline.at
                if outline.event.spent:
                    _count_grant(decode_entry(body), spent)
                shards.deal(outline.event.id, seq, body, line.attachments)
            elif seq not in sealed or line.attachments or len(line.leaf) != merkle.HASH_BYTES:
                raise BadEntry(seq, "its text is left out, but the ledger did not attest that it is sealed")
        except (msgspec.DecodeError, RecursionError, TypeError) as error:
            raise BadEntry(seq, f"its line cannot be read: {error}") from None
        tree.append(line.leaf)
        if earlier and tree.size == earlier.size:
            earlier_root = tree.root()
        if progress and not seq % _PROGRESS_EVERY:
            progress(seq, checkpoint.size)
    if tree.size < checkpoint.size:
        raise BadEntry(tree.size, f"it is missing: the file ends here, and its checkpoint covers {checkpoint.size:,}")
    if tree.root() != checkpoint.root:
        raise Error(Code.UNVERIFIED, "the entries do not lead to the signed root: one was changed, along with its hash")
    return earlier_root


def _count_grant(entry: Entry, spent: Counter[tuple[str, str, int]]) -> None:
    """A shard checks a provisional grant's number against the budget, but sees too few to know that it is true."""
    if isinstance(grant := entry.event, ProvisionalGranted):
        spent[budget := (grant.council, grant.proposer, grant.episode)] += 1
        if grant.spent != spent[budget]:
            raise BadEntry(entry.seq, f"it is {grant.proposer}'s provisional grant {spent[budget]}, not {grant.spent}")


def _misplaced(found: int, size: int) -> str:
    if found >= size:
        return f"a line numbered {found} stands here, and the signed checkpoint covers only {size:,} entries"
    return f"entry {found} stands in its place, so entries were dropped, repeated or moved"
