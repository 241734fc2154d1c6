"""Checks the declarations and the servers, and creates the tables, a login and the CRDs, before the processes start.

It runs as a child, `python -m operator_app.cli.preparation REPORT`, so the supervisor never imports the author's
code, and a reload imports it afresh.
"""

import json
import os
import secrets
import sys
import sysconfig
from pathlib import Path
from typing import Any

import django
from django.apps import apps
from django.conf import settings as django_settings
from django.contrib.auth import get_user_model
from django.core import checks
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.urls import NoReverseMatch, reverse

import operator_app
from operator_app.apps import project_manager
from operator_app.codegen.webhooks import is_reachable
from operator_app.common.revision import source_files
from operator_app.core.errors import ApiError, ConfigurationError
from operator_app.kube.manifests import install, load_manifests
from operator_app.manager import Manager
from operator_app.project.commands import one_sentence_errors
from operator_app.sandbox.files import write_private
from operator_app.store.errors import StoreError

_USERNAME = "admin"


def prepare(*, project: str, sandbox: bool) -> dict[str, Any]:
    _check(["operator"])
    _check(None)
    manager = project_manager()
    manager.new_member("informer")
    manager.store.check()
    manager.client.cluster_identity()
    # Migrate automatically only the ready-made project's SQLite file, or when there is no manage.py to do it with.
    ours = hasattr(django_settings, "OPERATOR_STATE_DIR") and (
        connection.vendor == "sqlite" or project == "operator_app.project.standalone"
    )
    if _lacks_migrations():
        if not ours:
            raise ConfigurationError("The database lacks migrations; run `manage.py migrate`.")
        call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
        if sandbox and (rows := _beside_operators(manager, "fixtures/sample*.json")):
            call_command("loaddata", *map(str, rows), verbosity=0, skip_checks=True)
    if sandbox:
        _install_definitions(manager)
    return {
        "controllers": sorted(manager.controllers),
        "webhooks": sorted({hook.name for hook in manager.hooks}),
        "serves_webhooks": bool(manager.hooks) and is_reachable(manager.settings),
        "cluster": manager.client.server,
        "store": {name: getattr(manager.settings, name) for name in ("redis_url", "sentinel_master", "prefix")},
        "admin": _admin_path(),
        "login": _login(Path(django_settings.OPERATOR_STATE_DIR) / "password") if ours else None,
        "directories": _source_directories(),
        "files": sorted(map(str, source_files(manager.operator_modules, manager.controllers.values()))),
        "samples": [str(path) for path in _beside_operators(manager, "sample.yaml")],
    }


def _check(tags: list[str] | None) -> None:
    if problems := [one for one in checks.run_checks(tags=tags) if one.is_serious() and not one.is_silenced()]:
        raise ConfigurationError("\n".join(problem.msg if tags else str(problem) for problem in problems))


def _lacks_migrations() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def _beside_operators(manager: Manager, pattern: str) -> list[Path]:
    files = (getattr(sys.modules[module], "__file__", None) for module in manager.operator_modules)
    return list(dict.fromkeys(path for file in files if file for path in sorted(Path(file).parent.glob(pattern))))


def _install_definitions(manager: Manager) -> None:
    from operator_app.codegen.crds import crds_for
    from operator_app.codegen.verification import install_generated

    try:
        generated = crds_for(
            manager.controllers.values(), admissions=manager.admissions.values(), settings=manager.settings
        )
        written = [manifest for path in _beside_operators(manager, "crd.yaml") for manifest in load_manifests(path)]
        # Where both define a kind, the file wins.
        defined = [_defined_kind(manifest) for manifest in written]
        wanted = [crd for crd in generated if _defined_kind(crd) not in defined]
        install_generated(manager.client, wanted, manager="sandbox")
        install(manager.client, written, manager="sandbox")
    except ValueError as error:
        raise ConfigurationError(str(error)) from None
    except ApiError as error:
        raise ConfigurationError(f"The sandbox refused a CRD: {error}") from None


def _defined_kind(manifest: dict[str, Any]) -> tuple[Any, Any]:
    spec = manifest.get("spec") or {}
    return spec.get("group"), (spec.get("names") or {}).get("kind")


def _admin_path() -> str | None:
    try:
        return reverse("admin:index")
    except NoReverseMatch:
        return None


def _login(password_file: Path) -> dict[str, str] | None:
    """The first account, made here if there is none. None once someone has changed its password."""
    users: Any = get_user_model()._default_manager  # The model is the project's choice.
    name = {users.model.USERNAME_FIELD: _USERNAME}
    if not users.exists():
        first = users.model(**name)
        first.is_staff = first.is_superuser = True
        first.set_password(write_private(password_file, secrets.token_hex(12)).read_text())
        first.save()
    user = users.filter(**name).first()
    if user is None or not password_file.exists() or not user.check_password(password := password_file.read_text()):
        return None
    login = {"username": _USERNAME, "password": password}
    if apps.is_installed("rest_framework.authtoken"):
        login["token"] = apps.get_model("authtoken", "Token").objects.get_or_create(user=user)[0].key
    return login


def _source_directories() -> list[str]:
    """Where the author's own modules are: all that were imported from outside Python and its libraries."""
    libraries = [Path(sysconfig.get_path("stdlib")), Path(operator_app.__file__).parent]
    files = [getattr(module, "__file__", None) for module in list(sys.modules.values())]
    return sorted(
        str(directory)
        for directory in {Path(file).parent for file in files if isinstance(file, str)}
        if not {"site-packages", "dist-packages"} & set(directory.parts)
        and not any(directory.is_relative_to(library) for library in libraries)
    )


def _main(report: Path) -> None:
    overlay = json.loads(os.environ["OPERATOR_OVERLAY"])
    with one_sentence_errors():
        django.setup()
        try:
            write_private(report, json.dumps(prepare(project=overlay["settings"], sandbox=bool(overlay["sandbox"]))))
        except ApiError as error:
            raise SystemExit(f"{str(error).rstrip('.')}; check KUBECONFIG, or use --sandbox.") from None
        except StoreError as error:
            raise SystemExit(str(error)) from None


if __name__ == "__main__":
    _main(Path(sys.argv[1]))
