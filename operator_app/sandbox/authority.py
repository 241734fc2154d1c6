"""A certificate authority for one sandbox. It loads cryptography, so import it only where it is used."""

import secrets
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from operator_app.common.certificates import Key, as_pem, certify, new_key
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
        self._key = new_key()
        self.certificate = self._write("ca.crt", certify(self._name, self._key, *_validity()))

    def new_key(self, name: str) -> Path:
        return self._write(f"{name}.key", new_key())

    def issue(self, user: str, groups: Sequence[str] = ()) -> tuple[Path, Path]:
        """A certificate and its key, good for a client or for a server on loopback."""
        key, name, issuer = new_key(), secrets.token_hex(8), (self._name, self._key)
        certificate = certify(_subject(user, groups), key, *_validity(), issuer, (LOOPBACK, SERVER_OR_CLIENT))
        return self._write(f"{name}.crt", certificate), self._write(f"{name}.key", key)

    def _write(self, name: str, part: x509.Certificate | Key) -> Path:
        return write_private(self.directory / name, as_pem(part).decode())


def _validity() -> tuple[datetime, datetime]:
    now = datetime.now(UTC)
    return now, now + VALID_FOR


def _subject(user: str, groups: Sequence[str] = ()) -> x509.Name:
    """Kubernetes reads the user from the common name, and the groups from the organisations."""
    fields = [(NameOID.COMMON_NAME, user), *((NameOID.ORGANIZATION_NAME, group) for group in groups)]
    try:
        return x509.Name([x509.NameAttribute(field, value) for field, value in fields])
    except ValueError as error:
        raise SandboxError(f"A certificate cannot name the user {user!r}: {error}.") from None
