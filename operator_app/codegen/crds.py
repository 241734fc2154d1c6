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
            if _definition(first) != _definition(kind):
                raise ConfigurationError(
                    f"{kind.name} is declared with two versions, models, columns, plurals or scopes, and can have "
                    "only one CRD; share one Kind, or give spec= to just one of them."
                )
    return [kinds[name] for name in sorted(kinds)]


def crd_for(
    kind: Kind, *, gets_status: bool = True, selected: Sequence[str] = (), tell: Callable[[str], None] | None = None
) -> Manifest:
    """`selected` are the fields that field selectors name."""
    # Here, because they load pydantic.
    from operator_app.codegen.extensions import has_own_rules
    from operator_app.codegen.field_paths import printer_columns, scale_subresource, selectable_fields
    from operator_app.codegen.schemas import MAX_SIZE, size_of, structural_schema
    from operator_app.codegen.status_schemas import status_schema

    assert kind.spec is not None
    with declaring(f"The CRD of {kind.kind}"):
        if "." not in kind.group:
            raise ValueError(f"its group needs a dot; use a domain, such as '{kind.group}.example.com'.")
        status, status_notes = status_schema(kind.status, is_written=gets_status)
        spec, notes = structural_schema(kind.spec, "spec", MAX_SIZE - (size_of(status) if kind.status else 0))
        schema: Manifest = {"type": "object", "properties": {"spec": spec, "status": status}}
        if "description" in spec:
            schema["description"] = spec["description"][:MAX_SUMMARY_LENGTH]
        may_be_empty = not spec.keys() & {"required", "allOf", "minProperties"} and not has_own_rules(spec)
        if spec.get("type") == "object" and may_be_empty:
            spec["default"] = {}  # Without this, an object that omits its spec would get none of the fields' defaults.
        else:
            schema["required"] = ["spec"]
        version: Manifest = {
            "name": kind.api_version.partition("/")[2],
            "served": True,
            "storage": True,
            "subresources": {"status": {}} | ({"scale": scale_subresource(schema, kind.scale)} if kind.scale else {}),
            "additionalPrinterColumns": printer_columns(schema, kind.columns),
            "schema": {"openAPIV3Schema": schema},
        }
        if selected:
            version["selectableFields"] = selectable_fields(schema, selected)
    if tell:
        for note in (*notes, *status_notes):
            tell(f"{kind.kind} {note}")
    resource = presumed_resource(kind)
    names: Manifest = {"kind": kind.kind, "plural": resource.plural, "singular": kind.kind.lower()}
    if kind.short_names:
        names["shortNames"] = list(kind.short_names)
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


def _definition(kind: Kind) -> tuple[object, ...]:
    return kind.spec, kind.status, kind.columns, kind.scale, presumed_resource(kind)


def _declared_kinds(controllers: Iterable[Controller]) -> list[Kind]:
    targets = (dependency.target for controller in controllers for dependency in dependencies(controller))
    return [target for target in targets if isinstance(target, Kind)]


def _selected_fields(kind: Kind, controllers: Iterable[Controller]) -> list[str]:
    """Every kind can be selected by its name and namespace."""
    named = {term.field for one in _declared_kinds(controllers) if one.name == kind.name for term in one.fields.terms}
    return sorted(named - {"metadata.name", "metadata.namespace"})
