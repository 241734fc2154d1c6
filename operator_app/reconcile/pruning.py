"""Deleting children: those that a run no longer applies, and those that Kubernetes would leave behind."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import product

from operator_app.core.errors import ApiError, SwitchedOff, Waiting
from operator_app.core.selectors import Selector
from operator_app.core.values import Manifest
from operator_app.reconcile.events import Events
from operator_app.reconcile.finalizer import Finalizer
from operator_app.reconcile.holds import Holds, Unwanted, describe
from operator_app.reconcile.redaction import RunLog
from operator_app.reconcile.source_view import SourceView
from operator_app.reconcile.ties import Ties
from operator_app.reconcile.view import View
from operator_app.reconcile.warnings import Warnings
from operator_app.reconcile.writes import Writes
from operator_app.store.entries import Entry, pack


class Pruner:
    def __init__(
        self,
        view: View,
        writes: Writes,
        ties: Ties,
        finalizer: Finalizer,
        holds: Holds,
        events: Events,
        warnings: Warnings,
        log: RunLog,
        *,
        has_namespaces_off: bool,
    ) -> None:
        self._has_namespaces_off = has_namespaces_off
        self._warnings = warnings
        self._view = view
        self._writes = writes
        self._ties = ties
        self._finalizer = finalizer
        self._holds = holds
        self._events = events
        self._log = log
        self._owned = [source for source in view.sources if source.ref.owned]

    def prune(self) -> None:
        """Delete what earlier runs applied and this one did not, unless it is held."""
        unwanted = [
            Unwanted(source, entry)
            for source in self._owned
            if not source.off and not source.facts.writes_held
            for key, entry in sorted(self._view.children(source).items())
            if key not in source.applied and self._is_prunable(source, entry.head.uid, entry.manifest())
        ]
        if unwanted and (why := self._view.namespaces.why_lists_are_partial()):
            self._warnings.add(f"Nothing is pruned, because the run listed all namespaces and {why}.")
            return
        allowed = self._holds.decide(unwanted)
        self.report_new_holds()
        for source, entry in allowed:
            uid = entry.head.uid
            with suppress(SwitchedOff):
                if self._delete_if(partial(self._is_prunable, source, uid), source, entry, "prune"):
                    name = f"{source.ref.name} {entry.key.lstrip('/')}"
                    self._events.add("Pruned", f"Deleted {name}, which is no longer applied.", warning=False, about=uid)

    def report_new_holds(self) -> None:
        if self._holds.added:
            message = describe(self._holds.added, "prune")
            self._log.warning("%s", message)
            self._events.add("PruneHeld", message, warning=True, about=self._holds.added[0].token)

    def may_have_hidden_children(self, primary: Entry) -> bool:
        """Whether a namespace that is switched off could hold a child."""
        finalizer = self._finalizer
        return self._has_namespaces_off and (
            self._view.has_row
            or not self._view.namespace
            or (finalizer.is_on(primary) and finalizer.may_be_for_children(primary))
        )

    def update_finalizer(self, primary: Entry) -> None:
        """Add it while a child needs it in order to be deleted. Remove it once we are sure that none does."""
        sources = self._owned if self._view.namespace else ()
        if any(
            not self._ties.may_reference(key) and self._ties.own_mark(entry.manifest())
            for source in sources
            for key, entry in self._view.children(source).items()
        ):
            self._finalizer.add(for_children=True)
        elif not self._finalizer.for_cleanup:
            is_hidden = bool(sources) and self.may_have_hidden_children(primary)
            if not is_hidden and all(source.facts.complete and not source.off for source in sources):
                self._finalizer.remove(primary, deleting=False)

    def unreferenced(self, primary: Entry) -> Iterator[Unwanted]:
        """The children that the garbage collector cannot know about."""
        for source in () if self._view.may_reference(None) else self._owned:
            if (source.facts.complete and not source.off) or not self._finalizer.may_be_for_children(primary):
                entries = [*self._view.children(source).values()]
            else:
                entries = [pack(obj) for obj in self._list_elsewhere(source)]
            for entry in entries:
                if not self._ties.may_reference(entry.key) and self._ties.own_mark(entry.manifest()):
                    yield Unwanted(source, entry)

    def delete_unreferenced(self, primary: Entry) -> None:
        for source, entry in self.unreferenced(primary):
            self._delete_if(lambda obj: self._ties.own_mark(obj) is not None, source, entry, "finalize")
        if not self._view.may_reference(None) and self.may_have_hidden_children(primary):
            self._wait_for_hidden_children()

    def _list_elsewhere(self, source: SourceView) -> Iterator[Manifest]:
        """At the API server, wherever a child can be that has no ownerReference."""
        view, resource = self._view, self._view.resource(source)
        namespaces = view.namespaces.all()
        for scope in namespaces.scopes(namespaced=resource.namespaced) if resource else ():
            try:
                if not view.may_reference(scope):
                    yield from view.fetch_all(source, scope, Selector(), metadata_only=True)
            except ApiError as error:
                # Two namespaces that are deleted together have both lost their Roles, and would wait for each other.
                if error.status != 403 or not scope or scope in view.spec.namespaces:
                    raise
                if scope not in namespaces.new:
                    message = f"Any {source.ref.name} of this object in the namespace {scope} is left behind: {error}"
                    self._log.warning("%s", message)
                    self._events.add("ChildrenLeft", message, warning=True)

    def _wait_for_hidden_children(self) -> None:
        """Only a list can tell whether the deletion has to wait for a namespace that is switched off."""
        for namespace, source in product(sorted(self._view.namespaces.all().off), self._owned):
            try:
                objects = self._view.fetch_all(source, namespace, Selector(), metadata_only=True)
            except ApiError as error:
                if error.status != 403:
                    raise
                continue
            if any(obj["metadata"].get("namespace") and self._ties.own_mark(obj) for obj in objects):
                raise Waiting(f"it has a {source.ref.name} in the namespace {namespace}, which is switched off")

    def _is_prunable(self, source: SourceView, uid: str, obj: Manifest) -> bool:
        mark = self._ties.own_mark(obj)
        return mark is not None and mark.via == "apply" and obj["metadata"]["uid"] == uid and source.covers(obj)

    def _delete_if(self, condition: Callable[[Manifest], bool], source: SourceView, entry: Entry, verb: str) -> bool:
        """Returns whether it has deleted the object."""

        def attempt(live: Entry | None) -> None:
            if live and source.covers(obj := live.manifest()) and condition(obj):
                self._writes.delete(source, live, verb)

        made = len(self._writes.made)
        self._writes.retry_on_conflict(source, entry.key, entry, attempt)
        return len(self._writes.made) > made
