"""CustomResourceDefinitions for the kinds that have a `spec` model."""

from collections.abc import Iterable

from operator_app.codegen.naming import presumed_resource
from operator_app.core.controller import Controller, dependencies
from operator_app.core.errors import ConfigurationError, declaring
from operator_app.core.kind import Kind
from operator_app.core.values import Manifest
from operator_app.kube.resource import is_builtin_group


def crds_for(controllers: Iterable[Controller]) -> list[Manifest]:
    """Raises `ConfigurationError` for a kind or a model that a CRD cannot express."""
    return [crd_for(kind) for kind in typed_kinds(controllers)]


def typed_kinds(controllers: Iterable[Controller]) -> list[Kind]:
    kinds: dict[str, Kind] = {}
    for kind in (dependency.target for controller in controllers for dependency in dependencies(controller)):
        if isinstance(kind, Kind) and kind.spec and not is_builtin_group(kind.group):
            first = kinds.setdefault(kind.name, kind)
            if (first.spec, presumed_resource(first)) != (kind.spec, presumed_resource(kind)):
                raise ConfigurationError(
                    f"{kind.name} is declared with two versions, models, plurals or scopes, and can have only "
                    "one CRD; share one Kind, or give spec= to just one of them."
                )
    return [kinds[name] for name in sorted(kinds)]


def crd_for(kind: Kind) -> Manifest:
    from operator_app.codegen.schemas import FREE_FORM, structural_schema  # Here, because it loads pydantic.

    assert kind.spec is not None
    with declaring(f"The CRD of {kind.kind}"):
        if "." not in kind.group:
            raise ValueError(f"its group needs a dot; use a domain, such as '{kind.group}.example.com'.")
        spec = structural_schema(kind.spec)
    schema: Manifest = {
        "type": "object",
        "properties": {"spec": spec, "status": {"type": "object", FREE_FORM: True}},
    }
    if "description" in spec:
        schema["description"] = spec["description"]
    if spec.get("type") == "object" and not spec.keys() & {"required", "minProperties"}:
        spec["default"] = {}  # Without this, an object that omits its spec would get none of the fields' defaults.
    else:
        schema["required"] = ["spec"]
    resource = presumed_resource(kind)
    names: Manifest = {"kind": kind.kind, "plural": resource.plural, "singular": kind.kind.lower()}
    if kind.short_names:
        names["shortNames"] = list(kind.short_names)
    version = {
        "name": kind.api_version.partition("/")[2],
        "served": True,
        "storage": True,
        "subresources": {"status": {}},
        "additionalPrinterColumns": [
            {"name": "Ready", "type": "string", "jsonPath": '.status.conditions[?(@.type=="Ready")].status'},
            {"name": "Message", "type": "string", "jsonPath": '.status.conditions[?(@.type=="Ready")].message'},
            {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
        ],
        "schema": {"openAPIV3Schema": schema},
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{resource.plural}.{kind.group}"},
        "spec": {
            "group": kind.group,
            "scope": "Namespaced" if resource.namespaced else "Cluster",
            "names": names,
            "versions": [version],
        },
    }
