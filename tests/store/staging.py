"""The real Redis scripts with no process around them: the test plays the informer and the workers, step by step."""

import secrets

from operator_app import LeakyBucket
from operator_app.conf import Settings
from operator_app.manager import Manager
from operator_app.reconcile.redaction import Redactor
from operator_app.reconcile.view import SourceView, View
from operator_app.store.cache_writer import ScopeWriter, SourceWriter
from operator_app.store.claims import Claim, Outcome
from operator_app.store.decisions import Decisions, in_force, put_in_force
from operator_app.store.entries import pack
from operator_app.store.membership import Member
from operator_app.store.records import HistoryEntry
from operator_app.store.runs import Claimant, Session
from operator_app.store.specs import Build, ControllerSpec, SourceRef
from operator_app.worker.gateway import Gateway
from operator_app.worker.reader import CacheReader
from tests.support.journal import ConfigMap, Widget
from tests.support.scripted import manifest

CONTROLLER = "staged"
ROLES = ("informer", "worker")


class Stage:
    """One controller of Widgets that uses ConfigMaps. `writer` fills the cache of those, which starts unsynced."""

    def __init__(self, redis_url, primaries, kind=ConfigMap):
        self.kind = kind
        self.manager = Manager(Settings(redis_url=redis_url, prefix=f"s{secrets.token_hex(4)}"))
        self.store = self.manager.store
        refs = tuple(SourceRef(one.name, one.name, "kind", True, False, False) for one in (Widget, kind))
        bucket = LeakyBucket(10**6, 10**6)
        self.spec = ControllerSpec(CONTROLLER, "build", "revision", Widget.name, False, True, (), bucket, refs)
        build = Build("build", "revision", {CONTROLLER: self.spec})
        self.informer, self.worker = (Member(self.store, role, build) for role in ROLES)
        for member in (self.informer, self.worker):
            member.cluster, member.database = {"address": "nowhere"}, "none"
        self.informer.beat_as_informer([])
        self.worker.beat_as_worker(1)
        put_in_force(self.store, in_force(self.store), 1, [], Decisions([], [], {}, first_start=True))
        self._claimant = Claimant(self.store, self.worker.id, "build")
        writers = self._hold_sources()
        self.writer = writers[kind.name]
        fill(writers[Widget.name], [stored(Widget, name, 1, name) for name in primaries])

    def sync_sources(self):
        """As a new holder does once it has caught up from the watermarks."""
        for writer in self._hold_sources().values():
            writer.report("synced")

    def _hold_sources(self):
        writers = {}
        for source_id, assignment in self.informer.beat_as_informer([]).assignments.items():
            source = SourceWriter(self.store, assignment)
            source.set_scopes([""])
            source.report("active")
            writers[source_id] = ScopeWriter(self.store, assignment, "")
        return writers

    def claim(self):
        """A run's session and view, or None when nothing is due."""
        claim = self._claimant.claim()
        if not isinstance(claim, Claim):
            return None
        session = Session(self.store, claim)
        reader = CacheReader(self.manager, Gateway(session, qps=0))
        sources = [SourceView(ref, kind) for ref, kind in zip(self.spec.sources, (Widget, self.kind), strict=True)]
        return session, View(reader, self.spec, claim.key, sources, Redactor())

    def close(self):
        self.store.close()


def fill(writer, objects):
    """List those objects into a scope, and mark it as synced."""
    writer.begin_list()
    writer.add_page([pack(obj) for obj in objects], "1")
    writer.end_list("1")
    writer.report("synced")


def finish(session, state="ready", *, read_everything=False, **outcome):
    session.finish(Outcome(state, **outcome), HistoryEntry(1, "returned", 1), read_everything=read_everything)


def stored(kind, name, version, uid, labels=None):
    metadata = {"namespace": "space", "resourceVersion": str(version), "uid": uid, "labels": labels or {}}
    return manifest(kind, name, metadata)
