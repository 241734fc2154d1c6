"""CustomResourceDefinitions for the kinds that have a `spec` model."""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress

from operator_app.codegen.naming import presumed_resource
from operator_app.codegen.webhooks import NO_SERVER_YET, client_config, conversion
from operator_app.conf import Settings
from operator_app.core.admission import Admission
from operator_app.core.controller import Controller
from operator_app.core.errors import ConfigurationError, declaring
from operator_app.core.hooks import Hook, declared_kinds
from operator_app.core.kind import Kind
from operator_app.core.values import Manifest
from operator_app.core.versions import Version
from operator_app.kube.resource import is_builtin_group
from operator_app.manager import writes_status

MAX_SUMMARY_LENGTH = 1500  # The summary repeats the description of the spec, beyond the size allowed for that.


def crds_for(
    controllers: Collection[Controller],
    only: Collection[str] = (),
    tell: Callable[[str], None] | None = None,
    *,
    admissions: Collection[Admission] = (),
    settings: Settings = Settings(),  # noqa: B008 (it is frozen)
) -> list[Manifest]:
    """`only` names the kinds that are wanted. `tell` gets a sentence for each part of a model that a CRD leaves out.

    Raises `ConfigurationError` for a kind or a model that a CRD cannot express.
    """
    with_status = {controller.kind.name for controller in controllers if writes_status(controller)}
    return [
        crd_for(
            kind,
            gets_status=kind.name in with_status,
            selected=_selected_fields(kind, controllers),
            tell=tell,
            converter=client_config(settings, Hook("convert", kind)),
        )
        for kind in typed_kinds(controllers, admissions)
        if not only or kind.kind in only or kind.name in only
    ]


def typed_kinds(controllers: Iterable[Controller], admissions: Iterable[Admission] = ()) -> list[Kind]:
    kinds: dict[str, Kind] = {}
    for kind in declared_kinds(controllers, admissions):
        if kind.spec and not is_builtin_group(kind.group):
            first = kinds.setdefault(kind.name, kind)
            if _definition(first) != _definition(kind):
                raise ConfigurationError(
                    f"{kind.name} is declared with two versions, models, columns, plurals or scopes, and can have "
                    "only one CRD; share one Kind, or give spec= to just one of them."
                )
    return [kinds[name] for name in sorted(kinds)]


def crd_for(
    kind: Kind,
    *,
    gets_status: bool = True,
    selected: Sequence[str] = (),
    tell: Callable[[str], None] | None = None,
    converter: Manifest = NO_SERVER_YET,
) -> Manifest:
    """`selected` are the fields that field selectors name. `converter` is the conversion webhook's clientConfig."""
    # Here, because it loads pydantic.
    from operator_app.codegen.field_paths import selectable_fields

    notes: list[str] = []
    with declaring(f"The CRD of {kind.kind}"):
        if "." not in kind.group:
            raise ValueError(f"its group needs a dot; use a domain, such as '{kind.group}.example.com'.")
        versions = [_version(kind, None, gets_status, notes)]
        if selected:
            versions[0]["selectableFields"] = selectable_fields(versions[0]["schema"]["openAPIV3Schema"], selected)
    for other in kind.versions:
        with declaring(f"The CRD of {kind.kind}, in {other.name}"):
            versions.append(_version(kind, other, gets_status, notes))
    if tell:
        for note in notes:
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
            "versions": versions,
            # With no caBundle, so that applying this again leaves the live one alone.
            **({"conversion": conversion(converter)} if kind.versions else {}),
        },
    }


def _version(kind: Kind, other: Version | None, gets_status: bool, notes: list[str]) -> Manifest:
    """With no `other`, the main one. Adds to `notes`."""
    from operator_app.codegen.extensions import has_own_rules
    from operator_app.codegen.field_paths import printer_columns, scale_subresource
    from operator_app.codegen.schemas import MAX_SIZE, size_of, structural_schema
    from operator_app.codegen.status_schemas import status_schema

    spec_model, status_model = (other.spec, other.status or kind.status) if other else (kind.spec, kind.status)
    assert spec_model is not None
    room = MAX_SIZE // (1 + len(kind.versions))
    status, status_notes = status_schema(status_model, is_written=gets_status, max_size=room // 3)
    spec, spec_notes = structural_schema(spec_model, "spec", room - (size_of(status) if status_model else 0))
    notes += (f"{other.name} {note}" if other else note for note in (*spec_notes, *status_notes))
    schema: Manifest = {"type": "object", "properties": {"spec": spec, "status": status}}
    if "description" in spec:
        schema["description"] = spec["description"][:MAX_SUMMARY_LENGTH]
    may_be_empty = not spec.keys() & {"required", "allOf", "minProperties"} and not has_own_rules(spec)
    if spec.get("type") == "object" and may_be_empty:
        spec["default"] = {}  # Without this, an object that omits its spec would get none of the fields' defaults.
    else:
        schema["required"] = ["spec"]
    # The paths are spelled for the main version. Another one gets those that it has too.
    missing, columns, subresources = (ValueError,) if other else (), {}, dict[str, Manifest](status={})
    for heading, path in kind.columns.items():
        with suppress(*missing):
            printer_columns(schema, {heading: path})
            columns[heading] = path
    if kind.scale:
        with suppress(*missing):
            subresources["scale"] = scale_subresource(schema, kind.scale)
    version: Manifest = {"name": other.name if other else kind.version, "served": True, "storage": not other}
    if other and other.deprecated:
        version["deprecated"] = True
        version |= {"deprecationWarning": other.deprecated} if isinstance(other.deprecated, str) else {}
    return version | {
        "subresources": subresources,
        "additionalPrinterColumns": printer_columns(schema, columns),
        "schema": {"openAPIV3Schema": schema},
    }


def _definition(kind: Kind) -> tuple[object, ...]:
    return kind.spec, kind.status, kind.columns, kind.scale, kind.versions, presumed_resource(kind)


def _selected_fields(kind: Kind, controllers: Iterable[Controller]) -> list[str]:
    """Every kind can be selected by its name and namespace."""
    named = {term.field for one in declared_kinds(controllers) if one.name == kind.name for term in one.fields.terms}
    return sorted(named - {"metadata.name", "metadata.namespace"})
