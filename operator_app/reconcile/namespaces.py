"""Which namespaces a run may read and write (G14). Its primary's own is checked by Redis, before each request."""

from operator_app.core.errors import Terminal, Waiting
from operator_app.reconcile.interfaces import Reader
from operator_app.store.namespaces import Namespaces
from operator_app.store.specs import ControllerSpec


class RunNamespaces:
    """Each answer holds for the whole run, and a later change of it wakes the primary."""

    def __init__(self, reader: Reader, spec: ControllerSpec, own: str) -> None:
        self._reader = reader
        self._spec = spec
        self._own = own
        self._answers: dict[str, Namespaces] = {}  # By namespace, with "" for all.

    def all(self) -> Namespaces:
        return self._about("")

    def has(self, namespace: str) -> bool:
        return namespace in ("", self._own) or self._about(namespace).has(namespace)

    def require(self, namespace: str) -> None:
        if self.has(namespace):
            return
        if namespace in self._about(namespace).off:
            raise Waiting(f"the namespace {namespace} is switched off")
        if self._spec.namespaces and namespace not in self._spec.namespaces:
            raise Terminal(f"The namespace {namespace!r} is not watched; add it to OPERATOR_NAMESPACES.")
        raise Waiting(
            f"the namespace {namespace} is not watched; give it labels that match '{self._spec.namespace_selector}'"
        )

    def why_lists_are_partial(self) -> str:
        """Why a list across namespaces may have left out what would keep a child applied, or ""."""
        seen = self._answers.get("")
        if seen is None:
            return ""
        if seen.off:
            return f"the namespace {min(seen.off)} is switched off"
        return "" if self._reader.namespaces("").version == seen.version else "they changed during the run"

    def _about(self, namespace: str) -> Namespaces:
        if namespace not in self._answers:
            self._answers[namespace] = self._answers.get("") or self._reader.namespaces(namespace)
        return self._answers[namespace]
