"""Digests and vote signatures. docs/wire.md gives the same recipes for other languages."""

import hmac
import secrets
from hashlib import sha256

from nacl.bindings import crypto_sign_open
from nacl.exceptions import CryptoError
from nacl.signing import SigningKey

from ayenay.wire.words import Attachment, Keys

_BALLOT_KEY_LABEL = b"ayenay ballot key v1"
# A signature of this shows which of its keys a member holds. The broker shows who sent it.
LOGIN_STATEMENT = b"ayenay login v1\n"


def attach(*texts: str | None) -> tuple[list[str | None], dict[str, Attachment]]:
    """Salt some texts. Gives the digest of each, or None for an empty one, and the attachments by digest."""
    digests: list[str | None] = []
    attachments = {}
    for text in texts:
        digest = None
        if text:
            attachment = Attachment(secrets.token_hex(16), text)
            attachments[digest := attachment_digest(attachment)] = attachment
        digests.append(digest)
    return digests, attachments


def attachment_digest(attachment: Attachment) -> str:
    return sha256((attachment.salt + attachment.text).encode()).hexdigest()


def entry_digest(entry: bytes) -> str:
    return sha256(entry).hexdigest()


def ballot_key(seed: bytes) -> SigningKey:
    """A key apart from the broker's, so that no challenge from a broker can be passed off as a vote."""
    return SigningKey(hmac.digest(seed, _BALLOT_KEY_LABEL, "sha256"))


def vote_statement(
    deployment: str,
    proposal: str,
    round: int,
    vote: str,
    confidence: str | None,
    reason: str | None,
    remarks: str | None = None,
    review_at: int | None = None,
    attested_for: str | None = None,
) -> bytes:
    """The text that a vote's signature covers. `proposal`, `reason` and `remarks` are digests.

    The gateway has one key for all members, so what it attests names the member too.
    """
    text = (
        "ayenay vote v1\n"
        f"deployment {deployment}\n"
        f"proposal {proposal}\n"
        f"round {round}\n"
        f"vote {vote}\n"
        f"confidence {confidence or '-'}\n"
        f"reason {reason or '-'}\n"
    )
    if remarks:
        text += f"remarks {remarks}\n"
    if review_at is not None:
        text += f"review {review_at}\n"
    if attested_for:
        text += f"attested for {attested_for}\n"
    return text.encode()


def token_hash(token: bytes) -> bytes:
    """A token is 256 random bits, so it needs neither a salt nor a slow hash."""
    return sha256(token).digest()


def token_statement(digest: str) -> bytes:
    return f"ayenay token v1\nhash {digest}\n".encode()


def keys_statement(member: str, keys: Keys) -> bytes:
    return f"ayenay keys v1\nmember {member}\nbroker {keys.broker}\nballot {keys.ballot.hex()}\n".encode()


def is_signed(key: bytes, statement: bytes, signature: bytes) -> bool:
    # libsodium reads fixed lengths, and the binding does not check them.
    if len(key) != 32 or len(signature) != 64:
        return False
    try:
        crypto_sign_open(signature + statement, key)
    except CryptoError:
        return False
    return True
