"""A type as the API server serves it, and the paths to its objects."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any
from urllib.parse import quote

# Spelled out because the suffix proves nothing: gateway.networking.k8s.io is made of CRDs.
_BUILTIN_GROUPS = frozenset(
    {
        "",
        "admissionregistration.k8s.io",
        "apiextensions.k8s.io",
        "apiregistration.k8s.io",
        "apps",
        "authentication.k8s.io",
        "authorization.k8s.io",
        "autoscaling",
        "batch",
        "certificates.k8s.io",
        "coordination.k8s.io",
        "discovery.k8s.io",
        "events.k8s.io",
        "extensions",
        "flowcontrol.apiserver.k8s.io",
        "internal.apiserver.k8s.io",
        "metrics.k8s.io",
        "networking.k8s.io",
        "node.k8s.io",
        "policy",
        "rbac.authorization.k8s.io",
        "resource.k8s.io",
        "scheduling.k8s.io",
        "storage.k8s.io",
        "storagemigration.k8s.io",
    }
)
_needs_no_quoting = re.compile(r"[a-z0-9][a-z0-9.-]*").fullmatch


def is_builtin_group(group: str) -> bool:
    return group in _BUILTIN_GROUPS


def group_version_path(api_version: str) -> str:
    """Where discovery describes `api_version`, and under which its objects live."""
    group, slash, version = api_version.partition("/")
    if not slash:
        return f"/api/{_segment(api_version, 'an apiVersion')}"
    what = f"part of the apiVersion {api_version!r}"
    return f"/apis/{_segment(group, what)}/{_segment(version, what)}"


@dataclass(frozen=True)
class Resource:
    api_version: str
    kind: str
    plural: str
    namespaced: bool
    has_status: bool
    custom: bool
    watchable: bool = True  # Discovery gives it the verbs `list` and `watch`.

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    def path(self, namespace: str | None = None, name: str | None = None, subresource: str | None = None) -> str:
        """The path of a collection or an object. A cluster-scoped kind ignores `namespace`."""
        root, plural = self._quoted
        if self.namespaced and namespace:
            path = f"{root}/namespaces/{_segment(namespace, 'a namespace')}/{plural}"
        elif self.namespaced and name is not None:
            raise ValueError(f"{self.kind} is namespaced, so {name!r} needs a namespace.")
        else:
            path = f"{root}/{plural}"
        if name is not None or subresource is not None:
            path = f"{path}/{_segment(name, 'a name')}"
        if subresource is not None:
            path = f"{path}/{_segment(subresource, 'a subresource')}"
        return path

    @cached_property
    def _quoted(self) -> tuple[str, str]:
        return group_version_path(self.api_version), _segment(self.plural, "a plural")


CRD = Resource("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions", False, True, False)


@lru_cache(maxsize=256)
def resource_from(fields: tuple[Any, ...] | None) -> Resource | None:
    """The reverse of `dataclasses.astuple`. Runs share the result, so each path is quoted only once."""
    return Resource(*fields) if fields else None


def _segment(value: object, what: str) -> str:
    if isinstance(value, str):
        if _needs_no_quoting(value):
            return value
        # The server unquotes a path before it routes, so quoting would not make these safe.
        if value not in ("", ".", "..") and "/" not in value:
            return quote(value, safe="")
    raise ValueError(f"{value!r} cannot be {what}: it must be text with no '/', and not empty, '.' or '..'.")
