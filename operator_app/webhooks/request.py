"""`request`: what an admission function knows, and may read."""

import builtins
from functools import partial
from typing import Any, overload

from operator_app.common.event_loop import call_blocking
from operator_app.core.admission import Admission
from operator_app.core.errors import NotFound
from operator_app.core.kind import Kind, OnDemand, unwrapped
from operator_app.core.selectors import SelectorLike, parse_selector
from operator_app.core.sources import External
from operator_app.core.values import Manifest
from operator_app.external.values import check_key
from operator_app.kube.resource import Resource
from operator_app.reconcile.redaction import Redactor
from operator_app.webhooks.reader import WebhookReader


class AdmissionRequest:
    """A missing namespace means the object's. `None` and `[]` mean confirmed absent, never unknown."""

    operation: str
    """CREATE, UPDATE or DELETE."""
    old: Manifest | None
    """The stored object. None for a CREATE."""
    user: Manifest
    """Who asks: `username`, `groups`, and perhaps `uid` and `extra`."""
    dry_run: bool
    """True if nothing will be stored. The function must then have no effect of its own."""

    def __init__(self, asked: Manifest, admission: Admission, reader: WebhookReader, redact: Redactor) -> None:
        self.operation = asked["operation"]
        self.old = asked.get("oldObject")
        self.user = {"username": "", "groups": []} | (asked.get("userInfo") or {})
        self.dry_run = bool(asked.get("dryRun"))
        self._namespace = asked.get("namespace") or ""
        self._admission = admission
        self._reader = reader
        self._redact = redact
        self._warnings: builtins.list[str] = []

    def warn(self, text: str) -> None:
        """Show this to whoever made the request, whether or not it is allowed."""
        self._warnings.append(str(text))

    @overload
    def get(self, kind: Kind | OnDemand, name: str, namespace: str | None = None) -> Manifest | None: ...
    @overload
    def get(self, kind: External, name: str) -> Any: ...
    def get(self, kind: Any, name: str, namespace: str | None = None) -> Any:
        """An object, or a value of an external source, or None."""
        return call_blocking(partial(self._get, kind, name, namespace))

    @overload
    def list(
        self,
        kind: Kind | OnDemand,
        selector: SelectorLike = None,
        namespace: str | None = None,
        all_namespaces: bool = False,
    ) -> builtins.list[Manifest]: ...
    @overload
    def list(self, kind: External) -> dict[str, Any]: ...
    def list(
        self, kind: Any, selector: SelectorLike = None, namespace: str | None = None, all_namespaces: bool = False
    ) -> Any:
        """Objects in name order, or an external source as `{key: value}`."""
        return call_blocking(partial(self._list, kind, selector, namespace, all_namespaces))

    def _get(self, asked: Any, name: str, namespace: str | None) -> Any:
        kind, resource = self._declared(asked)
        if isinstance(kind, External):
            check_key(name, kind.name)
            return self._reader.values(kind, name).get(name)
        # The name often comes from the object under review. No object has one of these.
        if resource is None or name in ("", ".", "..") or "/" in name or "%" in name:
            return None
        if obj := self._reader.get(kind, resource, self._scope(resource, namespace), name):
            self._redact.learn(obj)
        return obj

    def _list(self, asked: Any, selector: SelectorLike, namespace: str | None, all_namespaces: bool) -> Any:
        kind, resource = self._declared(asked)
        if isinstance(kind, External):
            if kind.type == "each":
                raise TypeError(f"{kind!r} cannot be listed; use request.get, or a Polling source.")
            return self._reader.values(kind, None)
        if resource is None:
            return []
        wanted = parse_selector(selector)
        if isinstance(asked, Kind) and asked.selector != kind.selector:
            wanted &= asked.selector
        if all_namespaces and resource.namespaced:
            scopes = self._reader.namespaces or ("",)
        else:
            scopes = (self._scope(resource, namespace),)
        try:
            found = [obj for scope in scopes for obj in self._reader.select(kind, resource, scope, wanted)]
        except NotFound:
            return self._list(asked, selector, namespace, all_namespaces)  # Discovery is asked again.
        for obj in found:
            self._redact.learn(obj)
        return found

    def _declared(self, asked: Any) -> tuple[Kind | External, Resource | None]:
        """A kind has no resource if it is on demand and not served."""
        asked = unwrapped(asked)
        entry = self._admission.uses.get(getattr(asked, "name", ""))
        declared = unwrapped(entry)
        if declared is None or getattr(declared, "api_version", "") != getattr(asked, "api_version", ""):
            raise LookupError(f"Admission {self._admission.name!r} does not declare {asked!r}; add it to its uses.")
        if isinstance(declared, External):
            return declared, None
        if (resource := self._reader.resource(declared)) is None and entry is declared:
            raise LookupError(f"The cluster does not serve {declared.name}; install its CRD, or wrap it in OnDemand.")
        return declared, resource

    def _scope(self, resource: Resource, namespace: str | None) -> str:
        if not resource.namespaced:
            return ""
        if not (namespace := namespace or self._namespace):
            raise ValueError(f"The object has no namespace, so name the one in which to read a {resource.kind}.")
        if self._reader.namespaces and namespace not in self._reader.namespaces:
            raise ValueError(f"{namespace!r} is not in OPERATOR_NAMESPACES, so nothing can be read there.")
        return namespace
