"""The Merkle tree of RFC 6962, and its proofs. A span is the leaves from `start` up to, not including, `end`."""

from collections.abc import Sequence
from hashlib import sha256

Span = tuple[int, int]

EMPTY_ROOT = sha256().digest()
HASH_BYTES = 32


def leaf_hash(entry: bytes) -> bytes:
    return sha256(b"\0" + entry).digest()


def node_hash(left: bytes, right: bytes) -> bytes:
    return sha256(b"\1" + left + right).digest()


def fold(subtrees: Sequence[bytes]) -> bytes:
    """The hash of a span, from those of its perfect subtrees, largest first."""
    if not subtrees:
        return EMPTY_ROOT
    result = subtrees[-1]
    for left in reversed(subtrees[:-1]):
        result = node_hash(left, result)
    return result


def perfect_subtrees(start: int, end: int) -> list[tuple[int, int]]:
    """The height and index of each perfect subtree of a span that is a node of the tree, largest first."""
    subtrees = []
    while start < end:
        height = (end - start).bit_length() - 1
        subtrees.append((height, start >> height))
        start += 1 << height
    return subtrees


class Frontier:
    """The root of a growing tree, in logarithmic memory."""

    def __init__(self) -> None:
        self.size = 0
        self._subtrees: list[bytes] = []

    def append(self, leaf: bytes) -> None:
        carry = self.size
        while carry & 1:
            leaf = node_hash(self._subtrees.pop(), leaf)
            carry >>= 1
        self._subtrees.append(leaf)
        self.size += 1

    def root(self) -> bytes:
        return fold(self._subtrees)


def inclusion_spans(index: int, size: int) -> list[Span]:
    """The spans whose hashes prove a leaf, from the leaf upward."""
    return _descend(index + 1, size, to_a_leaf=True)[1]


def consistency_spans(old_size: int, size: int) -> list[Span]:
    """The spans whose hashes prove that a tree of `old_size` leaves is the start of this one."""
    last, siblings = _descend(old_size, size, to_a_leaf=False)
    # If the old tree is a node of the new one, the verifier already has its hash.
    return siblings if last[0] == 0 else [last, *siblings]


def is_included(index: int, size: int, leaf: bytes, proof: Sequence[bytes], root: bytes) -> bool:
    if not (0 <= index < size and _are_hashes(leaf, root, *proof)):
        return False
    spans = inclusion_spans(index, size)
    if len(spans) != len(proof):
        return False
    for (start, _), sibling in zip(spans, proof, strict=True):
        leaf = node_hash(sibling, leaf) if start < index else node_hash(leaf, sibling)
    return leaf == root


def is_consistent(old_size: int, size: int, old_root: bytes, proof: Sequence[bytes], root: bytes) -> bool:
    """An empty tree starts every tree, so a proof from size 0 shows nothing and is refused."""
    if not (0 < old_size <= size and _are_hashes(old_root, root, *proof)):
        return False
    last, siblings = _descend(old_size, size, to_a_leaf=False)
    hashes = [old_root, *proof] if last[0] == 0 else proof
    if len(hashes) != len(siblings) + 1:
        return False
    old = new = hashes[0]
    for (start, _), sibling in zip(siblings, hashes[1:], strict=True):
        if start < old_size:
            old, new = node_hash(sibling, old), node_hash(sibling, new)
        else:
            new = node_hash(new, sibling)
    return old == old_root and new == root


def _descend(edge: int, size: int, to_a_leaf: bool) -> tuple[Span, list[Span]]:
    """Walk from the root to the largest node, or the leaf, that ends at `edge`. Gives it and its path's siblings."""
    start, end, siblings = 0, size, []
    while (end - start > 1) if to_a_leaf else (end != edge):
        middle = start + (1 << ((end - start - 1).bit_length() - 1))
        if edge <= middle:
            siblings.append((middle, end))
            end = middle
        else:
            siblings.append((start, middle))
            start = middle
    return (start, end), siblings[::-1]


def _are_hashes(*hashes: bytes) -> bool:
    return all(len(each) == HASH_BYTES for each in hashes)
