import re
import shlex
from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from operator_app.apps import project_manager
from operator_app.codegen.printing import as_yaml
from operator_app.codegen.rbac import Discover, Rights, rights_for, roles_for
from operator_app.codegen.webhook_rbac import WebhookRights, webhook_rights, webhook_roles
from operator_app.conf import split_list
from operator_app.core.controller import Controller, dependencies
from operator_app.core.errors import ApiError, ConfigurationError
from operator_app.core.kind import Kind
from operator_app.core.values import Manifest
from operator_app.manager import Manager

_NAME = r"[a-z0-9](?:[-a-z0-9.]*[a-z0-9])?"


class Command(BaseCommand):
    help = "Print the least ClusterRole that the declarations call for; with OPERATOR_NAMESPACES, Roles."
    requires_system_checks = ["operator"]

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--name", default="operator", help="of the roles and bindings (default: operator)")
        parser.add_argument("--service-account", metavar="NAMESPACE:NAME", help="also print bindings to it")
        parser.add_argument(
            "--webhook-service-account", metavar="NAMESPACE:NAME", help="the webhook server's, if that has its own"
        )
        parser.add_argument(
            "--read-only",
            nargs="*",
            action="extend",
            metavar="KIND",
            help="kinds that the code never hands to ctx.patch or ctx.delete; with none named, all",
        )
        parser.add_argument("--offline", action="store_true", help="do not ask the cluster for plurals and scopes")
        parser.add_argument("--format", choices=["manifests", "values"], default="manifests", help="values: for Helm")

    def handle(self, *args: Any, **options: Any) -> str:
        manager = project_manager()
        controllers = list(manager.controllers.values())
        if not (controllers or manager.hooks):
            raise CommandError("No controller is declared; add an operators.py to an app, or set OPERATOR_MODULES.")
        if options["name"] in ("", ".", "..") or {"/", "%"} & set(options["name"]):
            raise CommandError(f"{options['name']!r} cannot name a role; use a name with no '/' or '%'.")
        account = _account(options["service_account"])
        webhook_account = _account(options["webhook_service_account"]) or account
        rights, hooks = self._rights(manager, _read_only(controllers, options["read_only"]), options["offline"])
        for resource in rights.guessed:
            self.stderr.write(
                f"{resource.kind} is taken to be {resource.plural!r}, {'' if resource.namespaced else 'not '}"
                "namespaced; if that is wrong, give its Kind plural= and scope=."
            )
        if options["format"] == "values":
            selected = {"namespaceRules": rights.selected_rules} if rights.selected_rules else {}
            values: Manifest = {"rbac": {"rules": rights.rules, "clusterRules": rights.cluster_rules, **selected}}
            if manager.hooks:
                values["webhooks"] = {"enabled": True, "rules": hooks.rules, "clusterRules": hooks.cluster_rules}
            return as_yaml([values])
        if rights.selected_rules:
            self.stderr.write(
                "In each namespace that a controller selects, run: kubectl -n NAMESPACE create rolebinding "
                f"{shlex.quote(options['name'])} --clusterrole={shlex.quote(options['name'] + ':namespace')} "
                f"--serviceaccount={':'.join(account or ('NAMESPACE', 'NAME'))}"
            )
        roles = webhook_roles(manager, hooks, f"{options['name']}:webhooks", webhook_account) if manager.hooks else []
        return as_yaml([*roles, *roles_for(rights, options["name"], account)])

    def _rights(self, manager: Manager, read_only: set[str], offline: bool) -> tuple[Rights, WebhookRights]:
        def work_out(discover: Discover | None) -> tuple[Rights, WebhookRights]:
            rights = rights_for(manager.controllers.values(), manager.settings.namespaces, discover, read_only)
            return rights, webhook_rights(manager, discover)

        if not offline:
            try:
                manager.client.request("GET", "/api", timeout=3)  # Discovery itself would wait much longer.
                return work_out(manager.client.resource)
            except (ApiError, ConfigurationError) as error:
                self.stderr.write(f"Going by the declarations alone, as with --offline. {error}")
        return work_out(None)


def _account(text: str | None) -> tuple[str, str] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(f"({_NAME})[:/]({_NAME})", text.strip())):
        raise CommandError(f"{text!r} is not a service account; write it as NAMESPACE:NAME.")
    return match[1], match[2]


def _read_only(controllers: list[Controller], given: list[str] | None) -> set[str]:
    targets = [dependency.target for controller in controllers for dependency in dependencies(controller)]
    kinds = [target for target in targets if isinstance(target, Kind)]
    if given == []:
        return {kind.name for kind in kinds}
    names = set(split_list(",".join(given or ())))
    for name in names - {name for kind in kinds for name in (kind.kind, kind.name)}:
        known = ", ".join(sorted({kind.kind for kind in kinds}))
        raise CommandError(f"No controller declares {name!r}; choose from {known}.")
    return {kind.name for kind in kinds if {kind.kind, kind.name} & names}
