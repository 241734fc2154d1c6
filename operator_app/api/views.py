"""The REST routes. Each method's docstring is its summary in the OpenAPI schema."""

from collections.abc import Sequence
from typing import Any, TypeVar

from operator_app.api.endpoint import Endpoint, handler
from operator_app.operations import audit, controllers, inbound, inputs, objects, reports, sources, status
from operator_app.operations.access import Perm
from operator_app.operations.reports import Message, Paged
from operator_app.operations.snapshot import Snapshot

_Named = TypeVar("_Named", reports.Controller, reports.SourceReport)


def _paged(rows: Sequence[_Named], query: inputs.Paging) -> Paged[_Named]:
    names = [row.name for row in rows]
    start = names.index(query.cursor) + 1 if query.cursor in names else 0
    return reports.paginate(rows[start:], query.limit, lambda row: row.name)


class StatusView(Endpoint):
    @handler(Perm.VIEW, reports.Status)
    def get(self) -> reports.Status:
        """The whole operator at a glance, problems first"""
        return status.get_status(Snapshot())


class ControllersView(Endpoint):
    @handler(Perm.VIEW, Paged[reports.Controller], query=inputs.Paging)
    def get(self, query: inputs.Paging) -> Paged[reports.Controller]:
        """List the controllers"""
        return _paged(controllers.list_controllers(Snapshot()), query)


class ControllerView(Endpoint):
    @handler(Perm.VIEW, reports.Controller)
    def get(self, controller: str) -> reports.Controller:
        """A controller's gate, rate limit and counts by state"""
        return controllers.get_controller(Snapshot(), controller)

    @handler(Perm.LIMIT, reports.Controller, body=inputs.RateLimitChange)
    def patch(self, controller: str, body: inputs.RateLimitChange) -> reports.Controller:
        """Override the rate limit, or restore the code's"""
        snapshot = Snapshot()
        controllers.set_rate_limit(snapshot, self.actor(body), controller, body.rate_limit)
        return controllers.get_controller(snapshot.after_deciding(), controller)


class SourcesView(Endpoint):
    @handler(Perm.VIEW, Paged[reports.SourceReport], query=inputs.Paging)
    def get(self, controller: str, query: inputs.Paging) -> Paged[reports.SourceReport]:
        """List a controller's sources, the primary one first"""
        return _paged(sources.list_sources(Snapshot(), controller), query)


class SourceView(Endpoint):
    @handler(Perm.VIEW, reports.SourceReport)
    def get(self, controller: str, source: str) -> reports.SourceReport:
        """How a source stands"""
        return sources.get_source(Snapshot(), controller, source)

    @handler(Perm.SWITCH, reports.SourceReport, body=inputs.Switch)
    def patch(self, controller: str, source: str, body: inputs.Switch) -> reports.SourceReport:
        """Switch a source off or on, for this controller"""
        snapshot = Snapshot()
        sources.switch(snapshot, self.actor(body), controller, source, enabled=body.enabled)
        return sources.get_source(snapshot.after_deciding(), controller, source)


class RelistView(Endpoint):
    @handler(Perm.RELIST, Message, body=inputs.Reasoned, status=202)
    def post(self, controller: str, source: str, body: inputs.Reasoned) -> Message:
        """List a kind afresh, or poll an external source now"""
        return Message(detail=sources.relist(Snapshot(), self.actor(body), controller, source))


class CacheView(Endpoint):
    @handler(Perm.VIEW, Paged[reports.CacheKey], query=inputs.Search)
    def get(self, controller: str, source: str, query: inputs.Search) -> Paged[reports.CacheKey]:
        """List the keys in a source's cache"""
        return sources.list_cache(Snapshot(), controller, source, query)


class CacheEntryView(Endpoint):
    @handler(Perm.VIEW, reports.CacheEntry, query=inputs.Key)
    def get(self, controller: str, source: str, query: inputs.Key) -> reports.CacheEntry:
        """A cached object or value"""
        return sources.get_cached(Snapshot(), controller, source, query.key)


class ObjectsView(Endpoint):
    @handler(Perm.VIEW, Paged[reports.Object], query=inputs.ObjectFilter)
    def get(self, controller: str, query: inputs.ObjectFilter) -> Paged[reports.Object]:
        """List a controller's objects"""
        return objects.list_objects(Snapshot(), controller, query)


class ObjectView(Endpoint):
    @handler(Perm.VIEW, reports.ObjectDetail)
    def get(self, **address: Any) -> reports.ObjectDetail:
        """Why an object is or is not running, with its last runs"""
        return objects.get_object(Snapshot(), **address)


class ReconcileView(Endpoint):
    @handler(Perm.RECONCILE, Message, body=inputs.Reasoned, status=202)
    def post(self, body: inputs.Reasoned, **address: Any) -> Message:
        """Run an object now, past its rate limit"""
        return Message(detail=objects.reconcile(Snapshot(), self.actor(body), **address))


class PauseView(Endpoint):
    @handler(Perm.PAUSE, Message, body=inputs.Reasoned)
    def post(self, body: inputs.Reasoned, **address: Any) -> Message:
        """Pause an object"""
        return Message(detail=objects.pause(Snapshot(), self.actor(body), **address))


class ResumeView(Endpoint):
    @handler(Perm.PAUSE, Message, body=inputs.Reasoned)
    def post(self, body: inputs.Reasoned, **address: Any) -> Message:
        """Lift a pause, even if the object is gone"""
        return Message(detail=objects.resume(Snapshot(), self.actor(body), **address))


class PausesView(Endpoint):
    @handler(Perm.VIEW, Paged[reports.Pause], query=inputs.Paging)
    def get(self, controller: str, query: inputs.Paging) -> Paged[reports.Pause]:
        """List the pauses made through REST or the admin"""
        return objects.list_pauses(Snapshot(), controller, query)


class AuditView(Endpoint):
    @handler(Perm.VIEW, Paged[reports.AuditEntry], query=inputs.AuditFilter)
    def get(self, query: inputs.AuditFilter) -> Paged[reports.AuditEntry]:
        """Who did what and why, newest first"""
        return audit.list_entries(query)


class InboundView(Endpoint):
    @handler(Perm.PUSH, Message, body=inputs.Push)
    def post(self, name: str, body: inputs.Push) -> Message:
        """Store a value in an Inbound source, in a body of up to 256 KiB"""
        return Message(detail=inbound.push(name, body))


_SOURCE = "controllers/<controller>/sources/<source>/"
_OBJECT = "controllers/<controller>/objects/<namespace>/<name>/"
ROUTES: dict[str, type[Endpoint]] = {
    "status/": StatusView,
    "controllers/": ControllersView,
    "controllers/<controller>/": ControllerView,
    "controllers/<controller>/sources/": SourcesView,
    _SOURCE: SourceView,
    f"{_SOURCE}relist/": RelistView,
    f"{_SOURCE}cache/": CacheView,
    f"{_SOURCE}cache/entry/": CacheEntryView,
    "controllers/<controller>/objects/": ObjectsView,
    _OBJECT: ObjectView,
    f"{_OBJECT}reconcile/": ReconcileView,
    f"{_OBJECT}pause/": PauseView,
    f"{_OBJECT}resume/": ResumeView,
    "controllers/<controller>/pauses/": PausesView,
    "audit/": AuditView,
    "inbound/<name>/": InboundView,
}
