"""Kubernetes types as an author names them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from operator_app.core.errors import ConfigurationError, declaring
from operator_app.core.field_selectors import FieldSelector, FieldsLike, parse_fields
from operator_app.core.projection import Paths, parse_only
from operator_app.core.selectors import Selector, SelectorLike, parse_selector
from operator_app.core.values import Manifest

if TYPE_CHECKING:
    from pydantic import BaseModel

_API_VERSION = re.compile(r"(?:[a-z0-9][-a-z0-9.]*/)?[a-z][-a-z0-9]*")
_KIND = re.compile(r"[A-Za-z][-A-Za-z0-9]*")
_RESOURCE_NAME = re.compile(r"[a-z](?:[-a-z0-9]{0,61}[a-z0-9])?")


@dataclass(frozen=True, init=False)
class Kind:
    """A type of object. Its plural and scope come from discovery.

    `selector` and `fields` narrow the watch on the server: objects outside them do not exist for the controller.
    `only`, for a kind in `uses`, lists the dotted paths that runs need. They see, and are woken by, nothing else.
    `spec` is a pydantic model that gives runs a validated `ctx.spec` and lets `manage.py crds` print the CRD.
    `plural`, `scope` and `short_names` are for `manage.py crds` and `rbac`, which cannot always ask a cluster.
    """

    api_version: str
    kind: str
    selector: Selector
    fields: FieldSelector
    only: Paths
    spec: "type[BaseModel] | None" = field(compare=False)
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
        if spec is not None and not (isinstance(spec, type) and hasattr(spec, "model_validate")):
            raise ConfigurationError(f"The spec of {kind} must be a pydantic model class, not {spec!r}.")
        with declaring(f"Kind {kind}"):
            vars(self).update(selector=parse_selector(selector), fields=parse_fields(fields), only=parse_only(only))
            _check_naming(plural, scope, short_names)
        vars(self).update(api_version=api_version, kind=kind, spec=spec)
        vars(self).update(plural=plural, scope=scope, short_names=tuple(short_names))

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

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


def _check_naming(plural: Any, scope: Any, short_names: Any) -> None:
    if scope not in (None, "Namespaced", "Cluster"):
        raise ValueError(f"scope must be 'Namespaced' or 'Cluster', not {scope!r}.")
    if not isinstance(short_names, list | tuple):
        raise ValueError(f"short_names must be a list; write short_names=[{short_names!r}].")
    for name in short_names if plural is None else [plural, *short_names]:
        if not isinstance(name, str) or not _RESOURCE_NAME.fullmatch(name):
            raise ValueError(f"{name!r} cannot be a plural or a short name; use lower-case letters, digits and '-'.")
