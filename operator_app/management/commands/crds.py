from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from operator_app.apps import project_manager
from operator_app.codegen.crds import crds_for, typed_kinds
from operator_app.codegen.printing import as_yaml
from operator_app.codegen.verification import needs_verifying, verify
from operator_app.core.errors import ConfigurationError
from operator_app.core.values import Manifest
from operator_app.sandbox import SandboxError


class Command(BaseCommand):
    help = "Print the CustomResourceDefinition of each Kind that has a spec model. Needs no cluster."
    requires_system_checks = ["operator"]

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("kinds", nargs="*", metavar="KIND", help="print only these")
        parser.add_argument(
            "--no-verify", action="store_true", help="do not start a throwaway API server to check the CRDs' rules"
        )

    def handle(self, *args: Any, kinds: list[str], no_verify: bool, **options: Any) -> str:
        try:
            controllers = project_manager().controllers.values()
            typed = typed_kinds(controllers)
            if not typed:
                raise CommandError("No custom Kind has a model to make a CRD from; give one spec=YourModel.")
            for name in kinds:
                if not any(name in (kind.kind, kind.name) for kind in typed):
                    raise CommandError(f"{name!r} has no spec model; choose from {', '.join(k.kind for k in typed)}.")
            crds = crds_for(controllers, kinds, self.stderr.write)
            if not no_verify and (with_rules := [*filter(needs_verifying, crds)]):
                self._verify(with_rules)
            return as_yaml(crds)
        except ConfigurationError as error:
            raise CommandError(str(error)) from None

    def _verify(self, crds: list[Manifest]) -> None:
        try:
            verify(crds)
        except SandboxError as error:
            self.stderr.write(f"The rules are not checked, because no API server could be started. {error}")
