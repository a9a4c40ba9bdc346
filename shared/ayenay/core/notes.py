"""C2SP signed notes with Ed25519 keys: a text, a blank line, and one line for each signature."""

import re
from base64 import b64decode, b64encode
from hashlib import sha256
from typing import Self

from msgspec import Struct
from nacl.signing import SigningKey

from ayenay.core.signing import is_signed
from ayenay.wire.errors import Code, Error

_ED25519 = b"\1"
_BASE64 = r"(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?"
_KEY = re.compile(r"([^\s+]+)\+([0-9a-f]{8})\+([A-Za-z0-9+/]{44})")
_SIGNATURE = re.compile(rf"\u2014 ([^\s+]+) ({_BASE64})")
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\ud800-\udfff]")
_NOTE_CHARACTERS = 64 * 1024


class VerifierKey(Struct, frozen=True):
    name: str
    public: bytes

    @classmethod
    def parse(cls, text: str) -> Self:
        if found := _KEY.fullmatch(text.strip()):
            material = b64decode(found[3])
            key = cls(found[1], material[1:])
            if material[:1] == _ED25519 and key.id.hex() == found[2]:
                return key
        raise Error(Code.MALFORMED, f"{text[:120]!r} is not a verifier key, as `ayenay ledger key` prints one")

    @property
    def id(self) -> bytes:
        return sha256(self.name.encode() + b"\n" + _ED25519 + self.public).digest()[:4]

    def __str__(self) -> str:
        return f"{self.name}+{self.id.hex()}+{b64encode(_ED25519 + self.public).decode()}"


class Signer:
    def __init__(self, name: str, seed: bytes) -> None:
        self._secret = SigningKey(seed)
        self.key = VerifierKey(name, bytes(self._secret.verify_key))

    def sign(self, text: str) -> str:
        """`text` ends with a newline."""
        signature = self.key.id + self._secret.sign(text.encode()).signature
        return f"{text}\n\u2014 {self.key.name} {b64encode(signature).decode()}\n"


class Note(Struct, frozen=True):
    """Parsed, and not yet to be believed."""

    text: str
    signatures: list[tuple[str, bytes]]

    @classmethod
    def parse(cls, note: str, what: str) -> Self:
        text, blank, tail = note.rpartition("\n\n")
        well_formed = blank and tail.endswith("\n") and len(note) <= _NOTE_CHARACTERS and not _CONTROL.search(note)
        lines = [_SIGNATURE.fullmatch(line) for line in tail[:-1].split("\n")] if well_formed else [None]
        if not all(lines):
            raise Error(Code.UNVERIFIED, f"{what} is not a signed note")
        return cls(text + "\n", [(line[1], b64decode(line[2])) for line in lines if line])

    def is_signed_by(self, key: VerifierKey) -> bool:
        """Signatures by other keys, such as a witness's, are passed over."""
        ours = [signature[4:] for name, signature in self.signatures if (name, signature[:4]) == (key.name, key.id)]
        return bool(ours) and all(is_signed(key.public, self.text.encode(), signature) for signature in ours)
