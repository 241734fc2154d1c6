"""The REST routes. Each method's docstring is its summary in the OpenAPI schema."""

from collections.abc import Sequence
from typing import Any, TypeVar

from operator_app.api.endpoint import Endpoint, contract
from operator_app.operations import audit, controllers, inbound, inputs, objects, reports, sources, status
from operator_app.operations.access import May
from operator_app.operations.reports import Message, Page
from operator_app.operations.snapshot import Snapshot

_Named = TypeVar("_Named", reports.Controller, reports.Source)


def _paged(rows: Sequence[_Named], query: inputs.Paging) -> Page[_Named]:
    names = [row.name for row in rows]
    start = names.index(query.cursor) + 1 if query.cursor in names else 0
    return reports.page_of(rows[start:], query.limit, lambda row: row.name)


class Status(Endpoint):
    @contract(May.VIEW, reports.Status)
    def get(self) -> reports.Status:
        """The whole operator at a glance, problems first"""
        return status.get_status(Snapshot())


class Controllers(Endpoint):
    @contract(May.VIEW, Page[reports.Controller], query=inputs.Paging)
    def get(self, query: inputs.Paging) -> Page[reports.Controller]:
        """List the controllers"""
        return _paged(controllers.list_controllers(Snapshot()), query)


class Controller(Endpoint):
    @contract(May.VIEW, reports.Controller)
    def get(self, controller: str) -> reports.Controller:
        """A controller's gate, rate limit and counts by state"""
        return controllers.get_controller(Snapshot(), controller)

    @contract(May.LIMIT, reports.Controller, body=inputs.RateLimitChange)
    def patch(self, controller: str, body: inputs.RateLimitChange) -> reports.Controller:
        """Override the rate limit, or restore the code's"""
        snapshot = Snapshot()
        controllers.set_rate_limit(snapshot, self.actor(body), controller, body.rate_limit)
        return controllers.get_controller(snapshot.after_deciding(), controller)


class Sources(Endpoint):
    @contract(May.VIEW, Page[reports.Source], query=inputs.Paging)
    def get(self, controller: str, query: inputs.Paging) -> Page[reports.Source]:
        """List a controller's sources, the primary one first"""
        return _paged(sources.list_sources(Snapshot(), controller), query)


class Source(Endpoint):
    @contract(May.VIEW, reports.Source)
    def get(self, controller: str, source: str) -> reports.Source:
        """How a source stands"""
        return sources.get_source(Snapshot(), controller, source)

    @contract(May.SWITCH, reports.Source, body=inputs.Switch)
    def patch(self, controller: str, source: str, body: inputs.Switch) -> reports.Source:
        """Switch a source off or on, for this controller"""
        snapshot = Snapshot()
        sources.switch(snapshot, self.actor(body), controller, source, enabled=body.enabled)
        return sources.get_source(snapshot.after_deciding(), controller, source)


class Relist(Endpoint):
    @contract(May.RELIST, Message, body=inputs.Reasoned, status=202)
    def post(self, controller: str, source: str, body: inputs.Reasoned) -> Message:
        """List a kind afresh, or poll an external source now"""
        return Message(detail=sources.relist(Snapshot(), self.actor(body), controller, source))


class Cache(Endpoint):
    @contract(May.VIEW, Page[reports.CacheKey], query=inputs.Search)
    def get(self, controller: str, source: str, query: inputs.Search) -> Page[reports.CacheKey]:
        """List the keys in a source's cache"""
        return sources.list_cache(Snapshot(), controller, source, query)


class CacheEntry(Endpoint):
    @contract(May.VIEW, reports.CacheEntry, query=inputs.Key)
    def get(self, controller: str, source: str, query: inputs.Key) -> reports.CacheEntry:
        """A cached object or value"""
        return sources.get_cached(Snapshot(), controller, source, query.key)


class Objects(Endpoint):
    @contract(May.VIEW, Page[reports.Object], query=inputs.ObjectFilter)
    def get(self, controller: str, query: inputs.ObjectFilter) -> Page[reports.Object]:
        """List a controller's objects"""
        return objects.list_objects(Snapshot(), controller, query)


class Object(Endpoint):
    @contract(May.VIEW, reports.ObjectDetail)
    def get(self, **address: Any) -> reports.ObjectDetail:
        """Why an object is or is not running, with its last runs"""
        return objects.get_object(Snapshot(), **address)


class Reconcile(Endpoint):
    @contract(May.RECONCILE, Message, body=inputs.Reasoned, status=202)
    def post(self, body: inputs.Reasoned, **address: Any) -> Message:
        """Run an object now, past its rate limit"""
        return Message(detail=objects.reconcile(Snapshot(), self.actor(body), **address))


class Pause(Endpoint):
    @contract(May.PAUSE, Message, body=inputs.Reasoned)
    def post(self, body: inputs.Reasoned, **address: Any) -> Message:
        """Pause an object"""
        return Message(detail=objects.pause(Snapshot(), self.actor(body), **address))


class Resume(Endpoint):
    @contract(May.PAUSE, Message, body=inputs.Reasoned)
    def post(self, body: inputs.Reasoned, **address: Any) -> Message:
        """Lift a pause, even if the object is gone"""
        return Message(detail=objects.resume(Snapshot(), self.actor(body), **address))


class Pauses(Endpoint):
    @contract(May.VIEW, Page[reports.Pause], query=inputs.Paging)
    def get(self, controller: str, query: inputs.Paging) -> Page[reports.Pause]:
        """List the pauses made through REST or the admin"""
        return objects.list_pauses(Snapshot(), controller, query)


class Audit(Endpoint):
    @contract(May.VIEW, Page[reports.AuditEntry], query=inputs.AuditFilter)
    def get(self, query: inputs.AuditFilter) -> Page[reports.AuditEntry]:
        """Who did what and why, newest first"""
        return audit.list_entries(query)


class Inbound(Endpoint):
    @contract(May.PUSH, Message, body=inputs.Push)
    def post(self, name: str, body: inputs.Push) -> Message:
        """Store a value in an Inbound source, in a body of up to 256 KiB"""
        return Message(detail=inbound.push(name, body))


_SOURCE = "controllers/<controller>/sources/<source>/"
_OBJECT = "controllers/<controller>/objects/<namespace>/<name>/"
ROUTES: dict[str, type[Endpoint]] = {
    "status/": Status,
    "controllers/": Controllers,
    "controllers/<controller>/": Controller,
    "controllers/<controller>/sources/": Sources,
    _SOURCE: Source,
    f"{_SOURCE}relist/": Relist,
    f"{_SOURCE}cache/": Cache,
    f"{_SOURCE}cache/entry/": CacheEntry,
    "controllers/<controller>/objects/": Objects,
    _OBJECT: Object,
    f"{_OBJECT}reconcile/": Reconcile,
    f"{_OBJECT}pause/": Pause,
    f"{_OBJECT}resume/": Resume,
    "controllers/<controller>/pauses/": Pauses,
    "audit/": Audit,
    "inbound/<name>/": Inbound,
}
