"""The REST handlers. Each one's docstring is its summary in the OpenAPI schema."""

from collections.abc import Sequence
from typing import Any, TypeVar

from rest_framework.decorators import action

from operator_app.api.endpoint import Resource, handler
from operator_app.apps import project_manager
from operator_app.operations import (
    audit,
    controllers,
    held_prunes,
    inbound,
    inputs,
    namespaces,
    objects,
    reports,
    rollouts,
    sources,
    status,
    webhooks,
)
from operator_app.operations.access import Perm
from operator_app.operations.reports import Message, Paged
from operator_app.operations.snapshot import Snapshot

_Named = TypeVar("_Named", reports.Controller, reports.SourceReport, reports.Webhook)


def _paged(rows: Sequence[_Named], query: inputs.Paging) -> Paged[_Named]:
    names = [row.name for row in rows]
    start = names.index(query.cursor) + 1 if query.cursor in names else 0
    return reports.paginate(rows[start:], query.limit, lambda row: row.name)


class StatusViewSet(Resource):
    tag = "status"

    @handler(Perm.VIEW, reports.Status)
    def retrieve(self) -> reports.Status:
        """The whole operator at a glance, problems first"""
        return status.get_status(Snapshot(project_manager()))


class ControllerViewSet(Resource):
    tag = "controllers"
    lookup = "<controller>"

    @handler(Perm.VIEW, Paged[reports.Controller], query=inputs.Paging)
    def list(self, query: inputs.Paging) -> Paged[reports.Controller]:
        """List the controllers"""
        return _paged(controllers.list_controllers(Snapshot(project_manager())), query)

    @handler(Perm.VIEW, reports.Controller)
    def retrieve(self, controller: str) -> reports.Controller:
        """A controller's gate, rate limit and counts by state"""
        return controllers.get_controller(Snapshot(project_manager()), controller)

    @handler(Perm.LIMIT, reports.Controller, body=inputs.RateLimitChange)
    def partial_update(self, controller: str, body: inputs.RateLimitChange) -> reports.Controller:
        """Override the rate limit, or restore the one in the code"""
        snapshot = Snapshot(project_manager())
        controllers.set_rate_limit(snapshot, self.actor(body), controller, body.rate_limit)
        return controllers.get_controller(snapshot.after_deciding(), controller)

    @action(["post"], detail=True)
    @handler(Perm.RECONCILE, Message, body=inputs.Reasoned, status=202)
    def retry(self, controller: str, body: inputs.Reasoned) -> Message:
        """Retry every object that is retrying or stalled"""
        return Message(detail=controllers.retry_failing(Snapshot(project_manager()), self.actor(body), controller))

    @action(detail=True)
    @handler(Perm.VIEW, Paged[reports.Pause], query=inputs.Paging)
    def pauses(self, controller: str, query: inputs.Paging) -> Paged[reports.Pause]:
        """List the pauses made through REST or the admin"""
        return objects.list_pauses(Snapshot(project_manager()), controller, query)

    @action(detail=True, url_path="held-prunes", url_name="heldprunes")
    @handler(Perm.VIEW, Paged[reports.HeldPrune], query=inputs.HeldFilter)
    def held_prunes(self, controller: str, query: inputs.HeldFilter) -> Paged[reports.HeldPrune]:
        """List the prunes that are held, the oldest first"""
        return held_prunes.list_held(Snapshot(project_manager()), controller, query)

    @action(["post"], detail=True, url_path="held-prunes/approve", url_name="approve")
    @handler(Perm.APPROVE, Message, body=inputs.Approval)
    def approve(self, controller: str, body: inputs.Approval) -> Message:
        """Approve some held prunes, or all that are held now"""
        snapshot = Snapshot(project_manager())
        return Message(detail=held_prunes.approve(snapshot, self.actor(body), controller, body.ids, kind=body.kind))

    @action(detail=True)
    @handler(Perm.VIEW, reports.Rollout)
    def rollout(self, controller: str) -> reports.Rollout:
        """How far the last rollout has got, and the objects that got worse"""
        return rollouts.get_rollout(Snapshot(project_manager()), controller)

    @action(["post"], detail=True, url_path="rollout/promote")
    @handler(Perm.ROLLOUT, reports.Rollout, body=inputs.RolloutDecision)
    def promote(self, controller: str, body: inputs.RolloutDecision) -> reports.Rollout:
        """Give every object to the new revision now"""
        snapshot = Snapshot(project_manager())
        rollouts.promote(snapshot, self.actor(body), controller, body.revision)
        return rollouts.get_rollout(snapshot.after_deciding(), controller)

    @action(["post"], detail=True, url_path="rollout/abort")
    @handler(Perm.ROLLOUT, reports.Rollout, body=inputs.RolloutDecision)
    def abort(self, controller: str, body: inputs.RolloutDecision) -> reports.Rollout:
        """Hand every object back to the previous revision"""
        snapshot = Snapshot(project_manager())
        rollouts.abort(snapshot, self.actor(body), controller, body.revision)
        return rollouts.get_rollout(snapshot.after_deciding(), controller)


class SourceViewSet(Resource):
    tag = "sources"
    lookup = "<source>"

    @handler(Perm.VIEW, Paged[reports.SourceReport], query=inputs.Paging)
    def list(self, controller: str, query: inputs.Paging) -> Paged[reports.SourceReport]:
        """List a controller's sources, the primary one first"""
        return _paged(sources.list_sources(Snapshot(project_manager()), controller), query)

    @handler(Perm.VIEW, reports.SourceReport)
    def retrieve(self, controller: str, source: str) -> reports.SourceReport:
        """A source's state"""
        return sources.get_source(Snapshot(project_manager()), controller, source)

    @handler(Perm.SWITCH, reports.SourceReport, body=inputs.Switch)
    def partial_update(self, controller: str, source: str, body: inputs.Switch) -> reports.SourceReport:
        """Switch a source off or on, or hold or allow writes to it, for this controller"""
        snapshot = Snapshot(project_manager())
        sources.update(snapshot, self.actor(body), controller, source, body)
        return sources.get_source(snapshot.after_deciding(), controller, source)

    @action(["post"], detail=True)
    @handler(Perm.RELIST, Message, body=inputs.Reasoned, status=202)
    def relist(self, controller: str, source: str, body: inputs.Reasoned) -> Message:
        """List a kind again, or poll an external source now"""
        return Message(detail=sources.relist(Snapshot(project_manager()), self.actor(body), controller, source))

    @action(detail=True)
    @handler(Perm.VIEW, Paged[reports.CacheKey], query=inputs.Search)
    def cache(self, controller: str, source: str, query: inputs.Search) -> Paged[reports.CacheKey]:
        """List the keys in a source's cache"""
        return sources.list_cache(Snapshot(project_manager()), controller, source, query)

    @action(detail=True, url_path="cache/entry", url_name="cacheentry")
    @handler(Perm.VIEW, reports.CacheEntry, query=inputs.Key)
    def cache_entry(self, controller: str, source: str, query: inputs.Key) -> reports.CacheEntry:
        """A cached object or value"""
        return sources.get_cached(Snapshot(project_manager()), controller, source, query.key)


class NamespaceViewSet(Resource):
    tag = "namespaces"
    lookup = "<namespace>"

    @handler(Perm.VIEW, Paged[reports.NamespaceDetail], query=inputs.NamespaceFilter)
    def list(self, controller: str, query: inputs.NamespaceFilter) -> Paged[reports.NamespaceDetail]:
        """List a controller's namespaces"""
        return namespaces.page_of(namespaces.all_namespaces(Snapshot(project_manager()), controller), query)

    @handler(Perm.VIEW, reports.NamespaceDetail)
    def retrieve(self, **address: str) -> reports.NamespaceDetail:
        """Whether a namespace is watched and synced, and why"""
        return namespaces.get_namespace(Snapshot(project_manager()), **address)

    @handler(Perm.SWITCH, reports.NamespaceDetail, body=inputs.NamespaceChange)
    def partial_update(self, body: inputs.NamespaceChange, **address: str) -> reports.NamespaceDetail:
        """Add a namespace to this controller, switch it off, or leave it to the code and settings"""
        snapshot = Snapshot(project_manager())
        namespaces.switch(snapshot, self.actor(body), **address, enabled=body.enabled)
        return namespaces.get_namespace(snapshot.after_deciding(), **address)

    @action(["post"], detail=True)
    @handler(Perm.SWITCH, Message, body=inputs.Reasoned)
    def forget(self, body: inputs.Reasoned, **address: str) -> Message:
        """Stop trying to release the finalizers in a namespace that has left"""
        return Message(detail=namespaces.forget(Snapshot(project_manager()), self.actor(body), **address))


class ObjectViewSet(Resource):
    tag = "objects"
    lookup = "<namespace>/<name>"

    @handler(Perm.VIEW, Paged[reports.Object], query=inputs.ObjectFilter)
    def list(self, controller: str, query: inputs.ObjectFilter) -> Paged[reports.Object]:
        """List a controller's objects"""
        return objects.list_objects(Snapshot(project_manager()), controller, query)

    @handler(Perm.VIEW, reports.ObjectDetail)
    def retrieve(self, **address: Any) -> reports.ObjectDetail:
        """Why an object is or is not running, with its last runs"""
        return objects.get_object(Snapshot(project_manager()), **address)

    @action(["post"], detail=True)
    @handler(Perm.RECONCILE, Message, body=inputs.Reasoned, status=202)
    def reconcile(self, body: inputs.Reasoned, **address: Any) -> Message:
        """Run an object now, ignoring its rate limit"""
        return Message(detail=objects.reconcile(Snapshot(project_manager()), self.actor(body), **address))

    @action(["post"], detail=True)
    @handler(Perm.PAUSE, Message, body=inputs.Reasoned)
    def pause(self, body: inputs.Reasoned, **address: Any) -> Message:
        """Pause an object"""
        return Message(detail=objects.pause(Snapshot(project_manager()), self.actor(body), **address))

    @action(["post"], detail=True)
    @handler(Perm.PAUSE, Message, body=inputs.Reasoned)
    def resume(self, body: inputs.Reasoned, **address: Any) -> Message:
        """Remove a pause, even if the object is gone"""
        return Message(detail=objects.resume(Snapshot(project_manager()), self.actor(body), **address))


class WebhookViewSet(Resource):
    tag = "webhooks"
    lookup = "<webhook>"

    @handler(Perm.VIEW, Paged[reports.Webhook], query=inputs.Paging)
    def list(self, query: inputs.Paging) -> Paged[reports.Webhook]:
        """List the admission and conversion webhooks"""
        return _paged(webhooks.list_webhooks(Snapshot(project_manager())), query)

    @handler(Perm.VIEW, reports.Webhook)
    def retrieve(self, webhook: str) -> reports.Webhook:
        """A webhook's mode, counts, certificate and last failures"""
        return webhooks.get_webhook(Snapshot(project_manager()), webhook)

    @handler(Perm.WEBHOOK, reports.Webhook, body=inputs.WebhookChange)
    def partial_update(self, webhook: str, body: inputs.WebhookChange) -> reports.Webhook:
        """Set an admission to enforce, warn only or off"""
        snapshot = Snapshot(project_manager())
        webhooks.set_mode(snapshot, self.actor(body), webhook, mode=body.mode)
        return webhooks.get_webhook(snapshot.after_deciding(), webhook)


class AuditViewSet(Resource):
    tag = "audit"

    @handler(Perm.VIEW, Paged[reports.AuditEntry], query=inputs.AuditFilter)
    def list(self, query: inputs.AuditFilter) -> Paged[reports.AuditEntry]:
        """Who did what and why, newest first"""
        return audit.list_entries(query)


class InboundViewSet(Resource):
    tag = "inbound"

    @handler(Perm.PUSH, Message, body=inputs.Push)
    def push(self, name: str, body: inputs.Push) -> Message:
        """Store a value in an Inbound source, in a body of up to 256 KiB"""
        return Message(detail=inbound.push(project_manager(), name, body))
