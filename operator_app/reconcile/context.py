"""`ctx`: all that a run may do."""

import builtins
import logging
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import wraps
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, overload

from typing_extensions import TypeVar

from operator_app.common.event_loop import call_blocking
from operator_app.core.errors import Terminal
from operator_app.core.kind import Kind, OnDemand, unwrapped
from operator_app.core.projection import has_label
from operator_app.core.selectors import Selector, SelectorLike, parse_selector
from operator_app.core.sources import External
from operator_app.core.values import Manifest, Propagation, seconds
from operator_app.reconcile.replacements import Recreate
from operator_app.reconcile.requirements import require_ready
from operator_app.reconcile.source_view import SourceView
from operator_app.reconcile.state import RunState

if TYPE_CHECKING:
    from pydantic import BaseModel

_P = ParamSpec("_P")
_T = TypeVar("_T")
_Spec = TypeVar("_Spec", default=Any, covariant=True)
_Status = TypeVar("_Status", default=Manifest)


def _in_run(
    method: "Callable[Concatenate[Context[Any, Any], _P], _T]",
) -> "Callable[Concatenate[Context[Any, Any], _P], _T]":
    @wraps(method)
    def guarded(self: "Context[Any, Any]", /, *args: _P.args, **kwargs: _P.kwargs) -> _T:
        def call() -> _T:
            with self._state.author_call():
                return method(self, *args, **kwargs)

        return call_blocking(call) if self._state.is_open else call()

    return guarded


class Context(Generic[_Spec, _Status]):
    """Handed to `reconcile` and `cleanup`, and of no use once they have ended.

    A missing namespace means the primary's. `None`, `[]` and `False` mean confirmed absent, never unknown.
    `Context[Spec]` and `Context[Spec, Status]` tell a type checker the Kind's models.
    """

    name: str
    namespace: str | None
    attempt: int
    """Which try this is, from 1. An error or a crash counts; success or an edit of the spec starts over."""
    dry_run: bool
    """True in `manage.py plan`, where the function must have no effect outside `ctx`."""
    log: logging.LoggerAdapter[logging.Logger]

    def __init__(self, state: RunState) -> None:
        self._state = state
        self.name = state.name
        self.namespace = state.view.namespace or None
        self.attempt = state.claim.attempt
        self.dry_run = state.dry_run
        self.log = state.log

    @property
    def spec(self) -> _Spec:
        """The primary's spec: an instance of the Kind's `spec` model if it has one, else a dict. A row is its own."""
        return self._state.primary_spec

    @property
    def status(self) -> _Status:
        """The primary's status: an instance of the Kind's `status` model if it has one, else a dict.

        It is written once, if it changed, however the function ends.
        """
        return self._state.status.fields

    @status.setter
    def status(self, fields: _Status) -> None:
        self._state.status.fields = fields

    @overload
    def get(self, kind: Kind | OnDemand, name: str, namespace: str | None = None) -> Manifest | None: ...
    @overload
    def get(self, kind: External, name: str) -> Any: ...
    @overload
    def get(self, kind: External, *, key: str) -> Any: ...
    def get(self, kind: Any, name: Any = None, namespace: str | None = None, *, key: Any = None) -> Any:
        """An object, or a value of an external source, or None. Any later change to it wakes this primary."""
        return self._get(kind, name if key is None else key, namespace)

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
        self,
        kind: Any,
        selector: SelectorLike = None,
        namespace: str | None = None,
        all_namespaces: bool = False,
    ) -> Any:
        """Objects in name order, or an external source as `{key: value}`. Any change to the set wakes this primary."""
        return self._list(kind, selector, namespace, all_namespaces)

    @_in_run
    def apply(
        self,
        manifest: "Manifest | BaseModel",
        *,
        keep: bool | None = None,
        adopt: bool = False,
        recreate: Recreate = False,
    ) -> Manifest:
        """Make a child look like this, and return it as it now is. Sends nothing when it already does.

        A child that a later run no longer applies is pruned, unless `keep=True`. Raises `NotOwned` when the
        name is taken by an object that is not this primary's. While a person holds the writes to its kind, the
        child is returned as it is, and `Waiting` is raised if there is none.

        `adopt=True` takes over an object that has no controller. `recreate=True` deletes the child and makes it
        again if an immutable field has changed, and `"orphan"` does so without deleting its dependents.
        """
        return self._state.children.apply(manifest, keep, adopt, recreate)

    @_in_run
    def create(self, manifest: "Manifest | BaseModel", *, keep: bool | None = None) -> Manifest:
        """Make a child that is never pruned. It is deleted with the primary, unless `keep=True`."""
        return self._state.children.create(manifest, keep)

    @_in_run
    def patch(self, obj: Manifest, merge_patch: "Manifest | BaseModel") -> Manifest:
        """Change an object that was read, and return it. Raises `Conflict` if it has changed since."""
        return self._state.edits.patch(obj, merge_patch)

    @_in_run
    def delete(self, obj: Manifest, *, propagation: Propagation = "Background") -> None:
        """Delete an object that was read, never a newer one of that name. One that is already gone is no error."""
        self._state.edits.delete(obj, propagation)

    @_in_run
    def require_ready(self, *objs: Manifest | None) -> None:
        """Raise `Waiting` for the first of these live objects that is not rolled out and ready, and say why."""
        for obj in objs:
            require_ready(obj, self._state.children.unapplied)

    def now(self) -> datetime:
        """The time in UTC, on the clock that timers go by. A test can move it."""
        state = self._state
        at_start = (state.claim.now + state.claim.clock_ahead) / 1000
        return datetime.fromtimestamp(at_start + time.monotonic() - state.started, UTC)

    @_in_run
    def serves(self, kind: Kind | OnDemand) -> bool:
        """Whether the cluster serves this kind. A change of the answer wakes this primary."""
        return self._state.view.ask_if_served(self._source(kind)) is not None

    @_in_run
    def condition(self, type: str, status: bool | str, reason: str, message: str = "") -> None:
        """Set a condition in the status. Setting `Ready` takes it over from the framework for this run."""
        self._state.status.set_condition(type, status, reason, message)

    @_in_run
    def event(self, reason: str, message: str, warning: bool = False) -> None:
        """Post an Event about the primary when the run ends, unless the last run posted the same."""
        self._state.events.add(reason, message, warning)

    @_in_run
    def requeue(self, after: float | timedelta) -> None:
        """Run again in that long, or sooner if something changes. Of several calls, the soonest wins."""
        wait, earlier = seconds(after, "ctx.requeue's wait", zero=True), self._state.requeue_after
        self._state.requeue_after = wait if earlier is None else min(wait, earlier)

    @_in_run
    def _get(self, kind: Any, name: Any, namespace: str | None) -> Any:
        if isinstance(kind, External):
            return self._state.externals.get(kind, name)
        view, source = self._state.view, self._source(kind)
        resource = view.resource(source)
        if resource is None:
            return None
        key = view.key_for(resource, namespace, name)
        source.requested.add(key)
        return view.manifest(source, view.get(source, key))

    @_in_run
    def _list(self, kind: Any, selector: SelectorLike, namespace: str | None, all_namespaces: bool) -> Any:
        if isinstance(kind, External):
            return self._state.externals.list(kind)
        view, source = self._state.view, self._source(kind)
        try:
            wanted = parse_selector(selector)
        except ValueError as error:
            raise Terminal(str(error)) from None
        if isinstance(kind, Kind) and kind.selector != source.kind.selector:
            wanted &= kind.selector
        # Every object in the cache meets the source's own requirements, whether or not it shows that.
        if source.kind.only:
            wanted = Selector(tuple(sorted({*wanted.requirements} - {*source.kind.selector.requirements})))
        for label, _, _ in wanted.requirements:
            if not has_label(source.kind.only, label):
                raise Terminal(
                    f"{source.ref.name} cannot be listed by the label {label}, which is not cached; "
                    "add 'metadata.labels' to its Kind's only."
                )
        resource = view.resource(source)
        if resource is None:
            return []
        scope = "" if all_namespaces else view.namespace_for(resource, namespace)
        return [obj for entry in view.select(source, scope, wanted) if (obj := view.manifest(source, entry))]

    def _source(self, kind: Any) -> SourceView:
        kind = unwrapped(kind)
        if not isinstance(kind, Kind):
            raise Terminal(f"Expected a Kind(api_version, kind) or an external source, not {kind!r}.")
        source = self._state.view.source_for(kind.api_version, kind.kind, exactly=kind)
        if (kind.fields and kind.fields != source.kind.fields) or (kind.only and kind.only != source.kind.only):
            raise Terminal(f"{kind!r} differs from the {source.kind!r} that the controller declares; pass that one.")
        return source
