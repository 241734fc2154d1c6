"""Finds the project's controllers."""

import re
import traceback
from collections.abc import Iterable
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from django.apps import apps
from django.utils.module_loading import module_has_submodule

from operator_app.conf import Settings
from operator_app.core.controller import Controller, declared, handler
from operator_app.core.errors import ConfigurationError

_PACKAGE = Path(__file__).parents[1]
_failures: list[ConfigurationError] = []


def operator_modules(settings: Settings) -> list[str]:
    in_apps = [
        f"{app.name}.operators" for app in apps.get_app_configs() if module_has_submodule(app.module, "operators")
    ]
    return list(dict.fromkeys([*in_apps, *settings.modules]))


def modules_with_rows(settings: Settings) -> list[str]:
    """Every process has to import these at its start, to hear of saves. The others load only where they are needed."""
    return [module for module in operator_modules(settings) if _mentions_rows(module)]


def _mentions_rows(module: str) -> bool:
    """In its own file, or in another of its package."""
    try:
        spec = find_spec(module)
        if not (spec and spec.origin):
            return False
        files = Path(spec.origin).parent.glob("*.py") if spec.parent else [Path(spec.origin)]
        return any(re.search(rb"\bRows\(", file.read_bytes()) for file in files)
    except Exception:  # Importing it reports the cause.
        return False


def load_controllers(modules: Iterable[str]) -> dict[str, Controller]:
    """Import every operator module, and return the controllers by name."""
    if _failures:
        # A second import would find the first one's controllers and blame their names.
        raise _failures[0]
    for module in modules:
        try:
            import_module(module)
        except Exception as error:
            _failures.append(ConfigurationError(_import_failure(module, error)))
            raise _failures[0] from error
    for controller in declared.values():
        if handler(controller, "reconcile") is None:
            raise ConfigurationError(
                f"Controller {controller.name!r} has no reconcile function; decorate one with its `reconcile`."
            )
    return dict(declared)


def _import_failure(module: str, error: Exception) -> str:
    if isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}."):
        return f"The operator module {module!r} was not found; correct OPERATOR_MODULES or put it on PYTHONPATH."
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if frame.name == "<module>" and not Path(frame.filename).is_relative_to(_PACKAGE)
    ]
    place = f" at {frames[-1].filename}:{frames[-1].lineno}" if frames else ""
    cause = str(error) if isinstance(error, ConfigurationError) else f"{type(error).__name__}: {error}"
    return f"The operator module {module!r} failed to import{place}: {cause}"
