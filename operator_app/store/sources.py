"""What Redis keeps of each source. It lasts while some controller uses the source."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal, Self, TypeAlias

import orjson

# "active" means that the source is being watched or polled, and each scope has a state of its own.
Phase: TypeAlias = Literal["syncing", "failing", "absent", "idle", "active"]
ScopePhase: TypeAlias = Literal["syncing", "failing", "synced"]
# The fields of a `kube.Resource`, in order. The store does not look into them.
ResourceFields: TypeAlias = tuple[Any, ...]

WHOLE_CLUSTER = ""


@dataclass(frozen=True)
class ScopeState:
    """Stored in the source's hash as `<field>:<scope>`. A polled source has one scope, `WHOLE_CLUSTER`."""

    # Written by `report` and `fetch_report`. A new holder starts without them.
    state: ScopePhase | None = None
    error: str | None = None
    forbidden: str | None = None  # Set if that is a 403.
    serial: str | None = None  # The number of the holder's last call for this scope.

    # Written by `ingest` and `relist`. They last until the scope leaves, or the source goes idle.
    watermark: str | None = None  # The resourceVersion up to which the cache is complete.
    listing: str | None = None  # Takes the watermark's place during a list: the list's resourceVersion.


@dataclass(frozen=True)
class SourceState:
    """A hash of text. A field that has its default is left out."""

    # The lease. `informer_beat` writes it, and it ends with the holder's membership.
    holder: str | None = None
    token: str | None = None

    # Written by `report`. A new holder starts without them.
    state: Phase | None = None
    error: str | None = None
    serial: str | None = None  # The number of the holder's last call for the whole source.

    contact: str | None = None  # When the origin last answered. Each of the holder's scripts writes it.
    resource: str | None = None  # What discovery found, as JSON; "" when the kind is not served. `report` writes it.

    by_namespace: str | None = None  # `set_scopes` sets it unless the source watches the whole cluster.

    # Times of requests. `request` writes `relist` and `refresh`.
    relist: str | None = None
    relisted: str | None = None  # The `relist` that the holder has acted on.
    refresh: str | None = None  # `fetch_due` and `take_hints` remove it.
    polled_since: str | None = None  # A fetch that began earlier cannot sync the source. `fetch_due` writes it.
    scanned: str | None = None  # When the last complete scan of rows began. `report` writes it.
    every: str | None = None  # The holder's polling period, in seconds. `fetch_due` writes it.

    # What the CRD's schema does to a status. `finish` writes `dropped` and `dropped_by`; `relist` starts over.
    crd: str | None = None  # The CRD's uid and generation. `report` writes it.
    dropped: str | None = None  # The framework's status fields that the schema drops, separated by spaces.
    dropped_by: str | None = None  # The `crd` that dropped them.
    schema: str | None = None  # Differs whenever the schema may have changed.

    by_scope: Mapping[str, ScopeState] = field(default_factory=dict)

    @property
    def is_served(self) -> bool:
        return bool(self.resource)

    @property
    def contact_at(self) -> float | None:
        return float(self.contact) if self.contact else None

    @property
    def errors(self) -> set[str]:
        return {error for error in (self.error, *(scope.error for scope in self.by_scope.values())) if error}

    def scope(self, name: str) -> ScopeState:
        return self.by_scope.get(name, ScopeState())

    @classmethod
    def decode(cls, stored: Mapping[str, Any]) -> Self:
        own: dict[str, Any] = {}
        scoped: dict[str, dict[str, Any]] = defaultdict(dict)
        for stored_name, value in stored.items():
            name, colon, scope = stored_name.partition(":")
            (scoped[scope] if colon else own)[name] = value
        return cls(**own, by_scope={scope: ScopeState(**fields) for scope, fields in scoped.items()})


def encode_resource(resource: ResourceFields | None) -> str:
    return orjson.dumps(resource).decode() if resource else ""


@lru_cache(maxsize=256)
def decode_resource(stored: str | bytes | None) -> ResourceFields | None:
    return tuple(orjson.loads(stored)) if stored else None
