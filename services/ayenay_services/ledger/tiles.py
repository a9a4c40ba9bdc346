"""The tree as tiles of 256 hashes, so that a proof needs a handful of rows at any size."""

from collections.abc import Iterable
from functools import lru_cache

from ayenay.core import merkle
from ayenay.core.merkle import HASH_BYTES, Span

_HEIGHT = 8
_FULL_BYTES = HASH_BYTES << _HEIGHT

# A tile's level and index.
Place = tuple[int, int]


def places(spans: Iterable[Span]) -> set[Place]:
    """The tiles that the hashes of these spans are made from."""
    return {_locate(*subtree)[0] for span in spans for subtree in merkle.perfect_subtrees(*span)}


class Tiles:
    def __init__(self, tiles: dict[Place, bytes]) -> None:
        self.tiles = tiles
        self.changed: set[Place] = set()

    def hash(self, span: Span) -> bytes:
        return merkle.fold([self._subtree(*subtree) for subtree in merkle.perfect_subtrees(*span)])

    def append(self, size: int, hashes: bytes, level: int = 0) -> None:
        """Add hashes to a level that has `size` of them. It needs the tiles of the span from 0 to `size`."""
        index, completed = size >> _HEIGHT, b""
        hashes = self.tiles.get((level, index), b"")[: size % (1 << _HEIGHT) * HASH_BYTES] + hashes
        for number, start in enumerate(range(0, len(hashes), _FULL_BYTES), index):
            tile = self.tiles[level, number] = hashes[start : start + _FULL_BYTES]
            self.changed.add((level, number))
            if len(tile) == _FULL_BYTES:
                completed += _root(tile)
        if completed:
            self.append(index, completed, level + 1)

    def _subtree(self, height: int, index: int) -> bytes:
        place, start, count = _locate(height, index)
        return _kept_root(self.tiles.get(place, b"")[start * HASH_BYTES : (start + count) * HASH_BYTES])


def _locate(height: int, index: int) -> tuple[Place, int, int]:
    """A perfect subtree's tile, and the first and the number of the hashes in it that it stands on."""
    level, within = divmod(height, _HEIGHT)
    tile, start = divmod(index << within, 1 << _HEIGHT)
    return (level, tile), start, 1 << within


def _root(hashes: bytes) -> bytes:
    row = [hashes[start : start + HASH_BYTES] for start in range(0, len(hashes), HASH_BYTES)]
    while len(row) > 1:
        row = list(map(merkle.node_hash, row[::2], row[1::2]))
    return row[0] if row else b""


# Proofs share the tree's upper levels, its right edge, and the paths to members and the policy. At most 4 MB.
_kept_root = lru_cache(maxsize=512)(_root)
