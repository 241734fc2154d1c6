"""Who did what, and why."""

from typing import Any

from operator_app.admin.page import ConsolePage
from operator_app.models import AuditEntry
from operator_app.operations import audit, inputs
from operator_app.operations.snapshot import Snapshot


class AuditPage(ConsolePage):
    template = "audit.html"
    section = "audit list"

    def describe(self, snapshot: Snapshot) -> dict[str, Any]:
        query = inputs.from_text(inputs.AuditFilter, self.query("controller", "target", "user", "action", "cursor"))
        return {
            "query": query,
            "names": sorted({*snapshot.plans, query.controller} - {""}),
            "actions": AuditEntry.Action.choices,
            "page": audit.list_entries(query),
        }
