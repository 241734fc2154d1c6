"""Decides whether a Kubernetes source is watched now: it has to be switched on, served, and wanted."""

import difflib
import logging
import math
import time
from dataclasses import astuple

from operator_app.common.backoff import ProblemLog, backoff
from operator_app.core.errors import ApiError, ConfigurationError
from operator_app.core.marks import read_mark
from operator_app.informer.crd_watch import CrdWatch
from operator_app.informer.reflector import Reflector, list_metadata
from operator_app.informer.scheduler import Scheduler
from operator_app.informer.searches import Searches
from operator_app.informer.source import Source
from operator_app.kube.resource import Resource, is_builtin_group, resource_from
from operator_app.manager import Manager
from operator_app.store.membership import Assignment
from operator_app.store.sources import WHOLE_CLUSTER, SourceState, decode_resource

logger = logging.getLogger(__name__)

TICK = 0.25
# An on-demand watch outlives its last user by this much, so that a flapping user does not cause relists.
LINGER = 15.0
# Discovery and the server's handlers trail a CRD's event by up to a few seconds.
CRD_DELAY = 1.0
EAGER_FOR = 5.0


class KindSource(Source):
    def __init__(self, manager: Manager, assignment: Assignment, crds: CrdWatch) -> None:
        super().__init__(manager, assignment)
        self._crds = crds
        self._group = assignment.ref.api_version.rpartition("/")[0]
        self._problem = ProblemLog(logger, f"Source {assignment.ref.name}")
        self._scheduler = Scheduler(assignment.ref.name)
        self._searches = Searches(manager, self._writer, self._scheduler)
        self._probe_at: dict[str, float] | None = None  # By scope that may hold unknown children, once Redis has said.
        self._reflectors: dict[str, Reflector] = {}  # By scope.
        self._scopes: tuple[str, ...] | None = None  # As Redis has them, once this holder has set them.
        self._resource: Resource | None = None
        self._known = False  # Whether discovery has answered.
        self._failures = 0
        self._discover_at = self._eager_until = self._wanted_until = 0.0
        self._changes_seen = crds.changes[self._group]
        self._changed_at = 0.0
        self._stored = SourceState()

    def stall(self) -> str:
        if any(reflector.stalled() for reflector in list(self._reflectors.values())):
            return f"The watch of {self.assignment.ref.name} has stopped making progress."
        return super().stall()

    def _step(self, assignment: Assignment) -> float:
        self._searches.keep_only(assignment.searches)
        if not assignment.enabled:
            self._stop_watching()
            if self._reported != ("idle", None):
                self._writer.unprobed(reset=True)
                self._known, self._discover_at, self._probe_at, self._wanted_until = False, 0.0, None, 0.0
                self._report("idle")
            return TICK
        if not is_builtin_group(self._group):
            self._crds.start()
        self._discover()
        if self._resource is None or not self._known:
            return TICK
        scopes = self._update_scopes(self._resource, assignment)
        self._searches.start(assignment.searches, self._resource)
        now = time.monotonic()
        if assignment.wanted or self._has_unknown_children(self._resource):
            self._wanted_until = now + LINGER
        if now < self._wanted_until:
            self._watch(self._resource, scopes)
        else:
            self._stop_watching()
            self._report("idle")
        return TICK

    def _close(self) -> None:
        for reflector in self._reflectors.values():
            reflector.stop()
        self._scheduler.close()
        super()._close()

    def _discover(self) -> None:
        now, ref = time.monotonic(), self.assignment.ref
        if self._changes_seen != (changes := self._crds.changes[self._group]):
            self._changes_seen, self._changed_at = changes, now
            self._discover_at, self._eager_until = now, now + EAGER_FOR
        if now < self._discover_at:
            return
        try:
            resource = self._manager.client.resource(ref.api_version, ref.kind)
            if not self._known or resource != self._resource:
                if resource is None:
                    self._confirm_absence()
                self._set_resource(resource)
        except (ApiError, ConfigurationError) as error:
            self._failures += 1
            self._discover_at = now + backoff(self._failures, error, first=0.25, maximum=8)
            if not self._known:
                self._problem.report(error)
                self._report("failing", str(error))
            return
        self._failures = 0
        if now < self._eager_until:
            self._discover_at = now + 0.5
        elif resource and not resource.custom:
            self._discover_at = math.inf
        else:
            # An aggregated API arrives with no CRD to announce it.
            self._discover_at = now + (30 if self._crds.watching else 3)

    def _confirm_absence(self) -> None:
        """Emptying a cache reports each of its objects as deleted, so discovery's word alone is not enough."""
        if served := resource_from(decode_resource(self._writer.read().resource)):
            self._manager.client.confirm_removal(served, next(iter(self.assignment.namespaces or ()), None))

    def _set_resource(self, resource: Resource | None) -> None:
        self._known = False
        self._stop_watching()
        if resource is None:
            message = self._why_absent()
            self._report("syncing")
            self._scopes = None
            self._writer.clear()
            self._stored = self._writer.set_resource(None)
            self._report("absent", None if self.assignment.ref.on_demand else message)
            if not self.assignment.ref.on_demand:
                self._problem.report(message)
        else:
            self._report("syncing")
            self._stored = self._writer.set_resource(astuple(resource))
            self._problem.clear()
        self._resource, self._known = resource, True

    def _why_absent(self) -> str:
        ref = self.assignment.ref
        kinds = {kind.lower(): kind for kind in self._manager.client.kinds(ref.api_version)}
        close = difflib.get_close_matches(ref.kind.lower(), kinds, n=1, cutoff=0.8)
        fix = f"did you mean {kinds[close[0]]}?" if close else "install its CRD, or correct the Kind."
        return f"The cluster does not serve {ref.kind} in {ref.api_version}; {fix}"

    def _update_scopes(self, resource: Resource, assignment: Assignment) -> tuple[str, ...]:
        """Drop the scopes that have left. Those that stay keep their watches and their caches."""
        scopes = assignment.namespaces if resource.namespaced else None
        if scopes is None:
            scopes = (WHOLE_CLUSTER,)
        if scopes != self._scopes:
            self._scopes = self._probe_at = None
            for scope in self._reflectors.keys() - scopes:
                self._reflectors.pop(scope).stop()
            self._stored = self._writer.set_scopes(scopes)
            self._scopes = scopes
        return scopes

    def _has_unknown_children(self, resource: Resource) -> bool:
        """Look once in each epoch and scope for children that Redis does not know of. They may be due for pruning."""
        if self._reflectors:
            return False
        if self._probe_at is None:
            self._probe_at = dict.fromkeys(self._writer.unprobed(), 0.0)
        owners, selector = self.assignment.owners, self.assignment.ref.selector
        for scope in [scope for scope, due in self._probe_at.items() if due <= time.monotonic()]:
            try:
                marks = map(read_mark, list_metadata(self._manager, resource, scope, selector))
                if owners and any(mark and mark.controller in owners for mark in marks):
                    return True
            except (ApiError, ConfigurationError) as error:
                self._probe_at[scope] = time.monotonic() + backoff(1, error, first=30, maximum=30)
                if isinstance(error, ApiError) and error.status == 403:
                    continue
                self._probe_at = dict.fromkeys(self._probe_at, self._probe_at[scope])  # The others would fail too.
                break
            self._writer.set_probed(scope)
            del self._probe_at[scope]
        return False

    def _watch(self, resource: Resource, scopes: tuple[str, ...]) -> None:
        relist = self.assignment.relist if self.assignment.relist != self._stored.relisted else None
        crd = self._changed_crd(resource)
        afresh = bool(relist or crd)
        if afresh:
            self._stop_watching()
        new = {
            scope: Reflector(self._manager, self.assignment, resource, scope, self._scheduler, self._on_hangup)
            for scope in scopes
            if scope not in self._reflectors
        }
        if new:
            for reflector in new.values():
                reflector.prepare(afresh=afresh)
            self._stored = self._writer.set_listed_for(relist=relist, crd=crd)
        # First, so that no scope becomes synced in a source that is not active.
        self._report("active")
        self._reflectors |= new
        for reflector in new.values():
            reflector.start()

    def _changed_crd(self, resource: Resource) -> str | None:
        """The CRD's new stamp, if the cache was listed under an older one and it is time to list again."""
        stamp = self._crds.stamp(resource)
        if not stamp or stamp == self._stored.crd:
            return None
        if self._stored.crd is None:
            self._stored = self._writer.set_listed_for(crd=stamp)
            return None
        return stamp if time.monotonic() > self._changed_at + CRD_DELAY or not self._reflectors else None

    def _on_hangup(self) -> bool:
        """The server dropped a watch, or no longer knows the kind. Returns whether to relist."""
        self._discover_at = min(self._discover_at, time.monotonic())
        self._wake.set()
        # Without the CRD watch, this is the only sign of a schema that changed.
        return not is_builtin_group(self._group) and not self._crds.watching

    def _stop_watching(self) -> None:
        if self._reflectors:
            self._report("syncing")
            for reflector in self._reflectors.values():
                reflector.stop()
            self._reflectors, self._probe_at = {}, None
