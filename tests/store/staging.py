"""The real Redis scripts with no process around them: the test plays the informer and the workers, step by step."""

import secrets
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace

from operator_app import LeakyBucket
from operator_app.conf import Settings
from operator_app.core.selectors import parse_selector
from operator_app.manager import Manager
from operator_app.reconcile.redaction import Redactor
from operator_app.reconcile.source_view import SourceView
from operator_app.reconcile.view import View
from operator_app.store import garbage
from operator_app.store.budget import Pace
from operator_app.store.cache_writer import ScopeWriter, SourceWriter
from operator_app.store.claims import Claim, Outcome
from operator_app.store.decisions import Decisions, in_force, put_in_force, request_refresh
from operator_app.store.entries import pack
from operator_app.store.membership import Member
from operator_app.store.records import HistoryEntry
from operator_app.store.runs import Claimant, Session
from operator_app.store.specs import Build, ControllerSpec, SourceRef, source_id
from operator_app.worker.gateway import Gateway
from operator_app.worker.reader import CacheReader
from tests.support.journal import ConfigMap, Widget
from tests.support.rig import until
from tests.support.scripted import manifest

CONTROLLER = "staged"
NO_LIMIT = Pace(0)
ROLES = ("informer", "worker")


class Stage:
    """One controller of Widgets that uses ConfigMaps. `writer` fills the cache of those, which starts unsynced."""

    def __init__(self, redis_url, primaries, kind=ConfigMap, controllers=(CONTROLLER,), external=None):
        """Any further `controllers` are copies of the first. `external` is a third source, which holds no gate."""
        self.kind, self.external = kind, external
        self.manager = Manager(Settings(redis_url=redis_url, prefix=f"s{secrets.token_hex(4)}"))
        self.store = self.manager.store
        refs = tuple(SourceRef(one.name, one.name, "kind", True, False, False) for one in (Widget, kind))
        if external:
            refs += (SourceRef(source_id(external), external.name, external.type, False, False, False),)
        bucket = LeakyBucket(10**6, 10**6)
        self.spec = ControllerSpec(CONTROLLER, "build", "revision", Widget.name, False, True, (), bucket, refs)
        build = Build("build", "revision", {name: replace(self.spec, name=name) for name in controllers})
        self.informer, self.worker = (Member(self.store, role, build) for role in ROLES)
        for member in (self.informer, self.worker):
            member.cluster, member.database = {"address": "nowhere"}, "none"
        self.informer.beat_as_informer([])
        self.worker.beat_as_worker(1)
        put_in_force(self.store, in_force(self.store), 1, [], Decisions([], [], {}, first_start=True))
        self._claimant = Claimant(self.store, self.worker.id, "build")
        self.sources = {}
        writers = self._hold_sources()
        self.writer, self.primaries = writers[kind.name], writers[Widget.name]
        fill(self.primaries, [stored(Widget, name, 1, name) for name in primaries])

    def sync_sources(self):
        """As a new holder does once it has caught up from the watermarks."""
        for writer in self._hold_sources().values():
            writer.report("synced")

    def _hold_sources(self):
        writers = {}
        polls = [ref.id for ref in self.spec.sources if ref.type == "polling"]
        for held, assignment in self.informer.beat_as_informer(polls).assignments.items():
            source = self.sources[held] = SourceWriter(self.store, assignment)
            if held not in polls:
                source.set_scopes([""])
                writers[held] = ScopeWriter(self.store, assignment, "")
            source.report("active")
        return writers

    def start_fetch(self):
        """The holder's next fetch of the external source."""
        request_refresh(self.store, source_id(self.external))
        return until(lambda: self.sources[source_id(self.external)].start_due_fetches(self.external, 1))[0]

    def run_all(self, function=lambda view: None):
        """Run whatever is due, and what stored sweeps wake. Returns the names of those that ran."""
        while garbage.collect(self.store):
            pass
        names = []
        while claimed := self.claim():
            function(claimed[1])
            finish(claimed[0], read_everything=True)
            names.append(claimed[0].claim.key.removeprefix("space/"))
        return names

    @contextmanager
    def costs(self):
        """What Redis does meanwhile: the `commands` that it runs, and the bytes `received` and `sent`."""
        cost, before = SimpleNamespace(), self.store.redis.info("stats")
        yield cost
        after = self.store.redis.info("stats")
        totals = {"commands": "commands_processed", "received": "net_input_bytes", "sent": "net_output_bytes"}
        vars(cost).update({name: after[f"total_{total}"] - before[f"total_{total}"] for name, total in totals.items()})

    def claim(self):
        """A run's session and view, or None when nothing is due."""
        claim = self._claimant.claim()
        if not isinstance(claim, Claim):
            return None
        session = Session(self.store, claim)
        reader = CacheReader(self.manager, Gateway(session, NO_LIMIT))
        sources = [SourceView(ref, kind) for ref, kind in zip(self.spec.sources, (Widget, self.kind), strict=False)]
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


def change(writer, *objects):
    writer.ingest([(pack(obj), False) for obj in objects], objects[-1]["metadata"]["resourceVersion"])


def lister(selectors, namespace="space"):
    """For `Stage.run_all`: each primary lists by the selector that is under its name."""
    return lambda view: view.select(view.sources[1], namespace, parse_selector(selectors[name_of(view)]))


def name_of(view):
    return view.primary_key.removeprefix("space/")


def stored(kind, name, version, uid, labels=None, **fields):
    metadata = {"namespace": "space", "resourceVersion": str(version), "uid": uid, "labels": labels or {}}
    return manifest(kind, name, metadata, **fields)
