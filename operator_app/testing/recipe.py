"""Which operator a test asks for, with its `operator` marker."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest
from django.conf import settings

from operator_app.core.errors import ConfigurationError

STANDALONE = "operator_app.project.standalone"
# With these, the operator under test would reach a cluster or a Redis other than the sandbox's.
_RESERVED = ("KUBECONFIG", "REDIS_URL", "OPERATOR_PREFIX")


@dataclass(frozen=True)
class Recipe:
    settings_module: str
    environment: Mapping[str, str]
    crds: tuple[Path, ...]
    rbac: list[str] | None  # The options for `manage.py rbac`. With None, the operator may do anything.
    in_process: bool


def recipe_for(test: pytest.Item, environment: Mapping[str, str]) -> Recipe:
    marker = test.get_closest_marker("operator")
    given, options = (marker.args, dict(marker.kwargs)) if marker else ((), {})
    crds, rbac, in_process = options.pop("crds", ()), options.pop("rbac", False), options.pop("in_process", False)
    variables = {name: str(value) for name, value in {**options.pop("env", {}), **environment}.items()}
    for option in options:
        raise ConfigurationError(f"The operator marker has no option {option!r}; use crds, env, rbac or in_process.")
    for name in variables.keys() & _RESERVED:
        raise ConfigurationError(f"{name} is set by the cluster fixture; remove it from the operator's environment.")

    settings_module = _project_settings()
    if any(isinstance(one, Path) or str(one).endswith(".py") for one in given):
        if len(given) > 1:
            raise ConfigurationError("The operator marker takes one file, or any number of module names.")
        settings_module, variables["OPERATOR_FILE"] = STANDALONE, str(_find(given[0], test))
    elif modules := ",".join(getattr(one, "__name__", str(one)) for one in given) or os.environ.get("OPERATOR_MODULES"):
        variables.setdefault("OPERATOR_MODULES", modules)
    if not settings_module and "OPERATOR_MODULES" not in variables:
        raise ConfigurationError(
            "The cluster fixture has no operator to run; mark the test with "
            "@pytest.mark.operator('my_operator.py'), or set DJANGO_SETTINGS_MODULE."
        )
    paths = [crds] if isinstance(crds, str | Path) else crds
    role = rbac.split() if isinstance(rbac, str) else [] if rbac else None
    return Recipe(
        settings_module or STANDALONE, variables, tuple(_find(path, test) for path in paths), role, bool(in_process)
    )


def _project_settings() -> str | None:
    loaded = getattr(settings, "SETTINGS_MODULE", None) if settings.configured else None
    return loaded or os.environ.get("DJANGO_SETTINGS_MODULE")


def _find(path: Any, test: pytest.Item) -> Path:
    places = list(dict.fromkeys([test.path.parent, test.config.rootpath]))
    for place in places:
        if (place / path).is_file():
            return Path(place / path).resolve()
    raise ConfigurationError(f"The operator marker names {path}, which is not in {' or '.join(map(str, places))}.")
