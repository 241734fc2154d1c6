"""What each source costs: its events, and its room in Redis."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import orjson

from operator_app.store.connection import Store


@dataclass(frozen=True)
class Costs:
    """The counts are of the last minute, for all controllers that share the source."""

    events: int = 0
    woke: int = 0  # How many of the events woke a primary.
    bytes: int | None = None  # Redis's estimate. None if it gives none.
    by_namespace: Mapping[str, int] = field(default_factory=dict)  # Events. Empty unless it was asked for.


def read_costs(store: Store, sources: Iterable[str], *, by_namespace: bool = False) -> dict[str, Costs]:
    """By source id."""
    reply = orjson.loads(store.run("source_costs", {"sources": [*sources], "by_namespace": by_namespace}))
    return {source: _costs(fields["counts"], fields.get("bytes")) for source, fields in reply.items()}


def _costs(counts: Mapping[str, float], size: int | None) -> Costs:
    by_namespace = {name[1:]: round(count) for name, count in counts.items() if name.startswith("/")}
    return Costs(round(counts.get("events", 0)), round(counts.get("woke", 0)), size, by_namespace)
