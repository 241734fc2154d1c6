"""An apply that would change an immutable field: `recreate=`, or else an error that says so.

A child is deleted for this only once the API server has confirmed that it would accept the new one.
"""

from typing import Any, Literal, TypeAlias

from operator_app.core.errors import ApiError, Conflict, Refused, SwitchedOff, Terminal, Waiting
from operator_app.core.marks import Mark, read_mark
from operator_app.core.values import Manifest
from operator_app.reconcile.events import Events
from operator_app.reconcile.holds import Holds, describe
from operator_app.reconcile.manifests import HOLDS_DATA
from operator_app.reconcile.refusals import as_unchangeable, in_short, may_be_transition_rule, says_immutable
from operator_app.reconcile.source_view import SourceView
from operator_app.reconcile.ties import Ties
from operator_app.reconcile.view import View
from operator_app.reconcile.writes import Writes
from operator_app.store.entries import Entry

Recreate: TypeAlias = bool | Literal["orphan"]


class Postponed(Waiting):
    """The child stays as it is for now, and the rest of the run goes on."""


def check_recreate(recreate: Any, keep: bool | None, source: SourceView) -> None:
    if not isinstance(recreate, bool) and recreate != "orphan":
        raise Terminal(f"recreate must be True, False or 'orphan', not {recreate!r}.")
    if recreate and keep:
        raise Terminal("recreate= deletes the child, and keep=True forbids that; remove one of them.")
    if recreate and source.kind.name in HOLDS_DATA:
        raise Terminal(f"recreate= is refused for a {source.kind.kind}, since deleting one destroys data; remove it.")


class Replacements:
    def __init__(self, view: View, writes: Writes, ties: Ties, holds: Holds, events: Events, *, dry_run: bool) -> None:
        self.would_be_held: list[tuple[str, str]] = []  # In a plan, which goes ahead: source name and key.
        self._view = view
        self._writes = writes
        self._ties = ties
        self._holds = holds
        self._events = events
        self._dry_run = dry_run

    def after_refusal(
        self, error: ApiError, source: SourceView, live: Entry, desired: Manifest, mark: Mark, recreate: Recreate
    ) -> Entry | None:
        """Returns the old child while it is still being deleted, and None once its name is free.

        Raises `error` again if that is not about an immutable field.
        """
        is_certain = says_immutable(error)
        is_possible = self._writes.served(source).custom and may_be_transition_rule(error)
        if error.status != 422 or isinstance(error, Refused) or not (is_certain or is_possible):
            raise error
        if live.head.deleting:
            return live
        name, obstacle = f"{source.ref.name} {live.key.lstrip('/')}", self._obstacle(source, live, mark, recreate)
        if not is_certain:
            if self._refusal_of_new(source, live.key, desired):
                raise error
            # The rule may be one like "a volume cannot shrink", which is there to protect what a delete would destroy.
            obstacle = "Undo that change; recreate= acts only where the API server calls a field immutable"
        if obstacle:
            raise as_unchangeable(error, name, obstacle) from None
        if refusal := self._refusal_of_new(source, live.key, desired):
            message = f"{name} is not replaced, because the API server would refuse a new one: {in_short(refusal)}"
            raise ApiError(message, status=refusal.status, reason=refusal.reason, details=refusal.details) from None
        self._require_no_hold(source, live, name)
        try:
            self._writes.delete(source, live, "replace", "Orphan" if recreate == "orphan" else "Background")
        except SwitchedOff:
            raise _switched_off(source, name) from None
        self._holds.note_replaced(source, live.key)
        self._events.add("Replaced", f"Deleted {name} to make it again: {in_short(error)}.", False, live.head.uid)
        return source.seen.get(live.key)

    def _obstacle(self, source: SourceView, live: Entry, mark: Mark, recreate: Recreate) -> str:
        """Advice, if the child may not be replaced."""
        obj = live.manifest()
        if mark.keep or source.kind.name in HOLDS_DATA:
            return "Undo that change, or use a new name; recreate= is refused for a child that is kept or holds data"
        if read_mark(obj) is None:
            return "Adopt it with that field as it is; only then can recreate=True replace it"
        if not recreate:
            return "Undo that change, or pass recreate=True to ctx.apply to replace it"
        if recreate != "orphan" and _takes_its_claims_along(obj):
            return 'Deleting it would delete its volumes too; pass recreate="orphan" to keep them'
        if self._ties.own_mark(obj) is None:
            return "It was kept, or another primary's: apply it once with that field as it is, and recreate= then works"
        return ""

    def _refusal_of_new(self, source: SourceView, key: str, desired: Manifest) -> ApiError | None:
        """The server checks all else before it finds the name taken."""
        try:
            self._writes.try_create(source, key, desired)
        except ApiError as refusal:
            if not 400 <= refusal.status < 500:
                raise
            return None if refusal.reason == "AlreadyExists" else refusal
        raise Conflict("It has been deleted meanwhile.", status=409, reason="Conflict")

    def _require_no_hold(self, source: SourceView, live: Entry, name: str) -> None:
        """Whatever keeps a prune from happening does the same to a replacement."""
        if source.off:
            raise _switched_off(source, name)
        if why := self._view.namespaces.why_lists_are_partial():
            raise Postponed(f"{name} is not replaced, because the run listed all namespaces and {why}")
        hold = self._holds.decide_replacement(source, live)
        if hold and self._dry_run:
            self.would_be_held.append((hold.source, hold.child))
        elif hold:
            self._holds.keep(hold)
            message = describe([hold], "replacement")
            self._events.add("PruneHeld", message, warning=True, about=hold.token)
            raise Postponed(message[0].lower() + message[1:-1])


def _takes_its_claims_along(obj: Manifest) -> bool:
    is_stateful_set = (obj["apiVersion"], obj["kind"]) == ("apps/v1", "StatefulSet")
    return (
        is_stateful_set and obj["spec"].get("persistentVolumeClaimRetentionPolicy", {}).get("whenDeleted") == "Delete"
    )


def _switched_off(source: SourceView, name: str) -> Postponed:
    return Postponed(f"{name} is not replaced while {source.ref.name} is switched off")
