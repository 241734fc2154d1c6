"""Kubernetes types as an author names them."""

import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from operator_app.authoring.errors import ConfigurationError
from operator_app.authoring.selectors import Selector, SelectorLike, parse_selector

if TYPE_CHECKING:
    from pydantic import BaseModel

_API_VERSION = re.compile(r"(?:[a-z0-9][-a-z0-9.]*/)?[a-z][-a-z0-9]*")
_KIND = re.compile(r"[A-Za-z][-A-Za-z0-9]*")


@dataclass(frozen=True, init=False)
class Kind:
    """A type of object. Its plural and scope come from discovery.

    `selector` narrows the watch on the server: objects outside it do not exist for the controller.
    `spec` is a pydantic model that gives runs a validated `ctx.spec` and lets `manage.py crds` print the CRD.
    """

    api_version: str
    kind: str
    selector: Selector
    spec: "type[BaseModel] | None" = field(compare=False)

    def __init__(
        self,
        api_version: str,
        kind: str,
        *,
        selector: SelectorLike = None,
        spec: "type[BaseModel] | None" = None,
    ) -> None:
        if not isinstance(api_version, str) or not _API_VERSION.fullmatch(api_version):
            raise ConfigurationError(
                f"{api_version!r} is not an API version; write it as in YAML, such as Kind('apps/v1', 'Deployment')."
            )
        if not isinstance(kind, str) or not _KIND.fullmatch(kind):
            raise ConfigurationError(f"{kind!r} is not a kind; write it as in YAML, such as 'Deployment'.")
        if spec is not None and not (isinstance(spec, type) and hasattr(spec, "model_validate")):
            raise ConfigurationError(f"The spec of {kind} must be a pydantic model class, not {spec!r}.")
        try:
            parsed = parse_selector(selector)
        except ValueError as error:
            raise ConfigurationError(str(error)) from None
        vars(self).update(api_version=api_version, kind=kind, selector=parsed, spec=spec)

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def name(self) -> str:
        """The name of its source in the admin and REST: `ConfigMap`, `Deployment.apps`."""
        return f"{self.kind}.{self.group}" if self.group else self.kind

    def __repr__(self) -> str:
        selector = f", selector={str(self.selector)!r}" if self.selector else ""
        return f"Kind({self.api_version!r}, {self.kind!r}{selector})"


@dataclass(frozen=True)
class OnDemand:
    """A kind whose CRD may be absent. It is watched only while some primary uses it or has a child of it."""

    kind: Kind

    def __post_init__(self) -> None:
        if not isinstance(self.kind, Kind):
            raise ConfigurationError(f"OnDemand takes a Kind, not {self.kind!r}.")
