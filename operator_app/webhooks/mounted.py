"""A certificate that something else issues and renews, such as cert-manager."""

import logging
from collections.abc import Collection
from datetime import UTC, datetime
from pathlib import Path

from cryptography import x509

from operator_app.core.errors import ConfigurationError
from operator_app.webhooks.tls import Serving, certificates_in, has_expired, serving_from

logger = logging.getLogger(__name__)


class MountedCertificates:
    """Raises `ConfigurationError` for files that cannot be used, and goes on with the last that could."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._files: list[bytes] = []
        self._authorities: list[x509.Certificate] = []
        self._newest: Serving | None = None
        self.refresh()
        self.serving: Serving | None = self._newest

    def refresh(self) -> None:
        authority = self._directory / "ca.crt"
        try:
            files = [(self._directory / name).read_bytes() for name in ("tls.crt", "tls.key")]
            files.append(authority.read_bytes() if authority.exists() else b"")
            if files != self._files:
                authorities = certificates_in(files[2])
                if files[2].strip() and not authorities:
                    raise ConfigurationError(f"{authority} holds no certificate in PEM; correct it, or remove it.")
                self._newest = serving_from(b"\n".join(files[:2]))
                self._files, self._authorities = files, authorities
        except (OSError, ValueError) as error:
            raise ConfigurationError(
                f"tls.crt and tls.key in {self._directory} are not a certificate and its key ({error}); "
                "correct them, or OPERATOR_WEBHOOK_CERT_DIR."
            ) from None

    def bundle(self, registered: list[x509.Certificate]) -> list[x509.Certificate]:
        """Earlier authorities stay, because each replica gets the new files at a time of its own."""
        return [one for one in dict.fromkeys([*registered, *self._authorities]) if not has_expired(one)]

    def choose(self, trusted: Collection[x509.Certificate]) -> None:
        assert self.serving and self._newest
        is_trusted = all(one in trusted for one in self.bundle([]))
        if self._newest is not self.serving and (is_trusted or self.serving.expires <= datetime.now(UTC)):
            self.serving = self._newest
            logger.info("Serving with a new certificate, which is valid until %s.", self.serving.expires)
