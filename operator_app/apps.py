import sys
from importlib import import_module
from typing import Any

from django.apps import AppConfig
from django.core import checks

from operator_app.checks import check_operator, check_web_apps
from operator_app.core.signals import refresh_requested


class OperatorConfig(AppConfig):
    name = "operator_app"
    verbose_name = "Operator"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        checks.register(check_operator, "operator")
        checks.register(check_web_apps)
        refresh_requested.connect(_refresh)
        # A worker needs no autodiscovery to find the task, and other processes are spared Celery's memory.
        if "celery" in sys.modules:
            import_module("operator_app.tasks")


def _refresh(source: Any, **_: Any) -> None:
    from operator_app.operations.refreshing import refresh_after_commit

    refresh_after_commit(source)
