"""The primaries of every controller, and one of them."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, get_args

from operator_app.admin.forms import ObjectFilterForm
from operator_app.admin.page import ConsolePage
from operator_app.operations import audit, inputs, keys, objects, reports
from operator_app.operations.snapshot import Snapshot

MAX_COUNTED = 1000
MAX_UNFOLDED = 8
_WORST_FIRST = get_args(reports.ChildReadiness)


class ObjectsPage(ConsolePage):
    template = "objects.html"
    section = "objects"

    def get_context(self, snapshot: Snapshot) -> dict[str, Any]:
        form = ObjectFilterForm(self.request.GET, list(snapshot.specs))
        query, chosen = form.query(), form.cleaned_data["controller"]
        names = [snapshot.spec(chosen).name] if chosen else list(snapshot.specs)
        snapshot.need_redis()
        page, is_filtered = _list_across(snapshot, names, query), bool(query.namespace or query.search)
        counts = Counter(dict.fromkeys(reports.OBJECT_STATES, 0))
        if is_filtered and not (page.next or query.cursor or query.state):
            counts.update(one.state for one in page.results)  # The page has every match, which saves a second scan.
        else:
            for name in names:
                counts.update(objects.count_matching(snapshot, name, query, MAX_COUNTED))
        return {
            "query": query,
            "filter_form": form,
            "is_search": bool(query.search),
            "is_filtered": is_filtered,
            "counts": dict(counts),
            "total": counts.total(),
            "at_least": [state for state, count in counts.items() if is_filtered and count >= MAX_COUNTED],
            "page": page,
        }


class ObjectPage(ConsolePage):
    template = "object.html"
    section = "objects"

    def get_context(self, snapshot: Snapshot) -> dict[str, Any]:
        spec, key = snapshot.spec(self.kwargs["controller"]), "{namespace}/{name}".format_map(self.kwargs)
        keys.stored_key(self.kwargs["namespace"], self.kwargs["name"])  # Refuses what cannot be a name.
        # Without Redis there is nothing to show, but a pause can still be stored.
        found = None if snapshot.outage else objects.get_object(snapshot, **self.kwargs)
        return {
            "title": key,
            "key": key,
            "controller": spec.name,
            "primary": spec.sources[0],
            "object": found,
            "children": worst_first(found.children if found else []),
            "reads": _folded(found.reads if found else []),
            "decisions": audit.latest(controller=spec.name, target=key),
            "audit_target": key,
        }


def worst_first(children: Sequence[reports.Child]) -> dict[str, Sequence[reports.Reference]]:
    return _folded(sorted(children, key=lambda one: _WORST_FIRST.index(one.readiness)))


def _folded(references: Sequence[reports.Reference]) -> dict[str, Sequence[reports.Reference]]:
    return {"first": references[:MAX_UNFOLDED], "rest": references[MAX_UNFOLDED:]}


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
