"""The replicas know of each other through the annotations of one Lease, so that they need no Redis to agree.

While two revisions run, a request can reach either. So only the hooks that all replicas have are registered.
"""

import json
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from operator_app.core import names
from operator_app.core.errors import NotFound
from operator_app.core.hooks import Hook, Mode
from operator_app.core.values import Manifest
from operator_app.kube.client import Client
from operator_app.kube.resource import Resource

LEASE = Resource("coordination.k8s.io/v1", "Lease", "leases", True, False, False)
GONE_AFTER = 15.0
_REPLICA, _MODES = f"replicas.{names.DOMAIN}/", f"{names.DOMAIN}/modes"


class _Entry(NamedTuple):
    started: float
    seen: float
    definitions: str  # A digest of all that it would register.
    hooks: list[str]


class Peers(NamedTuple):
    common: list[Hook]  # Of our hooks, those that every replica serves.
    is_writer: bool  # The replica that started last has our definitions.
    modes: dict[str, Mode]  # As the last replica that could read SQL has found them.


class Replicas:
    def __init__(self, client: Client, namespace: str, name: str, id: str, hooks: list[Hook], definitions: str) -> None:
        self._client = client
        self._address = (LEASE, namespace, name)
        self._key = _REPLICA + id
        self._hooks = {f"{hook.path} {hook.kind.api_version} {hook.kind.kind}": hook for hook in hooks}
        self._entry = _Entry(time.time(), 0, definitions, [*self._hooks])
        self._gone: list[str] = []

    def beat(self, modes: Mapping[str, Mode] | None) -> Peers:
        """`modes` is None while SQL cannot be read."""
        now = time.time()
        changes = dict.fromkeys(self._gone) | {self._key: json.dumps(self._entry._replace(seen=now))}
        annotations = self._annotate(changes | ({} if modes is None else {_MODES: json.dumps(modes)}))
        keys = [key for key in annotations if key.startswith(_REPLICA)]
        alive: dict[str, _Entry] = {}
        known: dict[str, Mode] = {}
        for key in keys:
            with suppress(ValueError, TypeError):
                entry = _Entry(*json.loads(annotations[key])[: len(_Entry._fields)])
                alive |= {key: entry} if now - entry.seen < GONE_AFTER else {}
        with suppress(ValueError, TypeError):
            known = dict(json.loads(annotations.get(_MODES, "{}")))
        self._gone = [key for key in keys if key not in alive]
        common = [hook for name, hook in self._hooks.items() if all(name in one.hooks for one in alive.values())]
        return Peers(common, max(alive.values()).definitions == self._entry.definitions, known)

    def leave(self) -> None:
        with suppress(NotFound):
            patch = {"metadata": {"annotations": {self._key: None}}}
            self._client.merge_patch(*self._address, patch, manager=names.WEBHOOK_MANAGER)

    def _annotate(self, changes: Manifest) -> dict[str, str]:
        patch = {"metadata": {"annotations": changes}}
        try:
            written = self._client.merge_patch(*self._address, patch, manager=names.WEBHOOK_MANAGER)
        except NotFound:
            empty = {"apiVersion": LEASE.api_version, "kind": LEASE.kind, "metadata": {"name": self._address[2]}}
            self._client.apply(*self._address, empty, manager=names.WEBHOOK_MANAGER)
            written = self._client.merge_patch(*self._address, patch, manager=names.WEBHOOK_MANAGER)
        return written.object["metadata"]["annotations"]
