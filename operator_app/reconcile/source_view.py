"""What one run has seen of one source."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from operator_app.core.controller import Controller, dependencies
from operator_app.core.kind import Kind, selects
from operator_app.core.projection import overlaps
from operator_app.core.rows import ROW, Rows
from operator_app.core.selectors import Selector
from operator_app.core.values import Manifest
from operator_app.kube.resource import Resource, resource_from
from operator_app.store.claims import Claim, SourceFacts
from operator_app.store.entries import Entry
from operator_app.store.specs import ControllerSpec, SourceRef

# No change starts from this version, so a write with this base wakes its writer.
UNKNOWN_BASE = "?"


@dataclass
class SourceView:
    """A Kubernetes source, and what this run has seen of it."""

    ref: SourceRef
    kind: Kind
    facts: SourceFacts = field(default_factory=SourceFacts)  # As of the claim.
    off: bool = False
    resource: Resource | None = None
    asked_if_served: bool = False
    has_unread_children: bool = False
    seen: dict[str, Entry | None] = field(default_factory=dict)
    lists: dict[tuple[str, Selector], list[str]] = field(default_factory=dict)
    children: dict[str, Entry] = field(default_factory=dict)
    requested: set[str] = field(default_factory=set)  # The keys that the author has passed to `ctx.get`.
    written: set[str] = field(default_factory=set)
    applied: set[str] = field(default_factory=set)

    @property
    def holds_secrets(self) -> bool:
        return self.kind.kind == "Secret" and self.kind.api_version == "v1"

    @property
    def lacks_values(self) -> bool:
        """Whether the cache leaves out some of what a run may read (G10)."""
        only = self.kind.only
        return self.holds_secrets and (not only or overlaps(only, "data") or overlaps(only, "metadata.annotations"))

    def covers(self, obj: Manifest) -> bool:
        return selects(self.kind, obj)

    def base_for(self, key: str, base: str | None) -> str | None:
        """Where only a part is cached, a change is named by the content that it replaces, not by the version."""
        if not self.kind.only or base in (None, "", UNKNOWN_BASE):
            return base
        before = self.seen.get(key)
        return before.head.content if before else UNKNOWN_BASE

    def add_children(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            self.children[entry.key] = entry
            if self.facts.complete:
                self.seen.setdefault(entry.key, entry)


def source_views(controller: Controller, spec: ControllerSpec, claim: Claim) -> list[SourceView]:
    """The primaries' source, then each other Kubernetes source, holding what came with the claim."""
    views = []
    # The source of the selected Namespaces comes last, and is not the author's to read.
    for ref, dependency, facts in zip(spec.sources, dependencies(controller), claim.sources, strict=False):
        if isinstance(dependency.target, Rows):
            views.append(SourceView(ref, ROW, facts))
        elif isinstance(dependency.target, Kind):
            resource = None if facts.off else resource_from(facts.resource)
            views.append(SourceView(ref, dependency.target, facts, facts.off, resource, has_unread_children=facts.many))
            views[-1].add_children(facts.children)
    views[0].seen[claim.key] = claim.primary
    return views
