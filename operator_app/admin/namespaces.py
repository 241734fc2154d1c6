"""One controller's namespaces."""

import heapq
from collections import Counter
from typing import Any, get_args

from operator_app.admin.forms import NamespaceFilterForm, NamespaceForm
from operator_app.admin.page import ConsolePage
from operator_app.operations import namespaces, reports
from operator_app.operations.snapshot import Snapshot

BUSIEST = 5


class NamespacesPage(ConsolePage):
    template = "namespaces.html"
    section = "overview"

    def get_context(self, snapshot: Snapshot) -> dict[str, Any]:
        spec, form = snapshot.spec(self.kwargs["controller"]), NamespaceFilterForm(self.request.GET)
        query, rows = form.query(), namespaces.all_namespaces(snapshot, spec.name)
        counts = Counter(row.state for row in rows)
        busy = (row for row in rows if row.events_per_minute)
        return {
            "title": "Namespaces",
            "controller": spec.name,
            "selector": spec.namespace_selector,
            "listed": spec.namespaces,
            "total": len(rows),
            "counts": {state: counts[state] for state in get_args(reports.NamespaceState) if counts[state]},
            "busiest": heapq.nlargest(BUSIEST, busy, key=lambda row: row.events_per_minute),
            "filter_form": form,
            "query": query,
            "namespace_form": self.form(NamespaceForm),
            "page": namespaces.page_of(rows, query),
        }
