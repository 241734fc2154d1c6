"""The whole operator, and one controller."""

from typing import Any

from operator_app.admin.chart import chart
from operator_app.admin.page import ConsolePage
from operator_app.operations import audit, controllers, inputs, objects, reports, sources, status
from operator_app.operations.snapshot import Snapshot


class OverviewPage(ConsolePage):
    template = "overview.html"
    section = "overview"

    def describe(self, snapshot: Snapshot) -> dict[str, Any]:
        whole = status.get_status(snapshot)
        # With no informer every source is unsynced, and the banner has said why.
        is_fed = bool(snapshot.processes("informer"))
        listed = {one.state for one in whole.objects}
        troubled = sum(one.counts[state] for one in whole.controllers if one.counts for state in listed)
        return {
            "health": whole.health,
            "controllers": whole.controllers,
            "unhealthy": sum(controller.health != "ok" for controller in whole.controllers),
            "unsynced": [source for source in whole.sources if source.state != "disabled" and is_fed],
            "off": [source for source in whole.sources if source.state == "disabled"],
            # Held up by something that neither a source nor a count shows.
            "unexplained": [
                one.name
                for one in whole.controllers
                if not snapshot.has_worker(snapshot.plan(one.name)) or not (one.ready or one.blocked_by)
            ],
            "objects": whole.objects,
            "unlisted": troubled - len(whole.objects),
            "processes": whole.processes,
            "chart": chart(whole.activity),
        }


class ControllerPage(ConsolePage):
    template = "controller.html"
    section = "overview"

    def describe(self, snapshot: Snapshot) -> dict[str, Any]:
        name = self.kwargs["controller"]
        return {
            "controller": controllers.get_controller(snapshot, name),
            "declared_rate": reports.Rate.model_validate(snapshot.plan(name).rate_limit),
            "sources": sources.list_sources(snapshot, name),
            "pauses": objects.list_pauses(snapshot, name, inputs.from_text(inputs.Paging, self.query("cursor"))),
            "decisions": audit.list_entries(inputs.AuditFilter(controller=name, limit=5)).results,
        }
