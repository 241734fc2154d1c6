"""What a test holds: the `cluster` fixture."""

import builtins
import secrets
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar

from django.apps import apps

from operator_app.core.kind import Kind
from operator_app.core.selectors import SelectorLike, parse_selector
from operator_app.core.values import Manifest
from operator_app.core.values import seconds as as_seconds
from operator_app.kube.manifests import install, load_manifests
from operator_app.sandbox.statuses import failed_status, ready_status
from operator_app.store import decisions, progress
from operator_app.store.overview import read_overview
from operator_app.testing import cleaning
from operator_app.testing.catalog import resource_of
from operator_app.testing.cleaning import MANAGER, Address
from operator_app.testing.journal import Run
from operator_app.testing.processes import RunningOperator
from operator_app.testing.settling import NotSettled, Settling

_T = TypeVar("_T")

TIMEOUT = 60.0
CLEANUP_TIMEOUT = 20.0
_JOB = Kind("batch/v1", "Job")


@dataclass(frozen=True)
class Activity:
    """What the operator did. A write reads `apply Deployment.apps web`, with the namespace if it is another."""

    runs: list[Run]
    writes: list[str]


class Cluster:
    """A kind is a `Kind`, or a name such as "Deployment". A missing namespace means `cluster.namespace`."""

    def __init__(self, operator: RunningOperator) -> None:
        self.namespace = operator.namespaces[0] if operator.namespaces else f"test-{secrets.token_hex(4)}"
        self.kubeconfig: Path = operator.sandbox.kubeconfig
        self._operator = operator
        self._kube = operator.kube
        self._ahead = 0  # Milliseconds.
        self._made: builtins.list[Address] = []
        operator.reusable = False  # Until this test has been cleaned up after.
        self._log_start = len(operator.log()) if operator.journal.runs() else 0
        self._found = cleaning.declared_objects(operator)
        self.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.namespace}})
        self._wait_until_idle(TIMEOUT)
        self._decided = decisions.in_force(operator.store).version
        self._first_run = self._settled_run = len(operator.journal.runs())

    def apply(self, source: Manifest | Iterable[Manifest] | str | Path) -> Any:
        """Apply a dict, several, YAML text or a file. Returns the live object, or a list if there are several."""
        if isinstance(source, str) and "\n" not in source and source.endswith((".yaml", ".yml", ".json")):
            source = Path(source)
        if not isinstance(source, str | Path):
            from operator_app.codegen.printing import as_yaml

            source = as_yaml([source] if isinstance(source, dict) else source)  # For the same checks and messages.
        manifests = load_manifests(source)
        if not manifests:
            raise ValueError("There is no object to apply; check the text or the file.")
        applied = []
        for manifest in manifests:
            resource = self._kube.resource(manifest["apiVersion"], manifest["kind"])
            name, namespace = manifest["metadata"].get("name"), manifest["metadata"].get("namespace") or self.namespace
            is_new = not (resource and name and self._kube.get(resource, namespace, name))
            applied += install(self._kube, [manifest], manager=MANAGER, namespace=self.namespace)
            if is_new and resource:
                self._made.append(Address.of(resource, applied[-1]))
        return applied[0] if len(applied) == 1 else applied

    def get(self, kind: Kind | str, name: str, namespace: str | None = None) -> Any:
        """The object, or None."""
        return self._kube.get(*self._address(kind, name, namespace))

    def list(
        self,
        kind: Kind | str,
        selector: SelectorLike = None,
        namespace: str | None = None,
        all_namespaces: bool = False,
    ) -> builtins.list[Manifest]:
        wanted = parse_selector(selector)
        scope = None if all_namespaces else namespace or self.namespace
        narrowed = wanted & kind.selector if isinstance(kind, Kind) else wanted
        objects = self._kube.list_all(resource_of(self._kube, kind), scope, str(narrowed))[0]
        return [obj for obj in objects if not isinstance(kind, Kind) or kind.fields.matches(obj)]

    def patch(self, kind: Kind | str, name: str, merge_patch: Manifest, namespace: str | None = None) -> Manifest:
        """A `status` in the patch goes to the status subresource, where there is one."""
        address, rest = self._address(kind, name, namespace), dict(merge_patch)
        status = {"status": rest.pop("status")} if address.resource.has_status and "status" in rest else None
        written = self._kube.merge_patch(*address, rest, manager=MANAGER)
        if status:
            written = self._kube.merge_patch(*address, status, manager=MANAGER, subresource="status")
        return written.object

    def delete(self, kind: Kind | str, name: str, namespace: str | None = None) -> None:
        self._kube.delete(*self._address(kind, name, namespace))

    def mark_ready(self, kind: Kind | str, name: str, namespace: str | None = None) -> Manifest:
        """Report a Deployment, StatefulSet, DaemonSet or Pod as rolled out and ready, or a claim as bound."""
        return self._report(kind, name, namespace, ready_status)

    def finish_job(self, name: str, namespace: str | None = None) -> Manifest:
        return self._report(_JOB, name, namespace, ready_status)

    def fail_job(
        self, name: str, message: str = "Job has reached the specified backoff limit", namespace: str | None = None
    ) -> Manifest:
        return self._report(_JOB, name, namespace, lambda job: failed_status(job, message))

    def advance(self, seconds: float | timedelta) -> None:
        """Move `ctx.now()` on, and wait for the runs whose timers are then due. `settle` reports on those."""
        __tracebackhide__ = True
        milliseconds = round(as_seconds(seconds, "cluster.advance's time", zero=True) * 1000)
        self._wait_until_idle(TIMEOUT)  # A run under way would set its timer by the old time.
        progress.advance(self._operator.store, self._operator.controllers, milliseconds)
        self._ahead += milliseconds
        self._wait_until_idle(TIMEOUT)

    def condition(self, kind: Kind | str, name: str, type: str = "Ready", namespace: str | None = None) -> Any:
        """That condition of the object, or None."""
        conditions = (self.get(kind, name, namespace) or {}).get("status", {}).get("conditions", ())
        return next((condition for condition in conditions if condition["type"] == type), None)

    def settle(self, *, timeout: float = TIMEOUT, allow_errors: bool = False, horizon: float = 2) -> Activity:
        """Wait until the operator has nothing left to do, and return what it did since the last call.

        Raises `NotSettled` when a run or a fetch fails, unless `allow_errors`, and with the reasons after `timeout`.
        A run that was asked for, by `ctx.requeue` or `retry_after`, is waited for if it is within `horizon` seconds.
        """
        __tracebackhide__ = True
        since = self._settled_run
        try:
            Settling(self._operator, since, allow_errors, horizon).wait(timeout)
        finally:
            self._settled_run = len(self._operator.journal.runs())
        return self._activity(since, self._settled_run)

    def until(self, condition: Callable[[], _T], timeout: float = TIMEOUT) -> _T:
        """The first true value of `condition`: for what happens in its own time, outside the operator."""
        __tracebackhide__ = True
        started = time.monotonic()
        while not (value := condition()):
            if self._operator.is_overdue(started, timeout):
                raise NotSettled(
                    self._operator.exit_message() or f"The condition was still {value!r} after {timeout:g} s."
                )
            time.sleep(0.05)
        return value

    @property
    def runs(self) -> builtins.list[Run]:
        """Every run that has ended during this test."""
        return self._activity(self._first_run).runs

    @property
    def writes(self) -> builtins.list[str]:
        """Every change that those runs made to the cluster, Events apart."""
        return self._activity(self._first_run).writes

    @property
    def logs(self) -> str:
        """What the operator has logged or printed during this test."""
        return self._operator.log()[self._log_start :]

    def _report(
        self, kind: Kind | str, name: str, namespace: str | None, status_for: Callable[[Manifest], Manifest]
    ) -> Manifest:
        address = self._address(kind, name, namespace)
        if (obj := self._kube.get(*address)) is None:
            raise LookupError(
                f"There is no {address.resource.kind} {name}; call cluster.settle() first, or check the name."
            )
        return self._kube.merge_patch(
            *address, {"status": status_for(obj)}, manager=MANAGER, subresource="status"
        ).object

    def _activity(self, start: int, end: int | None = None) -> Activity:
        runs = self._operator.journal.runs()[start:end]
        return Activity(runs, [write.replace(f" {self.namespace}/", " ") for run in runs for write in run.writes])

    def _address(self, kind: Kind | str, name: str, namespace: str | None) -> Address:
        return Address(resource_of(self._kube, kind), namespace or self.namespace, name)

    def _wait_until_idle(self, timeout: float) -> None:
        __tracebackhide__ = True
        Settling(self._operator, len(self._operator.journal.runs()), allow_errors=True, horizon=0).wait(timeout)

    def _delete_rows(self) -> bool:
        store = self._operator.store
        specs = [one.spec for one in read_overview(store).controllers.values() if one.spec.sources[0].type == "rows"]
        if not (specs and apps.ready):
            return not specs
        from operator_app.testing.rows import delete_rows

        return delete_rows(store, specs, lambda: self._wait_until_idle(CLEANUP_TIMEOUT))

    def _close(self, empty_database: Callable[[], None]) -> None:
        """Primaries are deleted first, so that `cleanup` undoes what they did outside the cluster."""
        operator, kube = self._operator, self._kube
        operator.debugger_left_at = min(operator.debugger_left_at, time.monotonic())  # Quitting it tells nobody.
        for address in cleaning.declared_objects(operator, primaries_only=True) - self._found:
            cleaning.delete(operator, address)
        try:
            is_sound = self._delete_rows()
            self._wait_until_idle(CLEANUP_TIMEOUT)
        except NotSettled:
            is_sound = False
        leftovers = {*self._made, *cleaning.declared_objects(operator) - self._found}
        for address in sorted(
            leftovers, key=lambda one: one.resource.kind in ("Namespace", "CustomResourceDefinition")
        ):
            cleaning.purge(operator, address)
        self.until(lambda: not any(kube.get(*address) for address in leftovers))
        empty_database()
        operator.debugger_left_at = 0
        if self._ahead:
            progress.advance(operator.store, operator.controllers, -self._ahead)
        # A switch, a pause or a pushed value would outlast the test, as would a change to one of its CRDs.
        with suppress(LookupError):
            crds = {name: self.get("CustomResourceDefinition", name) or {} for name in operator.crds}
            stamps = {name: [crd["metadata"]["uid"], crd["metadata"]["generation"]] for name, crd in crds.items()}
            is_unchanged = stamps == operator.crds and decisions.in_force(operator.store).version == self._decided
            operator.reusable = is_sound and is_unchanged and not operator.has_lost_its_guards
