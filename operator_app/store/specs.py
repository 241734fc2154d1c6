"""A controller's declarations in the form that Redis keeps, so that scripts and informers need no author code."""

from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import Any, Literal, Self

import orjson

from operator_app.core.controller import Controller, Dependency, LeakyBucket, dependencies
from operator_app.core.digests import digest
from operator_app.core.kind import Kind
from operator_app.core.projection import Paths
from operator_app.core.releases import Prune, Rollout
from operator_app.core.rows import Rows
from operator_app.core.sources import External, Polled

# In seconds: how long a fight lasts before its first backoff, which is as long, and what backoffs double up to.
FIRST_FIGHT_BACKOFF = 30.0
MAX_FIGHT_BACKOFF = 300.0
NAMESPACE_SOURCE = "Namespace.selected"


@dataclass(frozen=True)
class SourceRef:
    """A source as one controller uses it."""

    id: str
    name: str
    type: Literal["kind", "rows", "polling", "each", "inbound"]
    gated: bool  # Nothing runs until it is synced.
    owned: bool
    on_demand: bool
    api_version: str = ""
    kind: str = ""
    selector: str = ""
    fields: str = ""
    only: Paths = ()

    @property
    def has_objects(self) -> bool:
        """Whether its cache has objects by `namespace/name`, and not an external source's values."""
        return self.type in ("kind", "rows")

    @classmethod
    def decode(cls, fields: dict[str, Any]) -> Self:
        fields["only"] = tuple(fields["only"])
        return cls(**fields)


@dataclass(frozen=True)
class Peer:
    """Another controller that writes the status of the same kind."""

    name: str
    selector: str
    fields: str


@dataclass(frozen=True)
class ControllerSpec:
    name: str
    build: str
    revision: str
    primary: str  # The id of the primaries' source.
    selective: bool  # That source has a label or field selector.
    status: bool  # The controller writes its primaries' status.
    namespaces: tuple[str, ...]  # OPERATOR_NAMESPACES. A selector and people's switches decide along with it.
    rate_limit: LeakyBucket
    sources: tuple[SourceRef, ...]  # The primaries' first.
    namespace_source: str = ""  # The id of the source of the Namespaces that it selects. That one comes last.
    namespaces_id: str = ""  # A digest of that and `namespaces`, or "" for a controller that has neither.
    peers: tuple[Peer, ...] = ()
    release_finalizers: tuple[str, ...] = ()
    prune: Prune | None = None  # None holds nothing.
    rollout: Rollout | None = None
    first_fight_backoff: float = FIRST_FIGHT_BACKOFF * 1000
    max_fight_backoff: float = MAX_FIGHT_BACKOFF * 1000

    @property
    def namespace_selector(self) -> str:
        return self.sources[-1].selector if self.namespace_source else ""

    def source_by_id(self, source_id: str | None) -> SourceRef | None:
        return next((ref for ref in self.sources if ref.id == source_id), None)

    def encode(self) -> str:
        return orjson.dumps(asdict(self)).decode()

    @classmethod
    def decode(cls, text: str) -> Self:
        fields: dict[str, Any] = orjson.loads(text)
        fields["namespaces"] = tuple(fields["namespaces"])
        fields["release_finalizers"] = tuple(fields["release_finalizers"])
        fields["peers"] = tuple(Peer(**peer) for peer in fields["peers"])
        fields["rate_limit"] = LeakyBucket(**fields["rate_limit"])
        fields["prune"] = fields["prune"] and Prune(**fields["prune"])
        fields["rollout"] = fields["rollout"] and Rollout(**fields["rollout"])
        fields["sources"] = tuple(map(SourceRef.decode, fields["sources"]))
        return cls(**fields)


@dataclass(frozen=True)
class Build:
    """A revision together with its specs, which can change while `OPERATOR_REVISION` stays the same."""

    id: str
    revision: str
    specs: dict[str, ControllerSpec]


@lru_cache(maxsize=1024)
def source_id(target: Kind | External) -> str:
    """A source's identity: its kind, selectors and `only`. Controllers that agree on those share a cache."""
    if isinstance(target, External):
        return digest([target.type, target.name])
    return digest([target.api_version, target.kind, str(target.selector), str(target.fields), target.only])


def row_source_id(controller: str) -> str:
    """The records of rows belong to one controller, so its source is the same whatever a release changes in `Rows`."""
    return digest(["rows", controller])


def make_spec(
    controller: Controller,
    *,
    revision: str,
    build: str,
    namespaces: tuple[str, ...],
    status_writers: list[Controller],
    hold_prunes: bool = True,
) -> ControllerSpec:
    """`status_writers` are the build's controllers that write a status."""
    same_kind = [one for one in status_writers if one.kind.name == controller.kind.name]
    peers = sorted((one for one in same_kind if one is not controller), key=lambda one: one.name)
    rollout = controller.rollout if hold_prunes else None
    staged = revision if rollout else None
    sources = tuple(_source_ref(controller.name, dependency, staged) for dependency in dependencies(controller))
    namespace_source = ""
    if controller.namespaces:
        selected = Kind("v1", "Namespace", selector=str(controller.namespaces), only=[])
        sources += (_source_ref(controller.name, Dependency(NAMESPACE_SOURCE, selected), None),)
        namespace_source = sources[-1].id
    return ControllerSpec(
        name=controller.name,
        build=build,
        revision=revision,
        primary=sources[0].id,
        selective=bool(controller.kind.selector or controller.kind.fields),
        status=controller in same_kind,
        namespaces=namespaces,
        rate_limit=controller.rate_limit,
        sources=sources,
        namespace_source=namespace_source,
        namespaces_id=digest([namespaces, namespace_source]) if namespaces or namespace_source else "",
        prune=controller.prune if hold_prunes else None,
        rollout=rollout,
        release_finalizers=controller.release_finalizers,
        peers=tuple(Peer(one.name, str(one.kind.selector), str(one.kind.fields)) for one in peers),
    )


def _source_ref(controller: str, dependency: Dependency, staged_revision: str | None) -> SourceRef:
    target = dependency.target
    if isinstance(target, Rows):
        return SourceRef(row_source_id(controller), target.name, "rows", True, False, False, kind=target.model.__name__)
    if isinstance(target, External):
        # With one cache for both sides of a rollout, a bad `fetch` would reach every primary at once.
        suffix = digest(staged_revision) if staged_revision and isinstance(target, Polled) else ""
        is_gated = target.type == "polling"
        return SourceRef(source_id(target) + suffix, dependency.name, target.type, is_gated, False, False)
    return SourceRef(
        source_id(target),
        dependency.name,
        "kind",
        gated=not dependency.on_demand,
        owned=dependency.owned,
        on_demand=dependency.on_demand,
        api_version=target.api_version,
        kind=target.kind,
        selector=str(target.selector),
        fields=str(target.fields),
        only=target.only,
    )
