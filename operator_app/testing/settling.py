"""Waits until the operator has nothing left to do.

That is: no run is owed or under way; then each cache is seen to equal the API server, and the sandbox has no
child left to collect or Deployment to mark; and after that, still no run is owed and none has happened.
"""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

from operator_app.common.tracebacks import authors_frames
from operator_app.core.errors import ApiError
from operator_app.core.marks import key_of
from operator_app.core.selectors import parse_selector
from operator_app.core.values import Manifest
from operator_app.kube.resource import Resource
from operator_app.sandbox.marking import awaits_marking
from operator_app.store import progress, views
from operator_app.store.decisions import request_refresh
from operator_app.store.errors import StoreError
from operator_app.store.overview import Overview, read_overview
from operator_app.store.specs import SourceRef
from operator_app.testing.journal import Run
from operator_app.testing.processes import RunningOperator

MAX_REASONS = 10


class NotSettled(AssertionError):
    """A run or a fetch failed, or the operator did not finish its work in time."""


@dataclass
class Settling:
    operator: RunningOperator
    since: int  # The journal's runs before this one have been dealt with.
    allow_errors: bool
    horizon: float
    _polled_at: float = 0
    _polled_after: int = -1  # How many runs there had been by then.
    _retried_at: dict[str, float] = field(default_factory=dict)  # By the id of a failing source.

    def wait(self, timeout: float) -> None:
        __tracebackhide__ = True
        started, pause = time.monotonic(), 0.005
        while True:
            try:
                reasons = self._reasons()
            except (StoreError, ApiError) as error:
                reasons = [str(error)]
            if exit_message := self.operator.exit_message():
                raise NotSettled(exit_message)
            self._raise_new_failure()
            if not reasons:
                return
            if self.operator.is_overdue(started, timeout):
                listed = "".join(f"\n- {reason}" for reason in reasons[:MAX_REASONS])
                raise NotSettled(f"The operator did not settle within {timeout:g} s:{listed}")
            time.sleep(pause := min(pause * 1.5, 0.1))

    def _raise_new_failure(self) -> None:
        __tracebackhide__ = True
        # Only first tries count. A later one repeats a known failure, and may have begun before the test fixed it.
        for run in () if self.allow_errors else self.operator.journal.runs()[self.since :]:
            if run.outcome in ("error", "terminal") and run.attempt == 1:
                message = f"{_title(run.controller, _key(run))} failed: {run.message}\n\n{run.traceback}".strip()
                # With the run's own frames, `pytest --pdb` stops in the author's function.
                error = self.operator.journal.errors.get(run.traceback)
                raise NotSettled(message).with_traceback(authors_frames(error) if error else None)

    def _retry_failed_fetches(self, overview: Overview) -> None:
        """The test may have fixed the cause since, so only a second failure counts."""
        __tracebackhide__ = True
        for ref in _enabled_sources(overview):
            if not overview.source(ref).fetch_error:
                continue
            if ref.id not in self._retried_at:
                self._retried_at[ref.id] = overview.now
                request_refresh(self.operator.store, ref.id)
            elif not self.allow_errors and (
                why := progress.failure_since(self.operator.store, ref.id, self._retried_at[ref.id])
            ):
                raise NotSettled(why)

    def _reasons(self) -> list[str]:
        __tracebackhide__ = True
        runs = len(self.operator.journal.runs())
        overview = read_overview(self.operator.store)
        self._retry_failed_fetches(overview)
        if reasons := [*self._work_left(overview)] or [*self._lag(overview)] or [*self._polls_left(overview, runs)]:
            return reasons
        after = read_overview(self.operator.store)
        if reasons := [*self._work_left(after)] or [*_changed_namespaces(overview, after)]:
            return reasons
        latest = self.operator.journal.runs()[runs:]
        return [
            f"{_title(run.controller, _key(run))} has just run{self._past(run.controller, _key(run))}" for run in latest
        ]

    def _runs_owed(self, overview: Overview) -> Iterator[str]:
        if overview.sweeps:
            yield "primaries are still being woken"
        for name, entry in overview.controllers.items():
            if entry.is_stopped:
                continue
            for namespace, leaving in entry.leaving.items():
                yield f"{name} has yet to release the namespace {namespace}: {leaving.error or leaving.state}"
            keys = progress.unfinished(self.operator.store, name, overview.now + self.horizon * 1000)
            blockers = sorted(entry.blockers())
            for key, primary in views.primaries(self.operator.store, entry.spec, keys).items():
                state: str = primary.record.state
                if state == "retrying" and primary.record.failures and self.allow_errors:
                    continue
                if state == "queued" and blockers:
                    state = f"blocked by {', '.join(blockers)}"
                elif state in ("ready", "waiting", "stalled"):
                    state = f"due to run again within {self.horizon:g} s (pass horizon=0 if it always is)"
                yield f"{_title(name, key)} is {state}{self._past(name, key)}"

    def _work_left(self, overview: Overview) -> Iterator[str]:
        yield from (reasons := [*self._runs_owed(overview)])
        for ref in _enabled_sources(overview):
            source = overview.source(ref)
            if ref.type == "kind" and source.wanted:
                # A missing CRD matters only to the primaries that it blocks.
                if reasons or source.stored.state != "absent":
                    yield from (f"the source {ref.name} says: {error}" for error in source.stored.errors)
            elif ref.type == "rows":
                yield from (f"the source {ref.name} says: {error}" for error in source.stored.errors)
            elif source.fetch_error and not self.allow_errors:
                yield f"the source {ref.name} says: {source.fetch_error}"

    def _past(self, controller: str, key: str) -> str:
        runs = [
            run
            for run in self.operator.journal.runs()[self.since :]
            if (run.controller, _key(run)) == (controller, key)
        ]
        if not runs:
            return ""
        last = runs[-1]
        details = "; ".join(filter(None, [last.outcome, last.message, ", ".join(last.writes)]))
        return f", after {len(runs)} run{'s' * (len(runs) > 1)}. The last: {details}\n{last.traceback}".rstrip()

    def _lag(self, overview: Overview) -> Iterator[str]:
        listed: dict[Resource, list[Manifest]] = {}
        for ref in _enabled_sources(overview):
            source = overview.source(ref)
            if ref.type != "kind":
                continue
            stored, resource = source.stored, self.operator.kube.resource(ref.api_version, ref.kind)
            if bool(resource) != stored.is_served or stored.state in (None, "syncing"):
                yield f"the source {ref.name} has yet to learn whether its kind is served"
            elif resource and (source.wanted or stored.state == "active"):
                scopes = _scopes(overview, ref, resource)
                objects = _list(self.operator, resource, scopes, ref.fields)
                listed.setdefault(resource, []).extend(objects)
                yield from self._cache_lag(overview, ref, objects)
        yield from self._sandbox_work(listed)

    def _cache_lag(self, overview: Overview, ref: SourceRef, objects: list[Manifest]) -> Iterator[str]:
        if not overview.is_synced(ref):
            yield f"the source {ref.name} is not synced"
            return
        selector = parse_selector(ref.selector)
        live = {
            key_of(obj): obj["metadata"]["resourceVersion"]
            for obj in objects
            if selector.matches(obj["metadata"].get("labels"))
        }
        for key in {key for key, _ in live.items() ^ progress.cached_versions(self.operator.store, ref.id).items()}:
            yield f"the cache has yet to see the last change of {ref.name} {key.lstrip('/')}"

    def _sandbox_work(self, listed: dict[Resource, list[Manifest]]) -> Iterator[str]:
        kinds = {(resource.api_version, resource.kind) for resource in listed}
        uids = {obj["metadata"]["uid"] for objects in listed.values() for obj in objects}
        collecting = self.operator.sandbox.controller_manager.running
        for resource, objects in listed.items():
            for obj in objects:
                if "deletionTimestamp" in obj["metadata"]:
                    continue
                title, owners = f"{resource.kind} {key_of(obj).lstrip('/')}", obj["metadata"].get("ownerReferences")
                if (
                    collecting
                    and owners
                    and all((o["apiVersion"], o["kind"]) in kinds and o["uid"] not in uids for o in owners)
                ):
                    yield f"{title} has yet to be garbage-collected"
                elif _is_deployment(resource) and awaits_marking(obj):
                    yield f"{title} has yet to be marked ready by the sandbox"

    def _polls_left(self, overview: Overview, runs: int) -> Iterator[str]:
        """Polls and scans once more after the last run, since that may have changed what the next poll would see."""
        polled = [ref for ref in _enabled_sources(overview) if ref.type in ("polling", "each", "rows")]
        if polled and self._polled_after != runs:
            # By the clock of now, or an earlier poll would do, and the one asked for here would outlast the wait.
            self._polled_after, self._polled_at = runs, read_overview(self.operator.store).now + 1
            time.sleep(0.002)
            for ref in polled:
                request_refresh(self.operator.store, ref.id)
        for ref in polled:
            source = overview.source(ref)
            if source.fetch_error:  # Which is allowed, or this would not have been reached.
                continue
            if ref.gated and not overview.is_synced(ref):
                yield f"the source {ref.name} is not synced"
            elif ref.type == "rows" and float(source.stored.scanned or 0) < self._polled_at:
                yield f"the source {ref.name} is being scanned"
            elif not progress.is_polled_since(self.operator.store, ref.id, self._polled_at):
                yield f"the source {ref.name} is being polled"


def watched_objects(operator: RunningOperator, resource: Resource) -> list[Manifest]:
    """Those in OPERATOR_NAMESPACES, if that is set."""
    return _list(operator, resource, operator.namespaces if resource.namespaced and operator.namespaces else [""])


def _list(operator: RunningOperator, resource: Resource, scopes: Iterable[str], fields: str = "") -> list[Manifest]:
    """Their metadata, whatever their labels. Deployments come whole."""
    ask = partial(operator.kube.list_page, fields=fields, limit=0, metadata_only=not _is_deployment(resource))
    return [obj for scope in scopes for obj in ask(resource, scope, "").items]


def _scopes(overview: Overview, ref: SourceRef, resource: Resource) -> set[str]:
    """Where the controllers together need a source to be watched."""
    users = (one for one in overview.controllers.values() if one.spec.source_by_id(ref.id))
    scopes = {scope for one in users for scope in one.namespaces.scopes(namespaced=resource.namespaced)}
    return {""} if "" in scopes else scopes


def _changed_namespaces(before: Overview, after: Overview) -> Iterator[str]:
    """The caches were compared in the earlier namespaces only."""
    for name, entry in before.controllers.items():
        if name in after.controllers and after.controllers[name].namespaces != entry.namespaces:
            yield f"the namespaces of {name} have just changed"


def _enabled_sources(overview: Overview) -> list[SourceRef]:
    """Each source that is on for some controller."""
    entries = overview.controllers.values()
    return [*{ref.id: ref for one in entries for ref in one.spec.sources if ref.name not in one.off}.values()]


def _is_deployment(resource: Resource) -> bool:
    return (resource.group, resource.kind) == ("apps", "Deployment")


def _key(run: Run) -> str:
    return f"{run.namespace or ''}/{run.name}"


def _title(controller: str, key: str) -> str:
    return f"{key.lstrip('/')} of the controller {controller}"
