"""The paths that the webhook server answers on, worked out from the declarations."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Literal, TypeAlias

from operator_app.core.admission import Admission, functions, slug
from operator_app.core.controller import Controller, dependencies
from operator_app.core.errors import ConfigurationError
from operator_app.core.kind import Kind, unwrapped

Mode: TypeAlias = Literal["enforce", "warn", "off"]


@dataclass(frozen=True)
class Hook:
    role: Literal["mutate", "validate", "convert"]
    kind: Kind
    admission: Admission | None = None  # None for a conversion.

    @property
    def name(self) -> str:
        """Of its webhook in the admin and REST. An admission's two hooks share one."""
        return self.admission.name if self.admission else self.kind.name

    @property
    def path(self) -> str:
        return f"/{self.role}/{slug(self.name)}"


def hooks_of(controllers: Iterable[Controller], admissions: Collection[Admission]) -> list[Hook]:
    hooks = []
    for admission in admissions:
        has_model = admission.kind.spec is not None and admission.operations != ("DELETE",)
        own = [Hook("mutate", admission.kind, admission)] if functions(admission, "mutate") else []
        own += [Hook("validate", admission.kind, admission)] if has_model or functions(admission, "validate") else []
        if not own:
            raise ConfigurationError(
                f"Admission {admission.name!r} has no function; decorate one with its `validate` or `mutate`."
            )
        hooks += own
    versioned = {kind.name: kind for kind in declared_kinds(controllers, admissions) if kind.versions}
    for admission in admissions:
        if admission.name in versioned:
            raise ConfigurationError(f"Admission {admission.name!r} has the name of a kind's conversion; rename it.")
    return sorted([*hooks, *(Hook("convert", kind) for kind in versioned.values())], key=lambda hook: hook.name)


def declared_kinds(controllers: Iterable[Controller], admissions: Iterable[Admission] = ()) -> list[Kind]:
    targets = [
        *(dependency.target for controller in controllers for dependency in dependencies(controller)),
        *(target for admission in admissions for target in (admission.kind, *admission.uses.values())),
    ]
    return [kind for one in targets if isinstance(kind := unwrapped(one), Kind)]
