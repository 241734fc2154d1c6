"""Rewrites every object of a kind at its stored version, so that an earlier version can be dropped from the CRD.

Nothing checks a trimmed `storedVersions`, and one object that was left behind then breaks every list of the kind.
"""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from operator_app.common.backoff import backoff
from operator_app.core.errors import ApiError, Conflict, NotFound
from operator_app.core.kind import Kind
from operator_app.core.marks import key_of, split_key
from operator_app.core.names import MIGRATED_ANNOTATION
from operator_app.core.values import Manifest
from operator_app.kube.client import Client
from operator_app.kube.resending import resend
from operator_app.kube.resource import CRD
from operator_app.operations.errors import WrongState
from operator_app.reconcile.documents import with_defaults

MANAGER = "operator-app-migration"
SAVE_EVERY, MAX_TRIES, MAX_FAILURES = 100, 10, 20

# Sends a request again if the API server asks for that.
_patiently: Callable[[Callable[[], Any]], Any] = partial(
    resend, wait=lambda error, tries: time.sleep(backoff(tries, error, first=0.25, maximum=8)), is_read=False
)


@dataclass
class Progress:
    total: int
    done: int
    failures: dict[str, str] = field(default_factory=dict)  # By key.


class StorageMigration:
    def __init__(self, client: Client, kind: Kind) -> None:
        """Raises `WrongState` unless the cluster stores the kind at its own version, and can convert to that."""
        if (resource := client.resource(kind.api_version, kind.kind)) is None:
            raise WrongState(f"The cluster does not serve {kind.kind} in {kind.version}; apply `manage.py crds` first.")
        self.name = f"{resource.plural}.{kind.group}"
        self._client = client
        self._kind = kind
        self._resource = resource
        self._crd = self._read_crd()
        versions = self._crd["spec"]["versions"]
        if (stored := next(one["name"] for one in versions if one["storage"])) != kind.version:
            raise WrongState(f"{self.name} stores {stored}, and not {kind.version}; apply `manage.py crds` first.")
        if kind.versions and self._crd["spec"]["conversion"]["strategy"] != "Webhook":
            raise WrongState(f"{self.name} has no conversion webhook, so fields would be lost; start `runwebhooks`.")
        self.earlier = [name for name in self._crd["status"]["storedVersions"] if name != kind.version]
        current = {one["name"] for one in versions if one["served"] and not one.get("deprecated")} - {*self.earlier}
        self._lasting = {f"{kind.group}/{name}" for name in current} | {kind.api_version}
        # Progress counts only while the CRD stays as it is: its stored version may have changed and changed back.
        self._stamp = [self._crd["metadata"]["uid"], self._crd["metadata"]["generation"]]

    def run(self, tell: Callable[[Progress], None], should_stop: Callable[[], bool]) -> Progress:
        """Trims `storedVersions` if it gets through every object. Otherwise it saves how far it has got."""
        after = self._saved_position()
        pages = self._client.pages(self._resource, None, None, metadata_only=True, send=_patiently)
        # All at once, because the token of a list does not last as long as a migration.
        keys = sorted(key_of(obj) for page in pages for obj in page.items if self._needs_rewriting(obj))
        left = [key for key in keys if key > after]
        progress = Progress(len(keys), len(keys) - len(left))
        tell(progress)
        for count, key in enumerate(left, 1):
            if should_stop() or len(progress.failures) == MAX_FAILURES:
                break
            try:
                self._rewrite(key)
            except ApiError as error:
                progress.failures[key] = str(error)
            else:
                progress.done += 1
                after = after if progress.failures else key
            if count % SAVE_EVERY == 0:
                self._save_position(after)
                tell(progress)
        if progress.done == progress.total:
            self._trim()
        else:
            self._save_position(after)
        return progress

    def _needs_rewriting(self, obj: Manifest) -> bool:
        return bool(self.earlier) or self._mended(obj) is not None

    def _rewrite(self, key: str) -> None:
        address = (self._resource, *split_key(key))
        for _ in range(MAX_TRIES):
            with suppress(Conflict):
                if (obj := _patiently(partial(self._client.get, *address))) is None:
                    return
                # Even a patch that changes nothing is stored, if what is stored has another version.
                metadata = {"resourceVersion": obj["metadata"]["resourceVersion"]}
                metadata |= {"managedFields": mended} if (mended := self._mended(obj)) else {}
                with suppress(NotFound):
                    _patiently(partial(self._client.merge_patch, *address, {"metadata": metadata}, manager=MANAGER))
                return
        raise Conflict("It keeps changing.", status=409, reason="Conflict")

    def _mended(self, obj: Manifest) -> list[Manifest] | None:
        """An apply fails while managedFields name a version that is gone. None if they are in order."""
        entries = obj["metadata"].get("managedFields") or []
        if all(one.get("apiVersion") in self._lasting for one in entries):
            return None
        by_owner: dict[tuple[object, ...], Manifest] = {}
        for entry in entries:
            if entry.get("apiVersion") not in self._lasting:
                entry = entry | {"apiVersion": self._kind.api_version}
            owner = tuple(entry.get(name) for name in ("manager", "operation", "subresource", "apiVersion"))
            by_owner[owner] = with_defaults(entry, by_owner.get(owner, {}))
        return [*by_owner.values()]

    def _trim(self) -> None:
        for _ in range(MAX_TRIES):
            crd = self._read_crd()
            if [crd["metadata"]["uid"], crd["metadata"]["generation"]] != self._stamp:
                raise WrongState(f"{self.name} has changed meanwhile, so nothing was trimmed; run this again.")
            metadata = {"resourceVersion": crd["metadata"]["resourceVersion"]}
            with suppress(Conflict):
                if self.earlier:
                    patch = {"metadata": metadata, "status": {"storedVersions": [self._kind.version]}}
                    self._client.merge_patch(CRD, None, self.name, patch, manager=MANAGER, subresource="status")
                if MIGRATED_ANNOTATION in crd["metadata"].get("annotations", {}):
                    self._save_position("")
                return
        raise WrongState(f"{self.name} keeps changing, so nothing was trimmed; run this again.")

    def _read_crd(self) -> Manifest:
        if (crd := self._client.get(CRD, None, self.name)) is None:
            raise WrongState(f"There is no CRD {self.name}.")
        return crd

    def _saved_position(self) -> str:
        with suppress(KeyError, ValueError, TypeError):
            saved = json.loads(self._crd["metadata"]["annotations"][MIGRATED_ANNOTATION])
            if saved["crd"] == self._stamp:
                return str(saved["after"])
        return ""

    def _save_position(self, after: str) -> None:
        text = json.dumps({"crd": self._stamp, "after": after}) if after else None
        patch = {"metadata": {"annotations": {MIGRATED_ANNOTATION: text}}}
        self._client.merge_patch(CRD, None, self.name, patch, manager=MANAGER)
