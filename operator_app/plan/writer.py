"""A plan's Writer: it puts what each write would leave behind into the inventory, and records it."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from itertools import count

from operator_app.core import names
from operator_app.core.errors import Conflict, NotFound, ReadFirst
from operator_app.core.marks import key_of, split_key
from operator_app.core.releases import Prune
from operator_app.core.values import Manifest, Propagation
from operator_app.kube.written import Written
from operator_app.plan.dry_runs import DryRuns, Prediction, timestamp, without_versions
from operator_app.plan.inventory import Inventory, Objects
from operator_app.plan.ledger import Ledger
from operator_app.plan.wakes import Primary, Wakes
from operator_app.reconcile.documents import is_same
from operator_app.reconcile.interfaces import Target
from operator_app.store.claims import Guards


@dataclass
class Shared:
    """What the Writers of one plan have in common."""

    inventory: Inventory
    dry_runs: DryRuns
    ledger: Ledger
    wakes: Wakes = field(default_factory=Wakes)
    versions: "count[int]" = field(default_factory=count)
    pruned_unprompted: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    warned: set[str] = field(default_factory=set)


class PlanWriter:
    """`reconcile.interfaces.Writer` says what each method does."""

    def __init__(self, shared: Shared, primary: Primary, prune: Prune) -> None:
        self._shared = shared
        self._primary = primary
        self._prune = prune
        self._manager = names.field_manager(primary.controller)

    def apply(self, target: Target, manifest: Manifest, guards: Guards) -> Written:
        objects, current = self._find(target)
        if current is None:
            answer = self._shared.dry_runs.create(objects, target.key, manifest, self._manager, by_apply=True)
        elif guards.absent:
            raise ReadFirst
        else:
            _require_unchanged(target, current, manifest["metadata"])
            answer = self._shared.dry_runs.apply(objects, target.key, current, manifest, self._manager)
        return self._take(objects, current, answer)

    def create(self, target: Target, manifest: Manifest, guards: Guards) -> Written:
        objects = self._shared.inventory.of(target.resource)
        if "name" in manifest["metadata"] and objects.get(target.key):
            raise Conflict(f"{_named(target)} already exists", status=409, reason="AlreadyExists")
        answer = self._shared.dry_runs.create(objects, target.key, manifest, self._manager, by_apply=False)
        return self._take(objects, None, answer)

    def try_create(self, target: Target, manifest: Manifest) -> None:
        inventory, namespace = self._shared.inventory, split_key(target.key)[0]
        create = partial(inventory.client.create, target.resource, namespace, manifest)
        inventory.request(partial(create, manager=self._manager, strict=True))

    def patch(self, target: Target, patch: Manifest, guards: Guards, *, status: bool, strict: bool) -> Written:
        objects, current = self._existing(target)
        _require_unchanged(target, current, patch["metadata"])
        if "managedFields" in patch["metadata"]:
            # An adoption. The server forgets a dry run, so the apply that follows is worked out from these fields.
            metadata = current["metadata"] | patch["metadata"] | {"resourceVersion": self._new_version()}
            objects.plan(target.key, current | {"metadata": metadata})
            return Written(current | {"metadata": dict(metadata)}, False, ())
        dry_runs = self._shared.dry_runs
        answer = dry_runs.patch(objects, target.key, current, patch, self._manager, status=status, strict=strict)
        # Only the author's patches are strict, so the others are the run's report on its primary.
        return self._take(objects, current, answer, is_report=status and not strict, sets_status="status" in patch)

    def delete(
        self, target: Target, uid: str, version: str | None, propagation: Propagation, guards: Guards
    ) -> Manifest:
        """The API server is not asked: its dry run of a delete is too easily a real one, and would show nothing new."""
        objects, current = self._existing(target)
        _require_unchanged(target, current, {"uid": uid, "resourceVersion": version})
        metadata, rest = current["metadata"], None
        if metadata.get("finalizers"):
            terminating = {"deletionTimestamp": timestamp(), **metadata, "resourceVersion": self._new_version()}
            rest = {**current, "metadata": terminating}
        self._shared.ledger.note_delete(self._primary, objects, target.key)
        self._store(objects, target.key, rest)
        return rest or {"kind": "Status", "status": "Success"}

    # A plan lists no change to a row, as it lists none to a status.

    def change_row_status(self, change: Callable[[Manifest], Manifest]) -> None:
        pass

    def approve_row_deletion(self) -> None:
        pass

    def release_row(self) -> None:
        pass

    def may_prune_unprompted(self) -> bool:
        """A release runs every primary at once, so all of them fall into one period."""
        pruned = self._shared.pruned_unprompted[self._primary.controller]
        if self._prune.limit is None or len(pruned) < self._prune.limit:
            pruned.add(self._primary.key)
        return self._primary.key in pruned

    def post_event(self, namespace: str, event: Manifest) -> None:
        pass

    def is_first_to_warn(self, subjects: Iterable[str]) -> bool:
        new = set(subjects) - self._shared.warned
        self._shared.warned |= new
        return bool(new)

    def _find(self, target: Target) -> tuple[Objects, Manifest | None]:
        objects = self._shared.inventory.of(target.resource)
        found = objects.get(target.key)
        return objects, found.manifest() if found else None

    def _existing(self, target: Target) -> tuple[Objects, Manifest]:
        objects, current = self._find(target)
        if current is None:
            raise NotFound(f"{_named(target)} not found", status=404, reason="NotFound")
        return objects, current

    def _take(
        self,
        objects: Objects,
        current: Manifest | None,
        answer: Prediction,
        *,
        is_report: bool = False,
        sets_status: bool = False,
    ) -> Written:
        obj, key = answer.object, key_of(answer.object)
        if current and is_same(without_versions(current), without_versions(obj)):
            return Written(current, False, answer.warnings)
        metadata = obj["metadata"]
        is_gone = bool(current and current["metadata"].get("finalizers")) and (
            "deletionTimestamp" in metadata and not metadata.get("finalizers")
        )
        # As the server does, an object that has lost its last finalizer answers with its old version.
        version = current["metadata"]["resourceVersion"] if current and is_gone else self._new_version()
        obj = {**obj, "metadata": {**metadata, "resourceVersion": version}}
        if not is_report:
            self._shared.ledger.note_write(self._primary, objects, key, obj, answer.approximate, sets_status)
        self._store(objects, key, None if is_gone else obj, status_only=is_report)
        return Written(obj, current is None, answer.warnings)

    def _store(self, objects: Objects, key: str, obj: Manifest | None, *, status_only: bool = False) -> None:
        before = objects.known(key)
        objects.plan(key, obj)
        versions = [one for one in (before, objects.known(key)) if one]
        self._shared.wakes.note_write(self._primary, objects.resource, key, versions, status_only=status_only)

    def _new_version(self) -> str:
        """A dry run leaves the version as it was, which a run takes for no change. No real one starts with 0."""
        return f"0{next(self._shared.versions)}"


def _require_unchanged(target: Target, current: Manifest, expected: Manifest) -> None:
    if any(expected.get(name) not in (None, current["metadata"][name]) for name in ("uid", "resourceVersion")):
        raise Conflict(f"{_named(target)} has been modified", status=409, reason="Conflict")


def _named(target: Target) -> str:
    return f"{target.source.name} {target.key.lstrip('/')}"
