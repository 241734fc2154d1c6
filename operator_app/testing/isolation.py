"""The settings that keep an operator under test away from all that its project is really configured with."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from operator_app.conf import Settings
from operator_app.project.database import database_settings, sqlite_settings

DIRECTORY = "OPERATOR_TEST_DIRECTORY"
PROJECT_SETTINGS = "OPERATOR_TEST_SETTINGS"


def operator_setting(project: Mapping[str, Any], environment: Mapping[str, str]) -> dict[str, Any]:
    """A project's `OPERATOR` would win over the environment, so here the environment is written into it."""
    values = {str(key).removeprefix("OPERATOR_"): value for key, value in project.items()}
    values |= {"NAMESPACES": "", "PROBE_ADDRESS": ""}
    for key in map(str.upper, Settings.__dataclass_fields__):
        variable = key if key in ("KUBECONFIG", "REDIS_URL") else f"OPERATOR_{key}"
        if variable in environment:
            values[key] = environment[variable]
    return values


def databases(aliases: Iterable[str], environment: Mapping[str, str]) -> dict[str, Any]:
    directory = Path(environment[DIRECTORY])
    others = {alias: sqlite_settings(directory / f"db-{alias}.sqlite3") for alias in aliases}
    return others | {"default": database_settings(environment["DATABASE_URL"], directory)}
