"""One look at all that does not grow with the number of objects. Times are milliseconds on Redis's clock.

Whether a source is synced or a gate is open comes from the same Lua as decides a claim. Nothing else works it out.
"""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import orjson

from operator_app.core.controller import LeakyBucket
from operator_app.store.budget import Budget
from operator_app.store.connection import Store
from operator_app.store.membership import Process, Role
from operator_app.store.namespaces import Leaving, Namespaces
from operator_app.store.records import State
from operator_app.store.rollouts import Trial
from operator_app.store.sources import WHOLE_CLUSTER, SourceState
from operator_app.store.specs import ControllerSpec, SourceRef


@dataclass(frozen=True)
class SourceOverview:
    stored: SourceState = field(default_factory=SourceState)
    held: bool = False  # A live informer has its lease.
    wanted: bool = False
    objects: int = 0
    fetch_error: str | None = None  # Of some key whose last fetch failed.
    slow_fetch: str | None = None
    lag: float = 0  # Seconds that the most overdue fetch has been due, or under way.


@dataclass(frozen=True)
class ControllerOverview:
    spec: ControllerSpec
    rate_limit: LeakyBucket  # A person's override, or the code's.
    counts: Mapping[State, int]  # As stored, so the primaries that the gate holds back count as queued.
    gated: int  # How many those are.
    depth: int
    oldest_queued_at: float | None
    off: frozenset[str]  # Names of sources.
    synced: frozenset[str]  # Ids of the sources that are synced in all of its namespaces.
    blockers_by_scope: Mapping[str, list[str]]
    namespaces: Namespaces
    leaving: Mapping[str, Leaving]  # By namespace.

    @property
    def is_stopped(self) -> bool:
        return self.spec.sources[0].name in self.off

    def blockers(self, namespace: str = "") -> list[str]:
        """The names of the sources that keep its gate closed in a namespace, or by default in any."""
        return self.blockers_by_scope.get(namespace, self.blockers_by_scope[WHOLE_CLUSTER])


class Readiness(NamedTuple):
    state: Literal["syncing", "synced", "failing", "absent", "idle"]
    detail: str | None = None


@dataclass(frozen=True)
class Overview:
    """The defaults describe a Redis that holds nothing."""

    now: float = field(default_factory=lambda: time.time() * 1000)
    epoch: str | None = None
    is_restored: bool = False  # SQL's decisions are in force.
    is_open: bool = False  # Runs may start, as far as the operator as a whole is concerned.
    waiting_for_format: int | None = None
    database: str | None = None
    sweeps: int = 0
    has_unsaved: bool = False  # Some prune passes or held prunes are not in SQL yet.
    api_budget: Budget | None = None  # None until a run has sent a request.
    controllers: Mapping[str, ControllerOverview] = field(default_factory=dict)
    candidates: Mapping[str, ControllerOverview] = field(default_factory=dict)  # The new side of each rollout.
    trials: Mapping[str, Trial] = field(default_factory=dict)
    sources: Mapping[str, SourceOverview] = field(default_factory=dict)  # By id.
    processes: Mapping[str, Process] = field(default_factory=dict)
    running: Mapping[str, int] = field(default_factory=dict)  # Runs under way, by worker.
    run_ages: Mapping[str, list[float]] = field(default_factory=dict)  # Their ages in seconds, by controller.
    # Keys by controller: both sides of up to 100 fights of each.
    fighting: Mapping[str, list[str]] = field(default_factory=dict)

    def processes_of(self, role: Role) -> list[Process]:
        return [process for process in self.processes.values() if process.role == role]

    def has_worker(self, spec: ControllerSpec) -> bool:
        return any(worker.build == spec.build for worker in self.processes_of("worker"))

    def has_process(self, revision: str) -> bool:
        return any(process.revision == revision for process in self.processes.values())

    def side(self, spec: ControllerSpec) -> ControllerOverview | None:
        """A controller as it stands for one of its revisions."""
        candidate = self.candidates.get(spec.name)
        return candidate if candidate and candidate.spec.build == spec.build else self.controllers.get(spec.name)

    def source(self, ref: SourceRef) -> SourceOverview:
        return self.sources.get(ref.id, SourceOverview())

    def is_synced(self, ref: SourceRef) -> bool:
        """Whether it is synced for any controller."""
        return any(ref.id in controller.synced for controller in self.controllers.values())

    def readiness(self, spec: ControllerSpec, ref: SourceRef, namespace: str = "") -> Readiness:
        """How a source stands for a controller that has it switched on: in a namespace, or by default in all."""
        if ref.type == "inbound":
            return Readiness("synced" if self.is_restored else "syncing")
        source = self.source(ref)
        stored = source.stored
        if not source.held:
            return self._why_not_held()
        if stored.state == "failing" or stored.state == "absent":
            return Readiness(stored.state, stored.error)
        if stored.state == "idle" and not source.wanted:
            return Readiness("idle")
        if stored.state != "active":
            return Readiness("syncing")
        if ref.type == "each":
            return (
                Readiness("failing", source.fetch_error)
                if source.fetch_error
                else Readiness("synced", source.slow_fetch)
            )
        live = self.side(spec)
        watched = [namespace] if namespace else sorted(live.namespaces.watched or ()) if live else spec.namespaces
        scopes = [stored.scope(name) for name in (WHOLE_CLUSTER, *watched)]
        if errors := [scope.error or "" for scope in scopes if scope.state == "failing"]:
            return Readiness("failing", " ".join(dict.fromkeys(errors[:3])))
        if namespace:
            is_synced = any(scope.state == "synced" for scope in scopes)
        else:  # A controller that is not in force yet will find the source as the others have it.
            is_synced = ref.id in live.synced if live else self.is_synced(ref)
        return Readiness("synced" if is_synced else "syncing", source.slow_fetch)

    def _why_not_held(self) -> Readiness:
        problems = [informer.problem for informer in self.processes_of("informer")]
        if problems and all(problems):
            return Readiness("failing", problems[0])
        return Readiness("syncing", "No informer holds it yet." if problems else "No informer is running.")


def read_overview(store: Store) -> Overview:
    fields = orjson.loads(store.run("overview", {}))
    fields["processes"] = {name: Process(**orjson.loads(text)) for name, text in fields["processes"].items()}
    for side in ("controllers", "candidates"):
        fields[side] = {name: _controller(entry) for name, entry in fields[side].items()}
    if "api_budget" in fields:
        fields["api_budget"] = Budget(**fields["api_budget"])
    fields["fighting"] = {name: sorted(keys) for name, keys in fields["fighting"].items()}
    fields["trials"] = {name: Trial.decode(text) for name, text in fields["trials"].items()}
    fields["sources"] = {
        source: SourceOverview(SourceState.decode(entry.pop("fields")), **entry)
        for source, entry in fields["sources"].items()
    }
    return Overview(**fields)


def _controller(fields: dict[str, Any]) -> ControllerOverview:
    limit = fields["rate_limit"]
    return ControllerOverview(
        spec=ControllerSpec.decode(fields["spec"]),
        rate_limit=LeakyBucket(int(limit["burst"]), limit["per_second"]),
        counts=fields["counts"],
        gated=fields["gated"],
        depth=fields["depth"],
        oldest_queued_at=fields.get("oldest_queued_at"),
        off=frozenset(fields["off"]),
        synced=frozenset(fields["synced"]),
        # Lua encodes an empty list as an empty object.
        blockers_by_scope={scope: list(names) for scope, names in fields["blockers"].items()},
        namespaces=Namespaces.decode(fields["namespaces"]),
        leaving={namespace: Leaving(**entry) for namespace, entry in fields["leaving"].items()},
    )
