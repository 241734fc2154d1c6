"""The primaries of every controller, and one of them."""

from collections import Counter
from typing import Any

from operator_app.admin.forms import ObjectFilterForm
from operator_app.admin.page import ConsolePage
from operator_app.operations import audit, controllers, inputs, objects, reports
from operator_app.operations.snapshot import Snapshot


class ObjectsPage(ConsolePage):
    template = "objects.html"
    section = "objects"

    def get_context(self, snapshot: Snapshot) -> dict[str, Any]:
        form = ObjectFilterForm(self.request.GET, list(snapshot.specs))
        query, chosen = form.query(), form.cleaned_data["controller"]
        names = [snapshot.spec(chosen).name] if chosen else list(snapshot.specs)
        snapshot.need_redis()
        counts: Counter[str] = Counter()
        for name in names:
            counts.update(controllers.count_objects(snapshot, name))
        return {
            "query": query,
            "filter_form": form,
            "is_search": bool(query.search),
            "counts": dict(counts),
            "total": counts.total(),
            "page": _list_across(snapshot, names, query),
        }


class ObjectPage(ConsolePage):
    template = "object.html"
    section = "objects"

    def get_context(self, snapshot: Snapshot) -> dict[str, Any]:
        spec, key = snapshot.spec(self.kwargs["controller"]), "{namespace}/{name}".format_map(self.kwargs)
        # Without Redis there is nothing to show, but a pause can still be stored.
        found = None if snapshot.outage else objects.get_object(snapshot, **self.kwargs)
        about_it = inputs.from_text(inputs.AuditFilter, {"controller": spec.name, "target": key, "limit": 5})
        return {
            "title": key,
            "key": key,
            "controller": spec.name,
            "primary": spec.sources[0],
            "object": found,
            "decisions": audit.list_entries(about_it).results,
        }


def _list_across(snapshot: Snapshot, names: list[str], query: inputs.ObjectFilter) -> reports.Paged[reports.Object]:
    """Several controllers' lists as one. Its cursor is a controller's name, a slash, and that controller's cursor."""
    start, _, cursor = query.cursor.partition("/")
    rows: list[reports.Object] = []
    for name in (name for name in names if name >= start):
        room = query.limit - len(rows)
        part = query.model_copy(update={"cursor": cursor if name == start else "", "limit": room or 1})
        page = objects.list_objects(snapshot, name, part)
        if page.results and not room:
            return reports.Paged(results=rows, next=f"{name}/")
        rows += page.results
        if page.next:
            return reports.Paged(results=rows, next=f"{name}/{page.next}")
    return reports.Paged(results=rows, next=None)
