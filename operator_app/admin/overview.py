"""The whole operator, and one controller."""

from typing import Any

from operator_app.admin.chart import chart
from operator_app.admin.forms import PagingForm, RateLimitForm
from operator_app.admin.page import ConsolePage
from operator_app.operations import audit, controllers, objects, reports, sources, status
from operator_app.operations.snapshot import Snapshot


class OverviewPage(ConsolePage):
    template = "overview.html"
    section = "overview"

    def get_context(self, snapshot: Snapshot) -> dict[str, Any]:
        whole = status.get_status(snapshot)
        # With no informer every source is unsynced, and the banner has said why.
        has_informer = bool(snapshot.overview.processes_of("informer"))
        troubled_sources = filter(status.is_troubled, whole.sources)
        troubled = sum(one.counts[state] for one in whole.controllers if one.counts for state in status.TROUBLED)
        return {
            "health": whole.health,
            "controllers": whole.controllers,
            "unhealthy": sum(controller.health != "ok" for controller in whole.controllers),
            "holding": [controller for controller in whole.controllers if controller.held_prunes],
            "stuck": [one for one in whole.controllers if one.rollout and one.rollout.health != "ok"],
            "unsynced": [source for source in troubled_sources if source.state != "disabled" and has_informer],
            "writes_held": [source for source in whole.sources if not source.writes],
            "off": [source for source in whole.sources if source.state == "disabled"],
            # Controllers that cannot run for a reason that the lists of sources and objects do not show.
            "unexplained": [
                one.name
                for one in whole.controllers
                if not snapshot.has_worker(snapshot.spec(one.name)) or not (one.ready or one.blocked_by)
            ],
            "namespaces": whole.namespaces,
            "objects": whole.objects,
            "webhooks": whole.webhooks,
            "unlisted": troubled - sum(one.state in status.TROUBLED for one in whole.objects),
            "processes": whole.processes,
            "api_budget": whole.api_budget,
            "chart": chart(whole.activity),
        }


class ControllerPage(ConsolePage):
    template = "controller.html"
    section = "overview"

    def get_context(self, snapshot: Snapshot) -> dict[str, Any]:
        name = self.kwargs["controller"]
        controller = controllers.get_controller(snapshot, name)
        live = snapshot.live(name)
        return {
            "controller": controller,
            "namespaces": live and snapshot.overview.is_restored and live.namespaces,
            "rate_form": self.form(RateLimitForm, **controller.rate_limit.model_dump()),
            "declared_rate": reports.Rate.model_validate(snapshot.spec(name).rate_limit, from_attributes=True),
            "sources": sources.list_sources(snapshot, name),
            "pauses": objects.list_pauses(snapshot, name, PagingForm(self.request.GET).query()),
            "decisions": audit.latest(controller=name),
        }
