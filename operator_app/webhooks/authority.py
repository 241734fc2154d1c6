"""The certificate authority that all replicas share through a Secret (G15).

Halfway through an authority's life, some replica adds a successor. Each replica makes its own serving certificate, and
takes it from the successor only once the API server has had that in every caBundle for a while.
"""

import base64
import logging
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from operator_app.common.certificates import Key, as_pem, certify, new_key
from operator_app.core.errors import Conflict
from operator_app.core.names import WEBHOOK_MANAGER
from operator_app.core.values import Manifest
from operator_app.kube.client import Client
from operator_app.kube.resource import Resource
from operator_app.webhooks.tls import Serving, certificates_in, has_expired, serving_from

logger = logging.getLogger(__name__)

SECRET = Resource("v1", "Secret", "secrets", True, False, False)
BACKDATED = timedelta(hours=1)  # In case the API server's clock is behind.
MAX_SETTLING = timedelta(minutes=1)


class _Authority(NamedTuple):
    certificate: x509.Certificate
    key: Key | None  # None for one that is only trusted, until the replicas have moved on from it.

    @property
    def made(self) -> datetime:
        return self.certificate.not_valid_before_utc + BACKDATED


class SharedAuthority:
    def __init__(self, client: Client, namespace: str, name: str, host: str, lifetime: float) -> None:
        self.serving: Serving | None = None
        self._client = client
        self._address = (SECRET, namespace, name)
        self._host = host
        self._lifetime = timedelta(seconds=lifetime)
        self._settling = min(MAX_SETTLING, self._lifetime / 10)
        self._authorities: list[_Authority] = []  # The oldest first.
        self._signer: _Authority | None = None
        self._trusted_since: dict[x509.Certificate, datetime] = {}

    def refresh(self) -> None:
        while True:
            secret = self._client.get(*self._address) or self._create()
            stored = _read(secret)
            if not (changes := self._changes(stored)):
                self._authorities = sorted(stored.values(), key=lambda one: (one.made, one.key is not None))
                return
            patch = {"metadata": {"resourceVersion": secret["metadata"]["resourceVersion"]}, "data": changes}
            with suppress(Conflict):  # Another replica was first, and its authority is the one.
                self._client.merge_patch(*self._address, patch, manager=WEBHOOK_MANAGER)

    def bundle(self, registered: list[x509.Certificate]) -> list[x509.Certificate]:
        return [one.certificate for one in self._authorities]

    def choose(self, trusted: Collection[x509.Certificate]) -> None:
        now, signer = datetime.now(UTC), self._signer
        # A replica that has just started cannot know since when, and others may have moved on long ago.
        self._trusted_since = {
            one.certificate: self._trusted_since.get(one.certificate, now if signer else one.made)
            for one in self._authorities
            if one.certificate in trusted
        }
        usable = [one for one in self._authorities if one.key and not has_expired(one.certificate)]
        settled = [one for one in usable if now - self._trusted_since.get(one.certificate, now) >= self._settling]
        is_valid = signer and signer.certificate in self.bundle([]) and not has_expired(signer.certificate)
        if settled and not (signer and is_valid and settled[-1].made < signer.made):
            self._serve_from(settled[-1])
        elif usable and not is_valid:
            self._serve_from(usable[0])

    def _create(self) -> Manifest:
        # An apply, because a role can limit that to one name, and a create not.
        empty = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": self._address[2]}}
        return self._client.apply(*self._address, empty, manager=WEBHOOK_MANAGER).object

    def _changes(self, stored: dict[str, _Authority]) -> dict[str, str | None]:
        """To the Secret's data."""
        now = datetime.now(UTC)
        signers = [one for one in stored.values() if one.key and not has_expired(one.certificate)]
        newest = max(signers, key=lambda one: one.made, default=None)
        changes: dict[str, str | None] = {
            entry: None
            for entry, one in stored.items()
            if has_expired(one.certificate) or (not one.key and newest and now - newest.made > 3 * self._settling)
        }
        if newest is None or now - newest.made > (newest.certificate.not_valid_after_utc - newest.made) / 2:
            key, name = new_key(), _name(f"operator-app {now:%Y-%m-%d %H:%M:%S}")
            changes |= _entry(certify(name, key, now - BACKDATED, now + self._lifetime), key)
        if newest is None:
            # The Secret was deleted, and the replicas still serve from what it held.
            for one in self._authorities:
                changes |= {} if has_expired(one.certificate) else _entry(one.certificate)
        return changes

    def _serve_from(self, signer: _Authority) -> None:
        if self._signer and self._signer.certificate == signer.certificate:
            return
        assert signer.key
        try:
            host: x509.GeneralName = x509.IPAddress(ip_address(self._host))
        except ValueError:
            host = x509.DNSName(self._host)
        key, authority = new_key(), signer.certificate
        extensions = (x509.SubjectAlternativeName([host]), x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]))
        validity = (authority.not_valid_before_utc, authority.not_valid_after_utc)
        certificate = certify(_name("webhooks"), key, *validity, (authority.subject, signer.key), extensions)
        self.serving, self._signer = serving_from(as_pem(certificate, key)), signer
        logger.info("Serving with a certificate for %s that is valid until %s.", self._host, validity[1])


def _read(secret: Manifest) -> dict[str, _Authority]:
    """By their entry. What is not one of ours is left as it is."""
    found = {}
    for entry, text in (secret.get("data") or {}).items():
        pem, key = base64.b64decode(text), None
        if entry.startswith("authority-") and (certificates := certificates_in(pem)):
            with suppress(ValueError, TypeError):
                key = load_pem_private_key(pem, None)
            found[entry] = _Authority(certificates[0], key if isinstance(key, Key) else None)
    return found


def _entry(certificate: x509.Certificate, *key: Key) -> dict[str, str | None]:
    return {f"authority-{certificate.serial_number:x}.pem": base64.b64encode(as_pem(certificate, *key)).decode()}


def _name(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])
