from base64 import b64decode
from hashlib import sha256

from hypothesis import given
from hypothesis import strategies as st

from ayenay.core import merkle
from ayenay_services.ledger.tiles import Tiles, places
from tests.support.vectors import load


def naive_root(leaves):
    """The definition in RFC 6962, as it stands."""
    if len(leaves) <= 1:
        return leaves[0] if leaves else sha256().digest()
    split = 1
    while split * 2 < len(leaves):
        split *= 2
    return sha256(b"\1" + naive_root(leaves[:split]) + naive_root(leaves[split:])).digest()


LEAVES = [merkle.leaf_hash(b"%d" % n) for n in range(70_000)]


def hashes(spans):
    return [naive_root(LEAVES[start:end]) for start, end in spans]


def damaged(proof):
    yield [*proof, LEAVES[0]]
    for place in range(len(proof)):
        yield proof[:place] + proof[place + 1 :]
        yield [*proof[:place], sha256(proof[place]).digest(), *proof[place + 1 :]]


def decoded(proof):
    return [b64decode(each) for each in proof or ()]


def test_the_known_tree():
    vectors = load("merkle_tree.json")
    [roots] = [value for name, value in vectors.items() if name.startswith("root")]
    tree, found = merkle.Frontier(), [merkle.EMPTY_ROOT.hex()]
    for leaf in vectors["leaf_inputs_hex"]:
        tree.append(merkle.leaf_hash(bytes.fromhex(leaf)))
        found.append(tree.root().hex())
    assert found == roots


def test_the_known_inclusion_proofs():
    cases = load("merkle_inclusion.json")
    accepted = [
        case["id"]
        for case in cases
        if merkle.is_included(
            case["leafIdx"],
            case["treeSize"],
            b64decode(case["leafHash"]),
            decoded(case["proof"]),
            b64decode(case["root"]),
        )
    ]
    assert accepted == [case["id"] for case in cases if not case["wantErr"]]


def test_the_known_consistency_proofs():
    # One case's roots are not 32 bytes long, and we refuse those.
    cases = [
        case for case in load("merkle_consistency.json") if "sizes-are-equal-one-and-proof-is-empty" not in case["id"]
    ]
    accepted = [
        case["id"]
        for case in cases
        if merkle.is_consistent(
            case["size1"], case["size2"], b64decode(case["root1"]), decoded(case["proof"]), b64decode(case["root2"])
        )
    ]
    assert accepted == [case["id"] for case in cases if not case["wantErr"]]


@given(st.integers(1, 300), st.data())
def test_an_inclusion_proof_holds_for_its_leaf_and_nothing_else(size, data):
    index = data.draw(st.integers(0, size - 1))
    root, proof = naive_root(LEAVES[:size]), hashes(merkle.inclusion_spans(index, size))

    assert merkle.is_included(index, size, LEAVES[index], proof, root)
    assert not merkle.is_included(index, size, LEAVES[index + 1], proof, root)
    assert not merkle.is_included(index + 1, size, LEAVES[index], proof, root)
    assert not any(merkle.is_included(index, size, LEAVES[index], bad, root) for bad in damaged(proof))


@given(st.integers(1, 300), st.data())
def test_a_consistency_proof_holds_for_a_true_prefix_and_nothing_else(size, data):
    old_size = data.draw(st.integers(1, size))
    old, root = naive_root(LEAVES[:old_size]), naive_root(LEAVES[:size])
    proof = hashes(merkle.consistency_spans(old_size, size))

    assert merkle.is_consistent(old_size, size, old, proof, root)
    assert not merkle.is_consistent(old_size, size, naive_root(LEAVES[1 : old_size + 1]), proof, root)
    assert not any(merkle.is_consistent(old_size, size, old, bad, root) for bad in damaged(proof))


def grow(steps):
    """As the service does it: each step is given only the tiles that it asks for."""
    stored, size = {}, 0
    for step in steps:
        tiles = Tiles({place: stored[place] for place in places([(0, size)])})
        tiles.append(size, b"".join(LEAVES[size : size + step]))
        size += step
        stored |= {place: tiles.tiles[place] for place in tiles.changed}
        yield size, tiles.hash((0, size)), stored


@given(st.lists(st.integers(1, 300) | st.just(256), min_size=1, max_size=5), st.data())
def test_tiles_give_the_same_roots_and_proofs_however_they_grew(steps, data):
    for size, root, stored in grow(steps):
        assert root == naive_root(LEAVES[:size])
        spans = merkle.inclusion_spans(data.draw(st.integers(0, size - 1)), size)
        assert list(map(Tiles(stored).hash, spans)) == hashes(spans)


def test_tiles_carry_over_into_a_third_level():
    roots = {size: root for size, root, _ in grow([65_535, 1, 1, 4000])}
    assert roots == {size: naive_root(LEAVES[:size]) for size in (65_535, 65_536, 65_537, 69_537)}
