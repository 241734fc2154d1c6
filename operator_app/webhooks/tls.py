"""What the server shows to a client, and what the API server is told to trust."""

import ssl
import tempfile
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Protocol

from cryptography import x509


@dataclass(frozen=True)
class Serving:
    context: ssl.SSLContext
    expires: datetime


class Certificates(Protocol):
    """Each pass calls `refresh`, then registers `bundle`, then calls `choose`."""

    serving: Serving | None

    def refresh(self) -> None: ...

    def bundle(self, registered: list[x509.Certificate]) -> list[x509.Certificate]:
        """What a caBundle should hold, given what it does."""

    def choose(self, trusted: Collection[x509.Certificate]) -> None:
        """Sets `serving`. `trusted` are the authorities that were in every caBundle before this pass."""


def serving_from(pem: bytes) -> Serving:
    """From a chain and its key. Raises `ValueError` or `ssl.SSLError` unless they are whole and belong together."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with tempfile.NamedTemporaryFile() as file:  # ssl loads a key only from a file.
        file.write(pem)
        file.flush()
        context.load_cert_chain(file.name, password="")
    return Serving(context, x509.load_pem_x509_certificate(pem).not_valid_after_utc)


def certificates_in(pem: bytes) -> list[x509.Certificate]:
    try:
        return x509.load_pem_x509_certificates(pem)
    except ValueError:
        return []


def has_expired(certificate: x509.Certificate) -> bool:
    return certificate.not_valid_after_utc <= datetime.now(UTC)
