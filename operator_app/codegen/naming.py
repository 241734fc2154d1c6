"""Works out the plural and the scope of a kind without asking a cluster."""

import re

from operator_app.core.kind import Kind
from operator_app.kube.resource import Resource, is_builtin_group

_CLUSTER_SCOPED_GROUPS = {
    "admissionregistration.k8s.io",
    "apiextensions.k8s.io",
    "apiregistration.k8s.io",
    "flowcontrol.apiserver.k8s.io",
    "internal.apiserver.k8s.io",
    "node.k8s.io",
    "storagemigration.k8s.io",
}
_CLUSTER_SCOPED_KINDS = {
    *("ComponentStatus", "Namespace", "Node", "PersistentVolume"),
    *("CertificateSigningRequest", "ClusterTrustBundle", "ClusterRole", "ClusterRoleBinding"),
    *("CSIDriver", "CSINode", "StorageClass", "VolumeAttachment", "VolumeAttributesClass"),
    *("DeviceClass", "DeviceTaintRule", "PriorityClass", "ResourceSlice"),
    *("IngressClass", "IPAddress", "ServiceCIDR"),
}


def presumed_resource(kind: Kind) -> Resource:
    """Use the Kind's own `plural` and `scope`, then the tables of built-in kinds, then the conventions for CRDs."""
    built_in = is_builtin_group(kind.group)
    if kind.scope:
        namespaced = kind.scope == "Namespaced"
    else:
        namespaced = not (built_in and (kind.group in _CLUSTER_SCOPED_GROUPS or kind.kind in _CLUSTER_SCOPED_KINDS))
    return Resource(kind.api_version, kind.kind, kind.plural or _plural(kind), namespaced, True, not built_in)


def _plural(kind: Kind) -> str:
    singular = kind.kind.lower()
    if kind.name == "Endpoints":
        return singular
    if re.search(r"[^aeiou]y$", singular):
        return f"{singular[:-1]}ies"
    return f"{singular}es" if singular.endswith(("s", "x", "z", "ch", "sh")) else f"{singular}s"
