from argparse import ArgumentParser
from contextlib import suppress
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from operator_app.apps import project_manager
from operator_app.codegen.crds import crds_for, typed_kinds
from operator_app.codegen.printing import as_yaml
from operator_app.codegen.verification import needs_verifying, verify
from operator_app.codegen.webhooks import conversion, is_reachable
from operator_app.core import any_json
from operator_app.core.errors import ApiError, ConfigurationError
from operator_app.core.values import Manifest
from operator_app.kube.resource import CRD
from operator_app.manager import Manager
from operator_app.sandbox import SandboxError


class Command(BaseCommand):
    help = "Print the CustomResourceDefinition of each Kind that has a spec model."
    requires_system_checks = ["operator"]

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("kinds", nargs="*", metavar="KIND", help="print only these")
        parser.add_argument(
            "--no-verify", action="store_true", help="do not start a throwaway API server to check the CRDs' rules"
        )

    def handle(self, *args: Any, kinds: list[str], no_verify: bool, **options: Any) -> str:
        try:
            manager = project_manager()
            controllers, admissions = manager.controllers.values(), manager.admissions.values()
            typed = typed_kinds(controllers, admissions)
            if not typed:
                raise CommandError("No custom Kind has a model to make a CRD from; give one spec=YourModel.")
            for name in kinds:
                if not any(name in (kind.kind, kind.name) for kind in typed):
                    raise CommandError(f"{name!r} has no spec model; choose from {', '.join(k.kind for k in typed)}.")
            crds = crds_for(controllers, kinds, self.stderr.write, admissions=admissions, settings=manager.settings)
            if not no_verify and (with_rules := [*filter(needs_verifying, crds)]):
                self._verify(with_rules)
            for crd in crds:
                if "conversion" in crd["spec"] and not is_reachable(manager.settings):
                    self._keep_converter(manager, crd)
            return as_yaml(crds)
        except ConfigurationError as error:
            raise CommandError(str(error)) from None

    def _keep_converter(self, manager: Manager, crd: Manifest) -> None:
        """No setting says where the converter is. The live CRD may."""
        name, live = crd["metadata"]["name"], {}
        with suppress(ApiError, ConfigurationError):
            live = any_json.loads(manager.client.request("GET", CRD.path(None, name), timeout=3))["spec"]["conversion"]
        if config := live.get("webhook", {}).get("clientConfig"):
            crd["spec"]["conversion"] = conversion({key: part for key, part in config.items() if key != "caBundle"})
        else:
            self.stderr.write(
                f"{name} names no converter, and `runwebhooks` will fill that in. "
                "To get a file that can be applied again later, set OPERATOR_WEBHOOK_SERVICE or OPERATOR_WEBHOOK_URL."
            )

    def _verify(self, crds: list[Manifest]) -> None:
        try:
            verify(crds)
        except SandboxError as error:
            self.stderr.write(f"The rules are not checked, because no API server could be started. {error}")
