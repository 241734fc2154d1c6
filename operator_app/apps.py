import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any, cast
from weakref import WeakKeyDictionary

from django.apps import AppConfig, apps
from django.core import checks

from operator_app.checks import check_operator, check_rows, check_web_apps
from operator_app.common import registry
from operator_app.conf import load_settings
from operator_app.core.controller import Controller, declared
from operator_app.core.errors import ConfigurationError
from operator_app.core.signals import refresh_requested, row_renamed, rows_declared

if TYPE_CHECKING:
    from operator_app.manager import Manager

# Django holds its receivers weakly.
_row_signals: WeakKeyDictionary[Controller, Any] = WeakKeyDictionary()


class OperatorConfig(AppConfig):
    name = "operator_app"
    verbose_name = "Operator"
    default_auto_field = "django.db.models.BigAutoField"

    @cached_property
    def manager(self) -> "Manager":
        # Imported late, so that the project's other commands do not load the Redis client.
        from operator_app.manager import Manager

        return Manager(load_settings())

    def forget_manager(self) -> None:
        """For tests that change the settings: the next use makes a new one."""
        vars(self).pop("manager", None)

    @contextmanager
    def ignoring_refreshes(self) -> Iterator[None]:
        """Meanwhile `source.refresh()` does nothing, so that a plan leaves Redis alone (G12)."""
        refresh_requested.connect(_ignore)
        refresh_requested.disconnect(_refresh)
        try:
            yield
        finally:
            refresh_requested.connect(_refresh)
            refresh_requested.disconnect(_ignore)

    def ready(self) -> None:
        checks.register(check_operator, "operator")
        checks.register(check_web_apps)
        checks.register(check_rows)
        refresh_requested.connect(_refresh)
        row_renamed.connect(_carry_pause)
        rows_declared.connect(_follow_saves)
        for controller in [one for one in declared.values() if one.rows]:
            _follow_saves(controller)
        with suppress(ConfigurationError):  # The system checks report it.
            registry.load_controllers(registry.modules_with_rows(load_settings()))
        # A worker then finds the task without autodiscovery, and other processes are spared Celery's memory.
        if "celery" in sys.modules:
            import_module("operator_app.tasks")


def app_config() -> OperatorConfig:
    return cast(OperatorConfig, apps.get_app_config("operator_app"))


def project_manager() -> "Manager":
    """The Manager of the cluster in the project's settings. Only entry points may ask; they hand it down."""
    return app_config().manager


def _refresh(source: Any, **_: Any) -> None:
    from operator_app.operations.refreshing import refresh_after_commit

    refresh_after_commit(project_manager().store, source)


def _follow_saves(controller: Controller, **_: Any) -> None:
    from operator_app.operations.row_signals import RowSignals

    assert controller.rows
    _row_signals[controller] = RowSignals(controller.name, controller.rows, lambda: project_manager().store)
    _row_signals[controller].connect()


def _carry_pause(store: Any, controller: str, old: str, new: str, **_: Any) -> None:
    from operator_app.operations.rows import carry_pause

    carry_pause(store, controller, old, new)


def _ignore(**_: Any) -> None:
    pass
