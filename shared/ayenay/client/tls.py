"""Whom a connection trusts, and what to say when the server is somebody else."""

import os
import ssl
from pathlib import Path

from ayenay.core.texts import to_text
from ayenay.wire.errors import Code, Error

# OpenSSL's X509_V_ERR_HOSTNAME_MISMATCH and X509_V_ERR_IP_ADDRESS_MISMATCH.
_WRONG_HOST = (62, 64)
# X509_V_ERR_CERT_NOT_YET_VALID and X509_V_ERR_CERT_HAS_EXPIRED.
_WRONG_TIME = (9, 10)


def is_secure(broker_urls: str) -> bool:
    return any(url.strip().startswith(("tls://", "wss://")) for url in broker_urls.split(","))


def read_ca(path: Path | None = None) -> str | None:
    """The certificates in this PEM file, or else in the one that AYENAY_CA names."""
    if not (named := path or os.environ.get("AYENAY_CA")):
        return None
    try:
        text = to_text(Path(named).expanduser().read_bytes())
    except (OSError, ValueError) as error:
        raise Error(Code.BAD_SETTINGS, f"cannot read the CA in {named}: {error}") from None
    if not (found := certificates(text)):
        raise Error(Code.BAD_SETTINGS, f"{named} holds no PEM certificate, so it cannot be the CA")
    return found


def certificates(text: str) -> str | None:
    """The PEM certificates in a text, without whatever surrounds them, such as a private key."""
    begin, end = ssl.PEM_HEADER, ssl.PEM_FOOTER
    bodies = ("\n".join(piece.partition(end)[0].split()) for piece in text.split(begin)[1:])
    return "".join(f"{begin}\n{body}\n{end}\n" for body in bodies) or None


def trusting(ca: str | None, *, system_too: bool = False) -> ssl.SSLContext:
    """It checks the certificate and the host name. With no CA, it trusts the system's."""
    try:
        context = ssl.create_default_context(cadata=ca)
    except (ssl.SSLError, TypeError) as error:
        raise Error(Code.BAD_SETTINGS, f"the CA's certificate is damaged: {error}") from None
    if ca and system_too:
        context.load_default_certs()
    return context


def distrust(server: str, error: ssl.SSLCertVerificationError) -> Error:
    if error.verify_code in _WRONG_HOST:
        remedy = "connect by a name that the certificate lists, or issue one that lists this name"
    elif error.verify_code in _WRONG_TIME:
        remedy = "check this machine's clock, or renew the certificate"
    else:
        remedy = "set AYENAY_CA to the CA that signed it"
    return Error(Code.BAD_SETTINGS, f"the certificate of {server} is refused ({error.verify_message}); {remedy}")
