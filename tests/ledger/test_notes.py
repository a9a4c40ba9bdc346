from base64 import b64encode

import pytest

from ayenay.core.checkpoints import Checkpoint, follow_handovers, handover_text
from ayenay.core.notes import Note, Signer, VerifierKey
from tests.support.deployment import refused
from tests.support.vectors import load

FIRST, SECOND, THIRD, STRANGER = (Signer("log", bytes([n]) * 32) for n in range(4))
CHECKPOINT = Checkpoint("log", 7, bytes(32))


def test_the_known_note_and_checkpoint():
    vectors = load("c2sp_notes.json")
    signed, known = vectors["signed_note"], vectors["checkpoint_parse_only"]
    key = VerifierKey.parse(signed["verifier_key"])

    assert str(key) == signed["verifier_key"]
    assert Note.parse(signed["note"], "it").is_signed_by(key)
    assert not Note.parse(signed["note"].replace("example message", "other message"), "it").is_signed_by(key)
    parsed = Checkpoint.unchecked(known["note"])
    assert (parsed.origin, parsed.size, b64encode(parsed.root).decode()) == (
        known["origin"],
        known["size"],
        known["root_base64"],
    )


def test_a_checkpoint_opens_under_its_key_also_with_a_witnesss_signature():
    note = FIRST.sign(CHECKPOINT.text())
    cosigned = note + Signer("witness", bytes(32)).sign(CHECKPOINT.text()).splitlines()[-1] + "\n"

    assert Checkpoint.open(cosigned, [VerifierKey.parse(str(FIRST.key))]) == CHECKPOINT
    with refused("unverified"):
        Checkpoint.open(note, [SECOND.key])


@pytest.mark.parametrize(
    "damage",
    [
        lambda note: note.replace("\n7\n", "\n8\n"),
        lambda note: note.replace("\n\n", "\n"),
        lambda note: note.rstrip("\n"),
        lambda note: note.split("\u2014")[0],
        lambda note: note[:-9] + "\n",
        lambda _: FIRST.sign(CHECKPOINT.text().replace("\n7\n", "\n07\n")),
        lambda _: FIRST.sign(Checkpoint("another log", 7, bytes(32)).text()),
    ],
)
def test_a_damaged_checkpoint_is_refused(damage):
    with refused("unverified"):
        Checkpoint.open(damage(FIRST.sign(CHECKPOINT.text())), [FIRST.key])


def test_trust_follows_handovers_forward_and_never_back():
    def handover(old, new):
        return old.sign(handover_text(old.key, new.key))

    chain = [handover(FIRST, SECOND), handover(SECOND, THIRD)]

    assert follow_handovers([FIRST.key], chain) == ([THIRD.key], [FIRST.key, SECOND.key])
    assert follow_handovers([THIRD.key], [handover(STRANGER, THIRD)]) == ([THIRD.key], [])
    assert follow_handovers([FIRST.key], [*chain, handover(FIRST, STRANGER)])[0] == [THIRD.key]
    with refused("unverified"):
        follow_handovers([FIRST.key], [STRANGER.sign(handover_text(FIRST.key, STRANGER.key))])
