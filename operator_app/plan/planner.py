"""Runs each primary once, and then again each one that the planned writes would wake, until none is left."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import get_args

from django.db import InterfaceError, OperationalError, ProgrammingError

from operator_app.core.controller import Controller, dependencies
from operator_app.core.errors import ApiError
from operator_app.core.marks import Mark, read_mark, split_key
from operator_app.core.selectors import parse_selector
from operator_app.core.sources import Inbound, Polling
from operator_app.external.fetching import FetchFailed
from operator_app.kube.dry_run import DryRunClient
from operator_app.kube.resource import Resource
from operator_app.plan.claims import Claims
from operator_app.plan.dry_runs import DryRuns
from operator_app.plan.externals import ExternalValues
from operator_app.plan.inventory import Inventory
from operator_app.plan.ledger import Ledger
from operator_app.plan.masking import Masks
from operator_app.plan.namespaces import PlannedNamespaces
from operator_app.plan.reader import PlanReader
from operator_app.plan.report import Action, Failure, Plan, Skipped
from operator_app.plan.rollback import Rollback
from operator_app.plan.rows import PlannedRows
from operator_app.plan.runner import Runner, Runs
from operator_app.plan.wakes import Primary
from operator_app.plan.writer import PlanWriter, Shared
from operator_app.reconcile.finalizer import is_held_up
from operator_app.reconcile.results import Result
from operator_app.reconcile.row_run import new_run
from operator_app.reconcile.run import Run
from operator_app.reconcile.state import RunState
from operator_app.store.specs import ControllerSpec, SourceRef

MAX_RUNS = 10
Progress = Callable[[int, int], None]  # Takes the runs that have ended, and all that are known of.


@dataclass(frozen=True)
class Decided:
    """What SQL holds."""

    available: bool = True
    off: frozenset[tuple[str, str]] = frozenset()  # Controller and source name.
    write_holds: frozenset[tuple[str, str]] = frozenset()  # Likewise.
    paused: frozenset[tuple[str, str]] = frozenset()  # Controller and key.
    namespaces: Mapping[str, dict[str, bool]] = field(default_factory=dict)  # The switches, by controller and name.
    inbound: Mapping[str, dict[str, str]] = field(default_factory=dict)  # JSON, by source name and key.


@dataclass(frozen=True)
class _Planned:
    controller: Controller
    spec: ControllerSpec
    namespaces: PlannedNamespaces
    claims: Claims
    unserved: list[str]  # The sources that would keep its gate closed.
    rows: PlannedRows | None


def make_plan(
    controllers: Iterable[tuple[Controller, ControllerSpec]],
    client: DryRunClient,
    decided: Decided,
    *,
    page_size: int,
    progress: Progress,
) -> Plan:
    """Raises `ApiError` if the API server stops answering."""
    with Rollback() as rollback:
        planner = _Planner(Inventory(client, page_size), decided, ExternalValues(decided.inbound, rollback))
        for controller, spec in controllers:
            planner.add(controller, spec)
        Runner(planner.runs(progress), rollback).drain()
        return planner.report()


class _Planner:
    def __init__(self, inventory: Inventory, decided: Decided, externals: ExternalValues) -> None:
        self._inventory = inventory
        self._decided = decided
        self._paused = decided.paused
        self._externals = externals
        self._masks = Masks(inventory)
        self._shared = Shared(inventory, DryRuns(inventory), Ledger(self._masks))
        self._planned: dict[str, _Planned] = {}
        self._runs: Counter[Primary] = Counter()
        self._failures: dict[Primary, Failure] = {}
        self._skipped: dict[tuple[str, str | None], Skipped] = {}
        self._notes: list[str] = []
        self._warnings: dict[tuple[Primary, str], None] = {}

    def add(self, controller: Controller, spec: ControllerSpec) -> None:
        name, off = spec.name, {source for owner, source in self._decided.off if owner == spec.name}
        targets = {one.name: one.target for one in dependencies(controller)}
        if not controller.plannable:
            return self._skip(name, "it is not declared with plannable=True")
        if spec.sources[0].name in off:
            return self._skip(name, "its primary source is switched off")
        if not self._decided.available and any(isinstance(target, Inbound) for target in targets.values()):
            return self._skip(name, "it reads inbound values, and SQL is not available")
        if not self._decided.available and controller.rows:
            return self._skip(name, "it reads rows, and SQL is not available")
        try:
            kinds = (source for source in spec.sources if source.type == "kind" and source.name not in off)
            served = {source: self._inventory.resource(source.api_version, source.kind) for source in kinds}
            listed = {source: resource for source, resource in served.items() if resource}
            namespaces = PlannedNamespaces(self._inventory, spec, self._decided.namespaces.get(name, {}), listed)
        except ApiError as error:
            self._require_answers()
            return self._skip(name, f"one of its sources cannot be listed: {error}", unreadable=True)
        rows, resource = None, served.get(spec.sources[0])
        if controller.rows:
            try:
                rows = PlannedRows(controller, [*self._marks(name, listed, namespaces)])
            except Exception as error:  # The database's, or that of the author's queryset function.
                return self._skip(name, f"its rows cannot be read: {error}", unreadable=True)
            keys = sorted(rows.entries)
        elif resource:
            objects, scopes = self._inventory.of(resource), namespaces.current().scopes(namespaced=resource.namespaced)
            keys = [key for scope in scopes for key, _ in objects.select(scope, controller.kind.selector)]
        else:
            return self._skip(
                name, f"the cluster does not serve {controller.kind.kind} in {controller.kind.api_version}"
            )
        for namespace, refusal in namespaces.forbidden.items():
            self._notes.append(f"{name}: the namespace {namespace} is left out, since it cannot be read: {refusal}")
        try:
            for source in (
                one for one in targets.values() if keys and isinstance(one, Polling) and one.name not in off
            ):
                self._externals.read(source, None)
        except FetchFailed as error:
            if self._needs_sql(error):
                return self._skip(name, "it reads rows, and SQL is not available")
            return self._skip(name, str(error), unreadable=True)
        unserved = [one.name for one in spec.sources if one.gated and one in served and not served[one]]
        held = {source for owner, source in self._decided.write_holds if owner == name} - {spec.sources[0].name}
        self._planned[name] = _Planned(controller, spec, namespaces, Claims(spec, off, held), unserved, rows)
        if rows:
            self._add_rows(name, rows)
        elif resource:
            self._shared.wakes.add_controller(name, resource, writes_status=spec.status)
        self._shared.wakes.queue |= dict.fromkeys(Primary(name, key) for key in keys)

    def runs(self, progress: Progress) -> Runs:
        queue, done = self._shared.wakes.queue, 0
        while queue:
            for primary in [*queue]:
                del queue[primary]
                yield from self._run_if_due(primary)
                done += 1
                progress(done, done + len(queue))

    def report(self) -> Plan:
        def masked(failure: Failure) -> Failure:
            mask = self._masks.around([failure.primary])
            return replace(failure, message=mask(failure.message), traceback=mask(failure.traceback))

        order = get_args(Action)
        return Plan(
            changes=sorted(
                self._shared.ledger.changes(),
                key=lambda one: (order.index(one.action), one.held, one.controller, one.kind, one.key),
            ),
            failures=[masked(self._failures[primary]) for primary in sorted(self._failures)],
            skipped=[*self._skipped.values()],
            planned=[*self._planned],
            primaries=len(self._runs),
            warnings=self._notes
            + [f"{name}: {self._masks.around([key])(text)}" for (name, key), text in self._warnings],
        )

    def _marks(
        self, controller: str, sources: Mapping[SourceRef, Resource], namespaces: PlannedNamespaces
    ) -> Iterator[Mark]:
        for source, resource in sources.items():
            for scope in namespaces.current().scopes(namespaced=resource.namespaced) if source.owned else ():
                for _, child in self._inventory.of(resource).select(scope, parse_selector(source.selector)):
                    is_child = child.owner and child.owner[0] == controller
                    if is_child and (mark := read_mark(child.manifest())) and not mark.keep:
                        yield mark

    def _add_rows(self, controller: str, rows: PlannedRows) -> None:
        for key, entry in rows.entries.items():
            self._shared.wakes.add_row(Primary(controller, key), entry.head.uid)
        for old, new in rows.moves:  # A pause follows its row.
            if (controller, old) in self._paused:
                self._paused = self._paused - {(controller, old)} | {(controller, new)}

    def _run_if_due(self, primary: Primary) -> Runs:
        """It goes by the same rules as a worker's claim."""
        self._failures.pop(primary, None)
        if (planned := self._planned.get(primary.controller)) is None:
            return
        spec, shared = planned.spec, self._shared
        reader = PlanReader(
            self._inventory, self._externals, shared.wakes, planned.namespaces, spec, primary.key, planned.rows
        )
        entry = reader.primary()
        if entry is None or (entry.head.deleting and not is_held_up(entry, spec.name, spec.release_finalizers)):
            return
        if entry.head.paused or primary in self._paused:
            self._skipped[primary] = Skipped(*primary, "it is paused")
        elif planned.unserved and not entry.head.deleting:
            self._runs[primary] = 0
            message = f"the cluster does not serve {', '.join(planned.unserved)}"
            self._failures[primary] = Failure(*primary, "blocked", message)
        elif self._runs[primary] == MAX_RUNS:
            message = f"other runs still change what it reads or writes, after {MAX_RUNS} of its own"
            self._failures[primary] = Failure(*primary, "fighting", message)
        else:
            claim = replace(
                planned.claims.claim(entry, reader),
                has_namespaces_off=bool(planned.namespaces.current().off),
                absent_peers=self._absent_peers(spec, split_key(primary.key)[0]),
            )
            writer = PlanWriter(shared, primary, planned.controller.prune)
            run = new_run(RunState(planned.controller, spec, claim, reader, writer, threading.Event(), dry_run=True))
            result = yield run
            self._require_answers()
            self._runs[primary] += 1
            planned.claims.finish(run, result)
            self._note(primary, run, result)

    def _absent_peers(self, spec: ControllerSpec, namespace: str) -> frozenset[str]:
        """A peer that is not planned is taken to be present."""
        peers = {
            one.name: self._planned[one.name].namespaces.current() for one in spec.peers if one.name in self._planned
        }
        return frozenset(
            name for name, theirs in peers.items() if not (theirs.has(namespace) or namespace in theirs.off)
        )

    def _note(self, primary: Primary, run: Run, result: Result) -> None:
        state, inventory = run.state, self._inventory
        self._masks.learn(primary.key, state.redact)
        self._warnings |= dict.fromkeys((primary, text) for text in state.warnings.texts)
        resources = {source.ref.name: source.resource for source in state.view.sources if source.resource}
        held = [
            (inventory.of(resources[hold.source]), hold.child)
            for hold in state.holds.current
            if hold.source in resources
        ]
        self._shared.ledger.note_held(primary, held)
        for source, key in state.replacements.would_be_held:
            self._shared.ledger.note_held_replacement(inventory.of(resources[source]), key)
        if self._needs_sql(run.error):
            del self._planned[primary.controller]
            return self._skip(primary.controller, "it reads rows, and SQL is not available")
        if result.outcome not in ("returned", "released", "superseded"):
            message = (result.verdict or result).message
            self._failures[primary] = Failure(*primary, result.outcome, message, result.traceback)
        # A child is often replaced in two runs: one deletes it, and the next one finds it gone.
        has_deleted = any(write.verb == "delete" for write in state.writes.made)
        goes_on = has_deleted and (result.outcome != "returned" or state.requeue_after is not None)
        if (result.again or goes_on) and self._runs[primary] < MAX_RUNS:
            self._shared.wakes.queue[primary] = None

    def _needs_sql(self, error: BaseException | None) -> bool:
        cause = error.__cause__ if isinstance(error, FetchFailed) else error
        return not self._decided.available and isinstance(cause, OperationalError | InterfaceError | ProgrammingError)

    def _require_answers(self) -> None:
        if self._inventory.outage:
            raise self._inventory.outage

    def _skip(self, controller: str, reason: str, *, unreadable: bool = False) -> None:
        self._skipped[controller, None] = Skipped(controller, None, reason, unreadable)
