"""All sources, one source with its cache, and one entry of that cache."""

import json
from typing import Any

import yaml

from operator_app.admin.forms import CacheFilterForm, PushForm
from operator_app.admin.page import ConsolePage
from operator_app.common.text import encodable
from operator_app.core import any_json
from operator_app.operations import audit, sources, webhooks
from operator_app.operations.snapshot import Snapshot


class SourcesPage(ConsolePage):
    template = "sources.html"
    section = "sources"

    def get_context(self, snapshot: Snapshot) -> dict[str, Any]:
        # Not sorted by health, so that a refresh never moves the row that someone is about to click.
        groups = {name: sources.list_sources(snapshot, name) for name in snapshot.specs}
        return {"groups": groups, "webhooks": webhooks.list_webhooks(snapshot)}


class SourcePage(ConsolePage):
    template = "source.html"
    section = "sources"

    def get_context(self, snapshot: Snapshot) -> dict[str, Any]:
        source = sources.get_source(snapshot, **self.kwargs)
        form = CacheFilterForm(self.request.GET)
        query = form.query()
        return {
            "title": source.name,
            "source": source,
            "filter_form": form,
            "is_search": bool(query.search),
            "push_form": self.form(PushForm),
            "cache": None if snapshot.outage else sources.list_cache(snapshot, query=query, **self.kwargs),
            "decisions": audit.latest(controller=source.controller, target=source.name),
            "audit_target": source.name,
        }


class EntryPage(ConsolePage):
    template = "entry.html"
    section = "sources"

    def get_context(self, snapshot: Snapshot) -> dict[str, Any]:
        ref = snapshot.source_ref(**self.kwargs)
        entry = sources.get_cached(snapshot, key=self.request.GET.get("key", ""), **self.kwargs)
        return {
            "title": entry.key,
            "source": sources.get_source(snapshot, **self.kwargs),
            "is_secret": (ref.api_version, ref.kind) == ("v1", "Secret"),
            "text": _as_yaml(entry.value) if ref.has_objects else _as_json(entry.value),
        }


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", text, style="|" if "\n" in text else None)


_Dumper.add_representer(str, _Dumper.represent_text)


def _as_yaml(manifest: dict[str, Any]) -> str:
    first = {field: manifest[field] for field in ("apiVersion", "kind", "metadata") if field in manifest}
    try:
        return yaml.dump(first | manifest, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120)
    except (RecursionError, yaml.YAMLError):  # It is too deep to indent, or holds a number that is too large.
        return any_json.dumps(first | manifest).decode()


def _as_json(value: Any) -> str:
    return encodable(json.dumps(value, indent=2, ensure_ascii=False))
