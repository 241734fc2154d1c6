"""A certificate authority for one sandbox. It needs the sandbox extra, so import it only where it is used."""

import secrets
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from operator_app.sandbox.errors import SandboxError
from operator_app.sandbox.files import write_private

VALID_FOR = timedelta(days=365)
LOOPBACK = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1")), x509.DNSName("localhost")])
SERVER_OR_CLIENT = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH])


class Authority:
    """Writes its files to `directory`, replacing those of an earlier authority."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._name = _subject("sandbox")
        self._key = _generate_key()
        self.certificate = self._write_certificate("ca", self._builder(self._name, self._key, is_ca=True))

    def new_key(self, name: str) -> Path:
        return self._write_key(name, _generate_key())

    def issue(self, user: str, groups: Sequence[str] = ()) -> tuple[Path, Path]:
        """A certificate and its key, good for a client or for a server on loopback."""
        key = _generate_key()
        builder = self._builder(_subject(user, groups), key, is_ca=False)
        builder = builder.add_extension(LOOPBACK, critical=False).add_extension(SERVER_OR_CLIENT, critical=False)
        name = secrets.token_hex(8)
        return self._write_certificate(name, builder), self._write_key(name, key)

    def _builder(self, subject: x509.Name, key: ec.EllipticCurvePrivateKey, *, is_ca: bool) -> x509.CertificateBuilder:
        now = datetime.now(UTC)
        usage = x509.KeyUsage(
            digital_signature=True,
            key_cert_sign=is_ca,
            content_commitment=False,
            key_encipherment=False,
            data_encipherment=False,
            key_agreement=False,
            crl_sign=False,
            encipher_only=False,
            decipher_only=False,
        )
        # From 3.13 on, Python refuses a chain that lacks the key usage or the key identifiers.
        return (
            x509.CertificateBuilder()
            .issuer_name(self._name)
            .subject_name(subject)
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now)
            .not_valid_after(now + VALID_FOR)
            .add_extension(x509.BasicConstraints(ca=is_ca, path_length=None), critical=True)
            .add_extension(usage, critical=True)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()), critical=False)
        )

    def _write_certificate(self, name: str, builder: x509.CertificateBuilder) -> Path:
        pem = builder.sign(self._key, SHA256()).public_bytes(Encoding.PEM)
        return write_private(self.directory / f"{name}.crt", pem.decode())

    def _write_key(self, name: str, key: ec.EllipticCurvePrivateKey) -> Path:
        pem = key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption())
        return write_private(self.directory / f"{name}.key", pem.decode())


def _generate_key() -> ec.EllipticCurvePrivateKey:
    return ec.generate_private_key(ec.SECP256R1())


def _subject(user: str, groups: Sequence[str] = ()) -> x509.Name:
    """Kubernetes reads the user from the common name, and the groups from the organisations."""
    fields = [(NameOID.COMMON_NAME, user), *((NameOID.ORGANIZATION_NAME, group) for group in groups)]
    try:
        return x509.Name([x509.NameAttribute(field, value) for field, value in fields])
    except ValueError as error:
        raise SandboxError(f"A certificate cannot name the user {user!r}: {error}.") from None
