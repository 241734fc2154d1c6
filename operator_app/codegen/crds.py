"""CustomResourceDefinitions for the kinds that have a `spec` model."""

from collections.abc import Callable, Collection, Iterable, Sequence

from operator_app.codegen.naming import presumed_resource
from operator_app.core.controller import Controller, dependencies
from operator_app.core.errors import ConfigurationError, declaring
from operator_app.core.kind import Kind
from operator_app.core.values import Manifest
from operator_app.kube.resource import is_builtin_group
from operator_app.manager import writes_status

MAX_SUMMARY_LENGTH = 1500  # The summary repeats the description of the spec, beyond the size allowed for that.
MAX_SELECTABLE_FIELDS = 8


def crds_for(
    controllers: Collection[Controller], only: Collection[str] = (), tell: Callable[[str], None] | None = None
) -> list[Manifest]:
    """`only` names the kinds that are wanted. `tell` gets a sentence for each part of a model that a CRD leaves out.

    Raises `ConfigurationError` for a kind or a model that a CRD cannot express.
    """
    with_status = {controller.kind.name for controller in controllers if writes_status(controller)}
    return [
        crd_for(kind, gets_status=kind.name in with_status, selected=_selected_fields(kind, controllers), tell=tell)
        for kind in typed_kinds(controllers)
        if not only or kind.kind in only or kind.name in only
    ]


def typed_kinds(controllers: Iterable[Controller]) -> list[Kind]:
    kinds: dict[str, Kind] = {}
    for kind in _declared_kinds(controllers):
        if kind.spec and not is_builtin_group(kind.group):
            first = kinds.setdefault(kind.name, kind)
            if (first.spec, presumed_resource(first)) != (kind.spec, presumed_resource(kind)):
                raise ConfigurationError(
                    f"{kind.name} is declared with two versions, models, plurals or scopes, and can have only "
                    "one CRD; share one Kind, or give spec= to just one of them."
                )
    return [kinds[name] for name in sorted(kinds)]


def crd_for(
    kind: Kind, *, gets_status: bool = True, selected: Sequence[str] = (), tell: Callable[[str], None] | None = None
) -> Manifest:
    """`selected` are the fields that field selectors name."""
    # Here, because they load pydantic.
    from operator_app.codegen.defaults import FREE_FORM
    from operator_app.codegen.schemas import structural_schema

    assert kind.spec is not None
    with declaring(f"The CRD of {kind.kind}"):
        if "." not in kind.group:
            raise ValueError(f"its group needs a dot; use a domain, such as '{kind.group}.example.com'.")
        spec, notes = structural_schema(kind.spec)
    if tell:
        for note in notes:
            tell(f"{kind.kind} {note}")
    status: Manifest = {"type": "object", FREE_FORM: True}
    if gets_status:
        # Flux and Helm take an object with no status for ready. If nothing wrote a status, they would wait for ever.
        status["default"] = {"observedGeneration": -1}
    schema: Manifest = {"type": "object", "properties": {"spec": spec, "status": status}}
    if "description" in spec:
        schema["description"] = spec["description"][:MAX_SUMMARY_LENGTH]
    if spec.get("type") == "object" and not spec.keys() & {"required", "allOf", "minProperties"}:
        spec["default"] = {}  # Without this, an object that omits its spec would get none of the fields' defaults.
    else:
        schema["required"] = ["spec"]
    resource = presumed_resource(kind)
    names: Manifest = {"kind": kind.kind, "plural": resource.plural, "singular": kind.kind.lower()}
    if kind.short_names:
        names["shortNames"] = list(kind.short_names)
    version: Manifest = {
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
    if selected:
        with declaring(f"The CRD of {kind.kind}"):
            version["selectableFields"] = _selectable_fields(schema, selected)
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


def _declared_kinds(controllers: Iterable[Controller]) -> list[Kind]:
    targets = (dependency.target for controller in controllers for dependency in dependencies(controller))
    return [target for target in targets if isinstance(target, Kind)]


def _selected_fields(kind: Kind, controllers: Iterable[Controller]) -> list[str]:
    """Every kind can be selected by its name and namespace."""
    named = {term.field for one in _declared_kinds(controllers) if one.name == kind.name for term in one.fields.terms}
    return sorted(named - {"metadata.name", "metadata.namespace"})


def _selectable_fields(schema: Manifest, fields: Sequence[str]) -> list[Manifest]:
    if len(fields) > MAX_SELECTABLE_FIELDS:
        raise ValueError(
            f"its field selectors name {len(fields)} fields, and Kubernetes allows {MAX_SELECTABLE_FIELDS}."
        )
    for field in fields:
        node = schema
        for name in field.split("."):
            node = node.get("properties", {}).get(name, {})
        if node.get("type") not in ("string", "integer", "boolean"):
            raise ValueError(
                f"{field} in fields= is not a string, an integer or a boolean in its model, so Kubernetes cannot "
                "select by it; correct it, or select by a label."
            )
    return [{"jsonPath": f".{field}"} for field in fields]
