"""Decides whether a Kubernetes source is watched now: it has to be switched on, served, and wanted."""

import difflib
import logging
import math
import time
from collections.abc import Iterator
from dataclasses import astuple

import orjson

from operator_app.common.backoff import Trouble, backoff
from operator_app.core.errors import ApiError, ConfigurationError
from operator_app.core.marks import read_mark
from operator_app.informer.crd_watch import Definitions
from operator_app.informer.reflector import Reflector, list_metadata
from operator_app.informer.source import Holder
from operator_app.kube.resource import Resource, is_builtin_group
from operator_app.manager import kube
from operator_app.store.cache_writer import Assignment, Feed
from operator_app.store.connection import store

logger = logging.getLogger(__name__)

TICK = 0.25
# An on-demand watch outlives its last user by this much, so that a flapping user does not cause relists.
LINGER = 15.0
# Discovery and the server's handlers trail a CRD's event by up to a few seconds.
SETTLE = 1.0
EAGER_FOR = 5.0


class KindFeeder(Holder):
    def __init__(self, assignment: Assignment, definitions: Definitions) -> None:
        super().__init__(assignment)
        self._definitions = definitions
        self._group = assignment.use.api_version.rpartition("/")[0]
        self._trouble = Trouble(logger, f"Source {assignment.use.name}")
        self._reflectors: list[Reflector] = []
        self._resource: Resource | None = None
        self._known = False  # Whether discovery has answered.
        self._failures = 0
        self._discover_at = self._eager_until = self._wanted_until = self._probe_at = 0.0
        self._changes_seen = definitions.changes[self._group]
        self._changed_at = 0.0
        self._fields: dict[str, str] = {}

    def stall(self) -> str:
        if any(reflector.stalled() for reflector in self._reflectors):
            return f"The watch of {self.assignment.use.name} has stopped making progress."
        return super().stall()

    def _step(self, assignment: Assignment) -> float:
        if not assignment.enabled:
            self._stop_watching()
            if self._reported != ("idle", None):
                self._feed.report(fields={"probed": False})
                self._known, self._discover_at, self._probe_at, self._wanted_until = False, 0.0, 0.0, 0.0
                self._report("idle")
            return TICK
        if not is_builtin_group(self._group):
            self._definitions.start()
        self._discover()
        if self._resource is None or not self._known:
            return TICK
        now = time.monotonic()
        if assignment.wanted or self._has_unknown_children(self._resource):
            self._wanted_until = now + LINGER
        if now < self._wanted_until:
            self._watch(self._resource)
        else:
            self._stop_watching()
            self._report("idle")
        return TICK

    def _let_go(self) -> None:
        for reflector in self._reflectors:
            reflector.stop()
        super()._let_go()

    def _discover(self) -> None:
        now, use = time.monotonic(), self.assignment.use
        if self._changes_seen != (changes := self._definitions.changes[self._group]):
            self._changes_seen, self._changed_at = changes, now
            self._discover_at, self._eager_until = now, now + EAGER_FOR
        if now < self._discover_at:
            return
        try:
            resource = kube().resource(use.api_version, use.kind)
            if not self._known or resource != self._resource:
                self._adopt(resource)
        except (ApiError, ConfigurationError) as error:
            self._failures += 1
            self._discover_at = now + backoff(self._failures, error, first=0.25, longest=8)
            if not self._known:
                self._trouble.report(error)
                self._report("failing", str(error))
            return
        self._failures = 0
        if now < self._eager_until:
            self._discover_at = now + 0.5
        elif resource and not resource.custom:
            self._discover_at = math.inf
        else:
            # An aggregated API arrives with no CRD to announce it.
            self._discover_at = now + (30 if self._definitions.watching else 3)

    def _adopt(self, resource: Resource | None) -> None:
        self._known = False
        self._stop_watching()
        if resource is None:
            message = self._why_absent()
            self._report("syncing")
            for scope in ("", *self.assignment.namespaces):
                Feed(store(), self.assignment, scope).clear()
            self._fields = self._feed.report(resource="")
            self._report("absent", None if self.assignment.use.on_demand else message)
            if not self.assignment.use.on_demand:
                self._trouble.report(message)
        else:
            self._report("syncing")
            encoded = orjson.dumps(astuple(resource)).decode()
            self._fields = self._feed.report(resource=encoded, namespaced=resource.namespaced)
            self._trouble.clear()
        self._resource, self._known = resource, True

    def _why_absent(self) -> str:
        use = self.assignment.use
        kinds = {kind.lower(): kind for kind in kube().kinds(use.api_version)}
        close = difflib.get_close_matches(use.kind.lower(), kinds, n=1, cutoff=0.8)
        mend = f"did you mean {kinds[close[0]]}?" if close else "install its CRD, or correct the Kind."
        return f"The cluster does not serve {use.kind} in {use.api_version}; {mend}"

    def _has_unknown_children(self, resource: Resource) -> bool:
        """One look, per epoch, for children that Redis has forgotten. They may be due for pruning."""
        if self._fields.get("probed") or self._reflectors or time.monotonic() < self._probe_at:
            return False
        owners, selector = self.assignment.owners, self.assignment.use.selector
        try:
            marks = (
                read_mark(obj) for scope in self._scopes(resource) for obj in list_metadata(resource, scope, selector)
            )
            if owners and any(mark and mark.controller in owners for mark in marks):
                return True
        except (ApiError, ConfigurationError) as error:
            self._probe_at = time.monotonic() + backoff(1, error, first=30, longest=30)
            return False
        self._fields = self._feed.report(fields={"probed": "1"})
        return False

    def _scopes(self, resource: Resource) -> Iterator[str]:
        return iter(self.assignment.namespaces if resource.namespaced and self.assignment.namespaces else [""])

    def _watch(self, resource: Resource) -> None:
        stale = self._staleness(resource)
        if stale:
            self._stop_watching()
        if not self._reflectors:
            reflectors = [
                Reflector(self.assignment, resource, scope, self._on_hangup) for scope in self._scopes(resource)
            ]
            for reflector in reflectors:
                reflector.prepare(afresh=bool(stale))
            self._fields = self._feed.report(fields=stale)
            self._reflectors = reflectors
            for reflector in reflectors:
                reflector.start()
        self._report("active")

    def _staleness(self, resource: Resource) -> dict[str, str]:
        """The fields to record once a relist is under way, if one is called for."""
        stale = {}
        if self.assignment.relist != self._fields.get("relisted", ""):
            stale["relisted"] = self.assignment.relist
        stamp = self._definitions.stamp(resource)
        if stamp and stamp != self._fields.get("definition"):
            if "definition" not in self._fields:
                self._fields = self._feed.report(fields={"definition": stamp})
            elif time.monotonic() > self._changed_at + SETTLE or not self._reflectors:
                stale["definition"] = stamp
        return stale

    def _on_hangup(self) -> bool:
        """The server dropped a watch, or no longer knows the kind. Returns whether to relist."""
        self._discover_at = min(self._discover_at, time.monotonic())
        self._wake.set()
        # Without the CRD watch, this is the only sign of a schema that changed.
        return not is_builtin_group(self._group) and not self._definitions.watching

    def _stop_watching(self) -> None:
        if self._reflectors:
            self._report("syncing")
            for reflector in self._reflectors:
                reflector.stop()
            self._reflectors = []
