"""The namespaces that a controller would watch, and the lists of its sources in them (G14)."""

from collections.abc import Mapping

from operator_app.core.errors import ApiError
from operator_app.core.marks import split_key
from operator_app.core.selectors import parse_selector
from operator_app.kube.resource import Resource
from operator_app.plan.inventory import Inventory
from operator_app.store.namespaces import Namespaces
from operator_app.store.specs import ControllerSpec, SourceRef

NAMESPACE = Resource("v1", "Namespace", "namespaces", namespaced=False, has_status=True, custom=False)


class PlannedNamespaces:
    """A namespace that the plan creates or labels joins, as it would in the cluster."""

    def __init__(
        self,
        inventory: Inventory,
        spec: ControllerSpec,
        switches: Mapping[str, bool],
        sources: Mapping[SourceRef, Resource],
    ) -> None:
        """Lists the `sources`. Raises `ApiError` unless what is refused is a namespace that has joined at runtime."""
        self.selector = parse_selector(spec.namespace_selector)
        self.forbidden: dict[str, ApiError] = {}
        self._inventory = inventory
        self._spec = spec
        self._switches = switches
        self._sources = sources
        self._listed: set[str] = set()
        self._current, self._planned = self._find(), self._count_planned()

    def current(self) -> Namespaces:
        if self._planned != (planned := self._count_planned()):
            self._current, self._planned = self._find(), planned
        return self._current

    def _count_planned(self) -> int:
        return len(self._inventory.of(NAMESPACE).planned) if self.selector else 0

    def _find(self) -> Namespaces:
        spec, off = self._spec, frozenset(name for name, enabled in self._switches.items() if not enabled)
        names = set(spec.namespaces)
        if self.selector:
            selected = {split_key(key)[1] for key, _ in self._inventory.of(NAMESPACE).select("", self.selector)}
            names = selected & names if names else selected
        watched = frozenset({*names, *self._switches} - off) if spec.namespaces_id else None
        for scope in sorted({"", *(watched or ())} - self._listed):
            try:
                self._list(scope, is_limited=watched is not None)
            except ApiError as error:
                if error.status != 403 or not scope or (scope in spec.namespaces and not self.selector):
                    raise
                self.forbidden[scope] = error
            self._listed.add(scope)
        return Namespaces(watched and watched - self.forbidden.keys(), off)

    def _list(self, scope: str, *, is_limited: bool) -> None:
        for source, resource in self._sources.items():
            if bool(scope) == (resource.namespaced and is_limited):
                self._inventory.of(resource).ensure_listed(scope, parse_selector(source.selector))
                if source.fields:
                    self._inventory.check_fields(resource, scope, source.fields)
