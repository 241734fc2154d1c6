"""Django system checks: the mistakes that can be found without a cluster or Redis."""

from contextlib import suppress
from typing import Any

from django.apps import apps
from django.core.checks import CheckMessage, Error, Warning

from operator_app.common import registry
from operator_app.conf import load_settings
from operator_app.core import admission
from operator_app.core.controller import declared, dependencies
from operator_app.core.errors import ConfigurationError
from operator_app.core.hooks import hooks_of
from operator_app.core.kind import Kind
from operator_app.kube.resource import is_builtin_group

_WITHOUT_STATUS = {"ConfigMap", "Secret", "ServiceAccount"}
_WEB_APPS = {"rest_framework.authtoken": "REST tokens", "drf_spectacular_sidecar": "the page that shows the REST API"}


def check_operator(**_: Any) -> list[CheckMessage]:
    try:
        settings = load_settings()
    except ConfigurationError as error:
        return [Error(str(error), id="operator_app.E001")]
    try:
        controllers = registry.load_controllers(registry.operator_modules(settings))
        hooks_of(controllers.values(), admission.declared.values())
    except ConfigurationError as error:
        return [Error(str(error), id="operator_app.E002")]
    problems = []
    for name, controller in controllers.items():
        if controller.status and controller.kind.name in _WITHOUT_STATUS:
            problems.append(f"Controller {name!r}: a {controller.kind.kind} has no status; remove status=True.")
        for kind in (dependency.target for dependency in dependencies(controller)):
            # Only for built-in groups, because a CRD may spell its kind in lower case.
            if isinstance(kind, Kind) and is_builtin_group(kind.group) and not kind.kind[0].isupper():
                problems.append(
                    f"Controller {name!r}: {kind.kind!r} is not a kind; write it as in YAML, with a capital."
                )
    return [Error(problem, id="operator_app.E003") for problem in problems]


def check_rows(**_: Any) -> list[CheckMessage]:
    with suppress(ConfigurationError):  # `check_operator` reports it.
        registry.load_controllers(registry.operator_modules(load_settings()))
    return [
        Warning(
            f"Controller {name!r} is not declared when Django starts, so only its scans notice what other processes "
            "save; import its module in the ready() of your AppConfig.",
            id="operator_app.W002",
        )
        for name, controller in declared.items()
        if controller.rows and not controller.rows.is_declared_at_start
    ]


def check_web_apps(**_: Any) -> list[CheckMessage]:
    return [
        Warning(f"{app!r} is needed for {purpose}; add it to INSTALLED_APPS.", id="operator_app.W001")
        for app, purpose in _WEB_APPS.items()
        if not apps.is_installed(app)
    ]
