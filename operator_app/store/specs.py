"""A controller's declarations in the form that Redis keeps, so that scripts and informers need no author code."""

from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import Any

import orjson

from operator_app.core.controller import Controller, Dependency, dependencies
from operator_app.core.kind import Kind
from operator_app.core.sources import External
from operator_app.store.entries import digest

REST_AFTER = 30.0
LONGEST_REST = 300.0


@dataclass(frozen=True)
class Use:
    """A source as one controller uses it."""

    id: str
    name: str
    type: str  # kind, polling, each or inbound
    gated: bool
    owned: bool
    on_demand: bool
    api_version: str = ""
    kind: str = ""
    selector: str = ""


@dataclass(frozen=True)
class Plan:
    name: str
    build: str
    revision: str
    primary: str
    selective: bool
    status: bool
    namespaces: tuple[str, ...]
    rate_limit: dict[str, float]
    sources: tuple[Use, ...]  # The primary one first.
    rest_after: float = REST_AFTER * 1000
    longest_rest: float = LONGEST_REST * 1000

    def encode(self) -> str:
        return orjson.dumps(asdict(self)).decode()

    @classmethod
    def decode(cls, text: str) -> "Plan":
        fields: dict[str, Any] = orjson.loads(text)
        sources = tuple(Use(**use) for use in fields["sources"])
        return cls(**{**fields, "sources": sources, "namespaces": tuple(fields["namespaces"])})


@lru_cache(maxsize=1024)
def source_id(target: Kind | External, namespaces: tuple[str, ...] = ()) -> str:
    """Equal for all controllers that can share one cache."""
    if isinstance(target, External):
        return digest([target.type, target.name])
    return digest([target.api_version, target.kind, str(target.selector), namespaces])


def make_plan(controller: Controller, *, revision: str, build: str, namespaces: tuple[str, ...], status: bool) -> Plan:
    sources = tuple(_use(dependency, namespaces) for dependency in dependencies(controller))
    return Plan(
        name=controller.name,
        build=build,
        revision=revision,
        primary=sources[0].id,
        selective=bool(controller.kind.selector),
        status=status,
        namespaces=namespaces,
        rate_limit=asdict(controller.rate_limit),
        sources=sources,
    )


def _use(dependency: Dependency, namespaces: tuple[str, ...]) -> Use:
    target, identity = dependency.target, source_id(dependency.target, namespaces)
    if isinstance(target, External):
        return Use(identity, dependency.name, target.type, target.type == "polling", False, False)
    return Use(
        identity,
        dependency.name,
        "kind",
        gated=not dependency.on_demand,
        owned=dependency.owned,
        on_demand=dependency.on_demand,
        api_version=target.api_version,
        kind=target.kind,
        selector=str(target.selector),
    )
