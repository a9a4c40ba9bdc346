"""A deployment's own certificate authority, and the one certificate that its servers share."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from ayenay.client.credentials import write_private
from ayenay.wire.errors import Code, Error

_CA_LIFE = timedelta(days=20 * 365)
# The longest that Apple's systems accept.
_SERVER_LIFE = timedelta(days=824)
# Another machine's clock may be behind.
_BACKDATED = timedelta(days=1)
_PEM = serialization.Encoding.PEM


def issue(folder: Path, hosts: Iterable[str]) -> None:
    """Make or reuse `ca.pem` and `ca.key`, and write a new `server.pem` and `server.key` for these hosts."""
    names = x509.SubjectAlternativeName([_alternative_name(host) for host in dict.fromkeys(hosts)])
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    ca, ca_key = _read_ca(folder) if (folder / "ca.pem").exists() else _make_ca(folder)
    key = ec.generate_private_key(ec.SECP256R1())
    # The brokers of a cluster are each other's clients.
    uses = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH])
    draft = (
        _draft(_name("ayenay"), ca.subject, key, _SERVER_LIFE, is_ca=False)
        .add_extension(names, critical=False)
        .add_extension(uses, critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(ca_key.public_key()), critical=False)
    )
    _write(folder / "server", draft.sign(ca_key, hashes.SHA256()), key)


def _read_ca(folder: Path) -> tuple[x509.Certificate, ec.EllipticCurvePrivateKey]:
    try:
        ca = x509.load_pem_x509_certificate((folder / "ca.pem").read_bytes())
        key = serialization.load_pem_private_key((folder / "ca.key").read_bytes(), None)
    except (OSError, ValueError, TypeError) as error:
        raise Error(Code.BAD_SETTINGS, f"cannot read the CA in {folder}: {error}") from None
    if not isinstance(key, ec.EllipticCurvePrivateKey) or key.public_key() != ca.public_key():
        raise Error(Code.BAD_SETTINGS, f"ca.key in {folder} is not the elliptic-curve key of ca.pem")
    return ca, key


def _make_ca(folder: Path) -> tuple[x509.Certificate, ec.EllipticCurvePrivateKey]:
    key = ec.generate_private_key(ec.SECP256R1())
    # Two deployments' CAs may meet in one trust store, which looks them up by name.
    name = _name(f"ayenay CA {x509.SubjectKeyIdentifier.from_public_key(key.public_key()).digest.hex()[:12]}")
    ca = _draft(name, name, key, _CA_LIFE, is_ca=True).sign(key, hashes.SHA256())
    _write(folder / "ca", ca, key)
    return ca, key


def _draft(
    subject: x509.Name, issuer: x509.Name, key: ec.EllipticCurvePrivateKey, life: timedelta, *, is_ca: bool
) -> x509.CertificateBuilder:
    since = datetime.now(UTC) - _BACKDATED
    usage = x509.KeyUsage(
        digital_signature=True,
        key_cert_sign=is_ca,
        crl_sign=is_ca,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )
    return (
        x509.CertificateBuilder(issuer, subject, key.public_key(), x509.random_serial_number(), since, since + life)
        .add_extension(x509.BasicConstraints(is_ca, 0 if is_ca else None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _write(stem: Path, certificate: x509.Certificate, key: ec.EllipticCurvePrivateKey) -> None:
    """The key comes first, so that a certificate on disk always has one."""
    secret = key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    write_private(stem.with_suffix(".key"), secret)
    write_private(stem.with_suffix(".pem"), certificate.public_bytes(_PEM))
    stem.with_suffix(".pem").chmod(0o644)


def _name(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])


def _alternative_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(host))
    except ValueError:
        try:
            return x509.DNSName(host.encode("idna").decode())
        except UnicodeError:
            raise Error(Code.BAD_SETTINGS, f"{host!r} is neither an address nor a host name") from None
