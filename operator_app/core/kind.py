"""Kubernetes types as an author names them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from operator_app.core.errors import ConfigurationError, declaring
from operator_app.core.field_selectors import FieldSelector, FieldsLike, parse_fields
from operator_app.core.projection import Paths, parse_only
from operator_app.core.selectors import Selector, SelectorLike, parse_selector
from operator_app.core.values import Manifest, check_model
from operator_app.core.versions import Version, checked_versions

if TYPE_CHECKING:
    from pydantic import BaseModel

_T = TypeVar("_T")
_API_VERSION = re.compile(r"(?:[a-z0-9][-a-z0-9.]*/)?[a-z][-a-z0-9]*")
_KIND = re.compile(r"[A-Za-z][-A-Za-z0-9]*")
_RESOURCE_NAME = re.compile(r"[a-z](?:[-a-z0-9]{0,61}[a-z0-9])?")
_PLAIN_PATH = r"(?:\.[-\w]+)+"


@dataclass(frozen=True)
class Scale:
    """Where `kubectl scale` and autoscalers find the wanted and the actual replicas, and the Pods' selector as text."""

    spec_replicas: str
    status_replicas: str
    selector: str | None = None

    def __post_init__(self) -> None:
        paths = [(self.spec_replicas, "spec", ".spec.replicas"), (self.status_replicas, "status", ".status.replicas")]
        if self.selector is not None:
            paths.append((self.selector, "spec|status", ".status.selector"))
        for path, roots, example in paths:
            if not isinstance(path, str) or not re.fullmatch(rf"\.(?:{roots}){_PLAIN_PATH}", path):
                raise ConfigurationError(f"Scale: {path!r} must be a path such as {example!r}.")


@dataclass(frozen=True, init=False)
class Kind:
    """A type of object. Its plural and scope come from discovery.

    `selector` and `fields` narrow the watch on the server: objects outside them do not exist for the controller.
    `only`, for a kind in `uses`, lists the dotted paths that runs need. They see, and are woken by, nothing else.
    `spec` is a pydantic model that gives runs a validated `ctx.spec` and lets `manage.py crds` print the CRD.
    `status` is such a model for `ctx.status`. `columns`, as `{heading: JSON path}`, and `scale` go into that CRD.
    `versions` are served too, through a conversion webhook. The Kind's own is the one that is stored and reconciled.
    `plural`, `scope` and `short_names` are for `manage.py crds` and `rbac`, which cannot always ask a cluster.
    """

    api_version: str
    kind: str
    selector: Selector
    fields: FieldSelector
    only: Paths
    spec: "type[BaseModel] | None" = field(compare=False)
    status: "type[BaseModel] | None" = field(compare=False)
    columns: Mapping[str, str] = field(compare=False)
    scale: Scale | None = field(compare=False)
    versions: tuple[Version, ...] = field(compare=False)
    plural: str | None = field(compare=False)
    scope: Literal["Namespaced", "Cluster"] | None = field(compare=False)
    short_names: tuple[str, ...] = field(compare=False)

    def __init__(
        self,
        api_version: str,
        kind: str,
        *,
        selector: SelectorLike = None,
        fields: FieldsLike = None,
        only: Sequence[str] | None = None,
        spec: "type[BaseModel] | None" = None,
        status: "type[BaseModel] | None" = None,
        columns: Mapping[str, str] | None = None,
        scale: Scale | None = None,
        versions: Sequence[Version] = (),
        plural: str | None = None,
        scope: Literal["Namespaced", "Cluster"] | None = None,
        short_names: Sequence[str] = (),
    ) -> None:
        if not isinstance(api_version, str) or not _API_VERSION.fullmatch(api_version):
            raise ConfigurationError(
                f"{api_version!r} is not an API version; write it as in YAML, such as Kind('apps/v1', 'Deployment')."
            )
        if not isinstance(kind, str) or not _KIND.fullmatch(kind):
            raise ConfigurationError(f"{kind!r} is not a kind; write it as in YAML, such as 'Deployment'.")
        with declaring(f"Kind {kind}"):
            for part, model in (("spec", spec), ("status", status)):
                if model is not None:
                    check_model(model, f"its {part}")
            vars(self).update(selector=parse_selector(selector), fields=parse_fields(fields), only=parse_only(only))
            _check_naming(plural, scope, short_names)
            _check_presentation(spec, columns, scale)
            vars(self).update(versions=checked_versions(versions, api_version, has_spec=spec is not None))
        vars(self).update(api_version=api_version, kind=kind, spec=spec, status=status)
        vars(self).update(columns=dict(columns or {}), scale=scale)
        vars(self).update(plural=plural, scope=scope, short_names=tuple(short_names))

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def version(self) -> str:
        return self.api_version.rpartition("/")[2]

    @property
    def name(self) -> str:
        """The name of its source in the admin and REST: `ConfigMap`, `Deployment.apps`."""
        return f"{self.kind}.{self.group}" if self.group else self.kind

    def __repr__(self) -> str:
        narrowing = {"selector": str(self.selector), "fields": str(self.fields), "only": list(self.only)}
        given = "".join(f", {name}={value!r}" for name, value in narrowing.items() if value)
        return f"Kind({self.api_version!r}, {self.kind!r}{given})"


def selects(kind: Kind, obj: Manifest) -> bool:
    """Whether a whole object is inside the kind's selectors."""
    return kind.selector.matches(obj["metadata"].get("labels")) and kind.fields.matches(obj)


@dataclass(frozen=True)
class OnDemand:
    """A kind whose CRD may be absent. It is watched only while some primary uses it or has a child of it."""

    kind: Kind

    def __post_init__(self) -> None:
        if not isinstance(self.kind, Kind):
            raise ConfigurationError(f"OnDemand takes a Kind, not {self.kind!r}.")


def unwrapped(entry: OnDemand | _T) -> Kind | _T:
    return entry.kind if isinstance(entry, OnDemand) else entry


def _check_naming(plural: Any, scope: Any, short_names: Any) -> None:
    if scope not in (None, "Namespaced", "Cluster"):
        raise ValueError(f"scope must be 'Namespaced' or 'Cluster', not {scope!r}.")
    if not isinstance(short_names, list | tuple):
        raise ValueError(f"short_names must be a list; write short_names=[{short_names!r}].")
    for name in short_names if plural is None else [plural, *short_names]:
        if not isinstance(name, str) or not _RESOURCE_NAME.fullmatch(name):
            raise ValueError(f"{name!r} cannot be a plural or a short name; use lower-case letters, digits and '-'.")


def _check_presentation(spec: Any, columns: Any, scale: Any) -> None:
    if not isinstance(columns, Mapping | None):
        raise ValueError(f"columns must be a dict such as {{'Size': '.spec.size'}}, not {columns!r}.")
    for heading, path in (columns or {}).items():
        if not (isinstance(heading, str) and heading.strip() and isinstance(path, str) and path.startswith(".")):
            raise ValueError(f"the column {heading!r}: {path!r} needs a heading, and a path such as '.spec.size'.")
    if not isinstance(scale, Scale | None):
        raise ValueError(f"scale must be a Scale('.spec.replicas', '.status.replicas'), not {scale!r}.")
    if spec is None and (columns or scale):
        raise ValueError("columns and scale go into the CRD that is made from spec=; add that, or remove them.")
