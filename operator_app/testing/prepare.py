"""Readies the database and the sandbox for an operator under test.

It is a process of its own, as the operator's are, so that pytest need not import the author's declarations.
Arguments: a file for the result, JSON with the options for `manage.py rbac` or null, and files with CRDs.
"""

import io
import sys
from pathlib import Path

import django
import orjson
from django.core.management import CommandError, call_command
from django.db import connections

from operator_app.apps import project_manager
from operator_app.checks import check_operator
from operator_app.codegen.crds import crds_for
from operator_app.codegen.rbac import RBAC
from operator_app.codegen.verification import install_generated
from operator_app.codegen.webhooks import installation_name
from operator_app.core.errors import ApiError, ConfigurationError
from operator_app.core.values import Manifest
from operator_app.kube.manifests import install, load_manifests
from operator_app.manager import Manager

FIELD_MANAGER = "operator-app-testing"


def prepare(rbac: list[str] | None, files: list[Path]) -> dict[str, object]:
    django.setup()
    for problem in check_operator():
        raise ConfigurationError(problem.msg)
    manager = project_manager()
    if not (manager.controllers or manager.hooks):
        raise ConfigurationError("No controller is declared; name its module or file in @pytest.mark.operator(...).")
    namespaces = [
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": one}} for one in manager.settings.namespaces
    ]
    installed = install_generated(manager.client, [*_definitions(manager, files), *namespaces], manager=FIELD_MANAGER)
    for alias in connections:
        call_command("migrate", database=alias, run_syncdb=True, skip_checks=True, verbosity=0)
    return {
        "crds": {
            one["metadata"]["name"]: [one["metadata"]["uid"], one["metadata"]["generation"]]
            for one in installed
            if one["kind"] == "CustomResourceDefinition"
        },
        "modules": manager.operator_modules,
        "controllers": [*manager.controllers],
        "admissions": [*manager.admissions],
        "webhooks": installation_name(manager.settings) if manager.hooks else None,
        "token": None if rbac is None else _token_for_printed_role(manager, rbac),
    }


def _definitions(manager: Manager, files: list[Path]) -> list[Manifest]:
    """The generated ones, unless a `crd.yaml` beside an operator module, or one of `files`, defines the same kind."""
    modules = (getattr(sys.modules[name], "__file__", None) for name in manager.operator_modules)
    beside = [path for module in modules if module and (path := Path(module).with_name("crd.yaml")).is_file()]
    written = [manifest for path in (*beside, *files) for manifest in load_manifests(path)]
    generated = crds_for(
        manager.controllers.values(), admissions=manager.admissions.values(), settings=manager.settings
    )
    by_kind = {_identity(manifest): manifest for manifest in (*generated, *written)}
    return [*by_kind.values()]


def _identity(manifest: Manifest) -> tuple[object, ...]:
    if manifest["kind"] == "CustomResourceDefinition":
        spec = manifest.get("spec", {})
        return spec.get("group"), spec.get("names", {}).get("kind")
    return manifest["kind"], manifest["metadata"].get("namespace"), manifest["metadata"].get("name")


def _token_for_printed_role(manager: Manager, options: list[str]) -> str:
    name = manager.settings.prefix
    printed = io.StringIO()
    call_command("rbac", f"--name={name}", f"--service-account=default:{name}", *options, stdout=printed)
    account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name}}
    manifests = load_manifests(printed.getvalue())
    if manifests[-1]["metadata"]["name"].endswith(":namespace"):  # A test's namespaces are not known yet.
        role = {"apiGroup": RBAC, "kind": "ClusterRole", **manifests[-1]["metadata"]}
        subjects = [{"kind": "ServiceAccount", "namespace": "default", "name": name}]
        binding = {"apiVersion": f"{RBAC}/v1", "kind": "ClusterRoleBinding", "metadata": {"name": role["name"]}}
        manifests.append(binding | {"roleRef": role, "subjects": subjects})
    install(manager.client, [account, *manifests], manager=FIELD_MANAGER)
    asked = {"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "spec": {"expirationSeconds": 86400}}
    answer = manager.client.request("POST", f"/api/v1/namespaces/default/serviceaccounts/{name}/token", body=asked)
    return str(orjson.loads(answer)["status"]["token"])


if __name__ == "__main__":
    result, rbac, *paths = sys.argv[1:]
    try:
        Path(result).write_bytes(orjson.dumps(prepare(orjson.loads(rbac), [*map(Path, paths)])))
    except (ConfigurationError, CommandError, ApiError, ValueError) as error:
        sys.exit(str(error))
