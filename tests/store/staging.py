"""The real Redis scripts with no process around them: the test plays the informer and the workers, step by step."""

import secrets

from operator_app.conf import Settings
from operator_app.reconcile.gateway import Gateway
from operator_app.reconcile.redaction import Redactor
from operator_app.reconcile.view import Source, View
from operator_app.store.cache_writer import Assignment, Feed
from operator_app.store.connection import Store
from operator_app.store.decisions import Decisions, in_force, put_in_force
from operator_app.store.entries import pack
from operator_app.store.membership import Member
from operator_app.store.runs import Claim, Claimant, Session
from operator_app.store.specs import Plan, Use
from tests.support.journal import ConfigMap, Widget
from tests.support.scripted import manifest

CONTROLLER = "staged"
ROLES = ("informer", "worker")


class Stage:
    """One controller of Widgets that uses ConfigMaps. `feed` fills the cache of those, which starts unsynced."""

    def __init__(self, redis_url, primaries, kind=ConfigMap):
        self.kind = kind
        self.store = Store(Settings(redis_url=redis_url, prefix=f"s{secrets.token_hex(4)}"))
        uses = tuple(Use(one.name, one.name, "kind", True, False, False) for one in (Widget, kind))
        bucket = {"burst": 10**6, "per_second": 10**6}
        self.plan = Plan(CONTROLLER, "build", "revision", Widget.name, False, True, (), bucket, uses)
        informer, worker = (Member(self.store, role, {CONTROLLER: self.plan}, "build", "") for role in ROLES)
        for member in (informer, worker):
            member.cluster, member.database = {"address": "nowhere"}, "none"
        held = informer.beat({}, lease_token="token", polls={})["held"]
        worker.beat({})
        put_in_force(self.store, in_force(self.store), 1, [], Decisions([], [], {}, first_start=True))
        self._claimant = Claimant(self.store, worker.id, "build")
        for assignment in map(Assignment.of, held.values()):
            Feed(self.store, assignment).report("active")
        widgets, self.feed = (Feed(self.store, Assignment.of(held[use.id]), "") for use in uses)
        widgets.begin_list()
        widgets.add_page([pack(stored(Widget, name, 1, name)) for name in primaries], "1")
        widgets.end_list("1")
        widgets.report("synced")

    def claim(self):
        """A run's session, gateway and view, or None when nothing is due."""
        claim = self._claimant.claim()
        if not isinstance(claim, Claim):
            return None
        session = Session(self.store, claim)
        gateway = Gateway(session)
        sources = [Source(use, kind) for use, kind in zip(self.plan.sources, (Widget, self.kind), strict=True)]
        return session, gateway, View(session, gateway, self.plan, sources, Redactor())

    def close(self):
        self.store.redis.close()


def stored(kind, name, version, uid, labels=None):
    metadata = {"namespace": "space", "resourceVersion": str(version), "uid": uid, "labels": labels or {}}
    return manifest(kind, name, metadata)
