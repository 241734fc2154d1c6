"""Turns `DATABASE_URL` into the settings of a Django database that several processes can share."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import dj_database_url

from operator_app.core.errors import ConfigurationError
from operator_app.project.state import make_state_directory

_SQLITE = {
    "init_command": "PRAGMA journal_mode=WAL",
    # If the database is locked, a deferred transaction that starts to write fails without waiting for the timeout.
    "transaction_mode": "IMMEDIATE",
    "timeout": 20,
}
_POSTGRESQL = {"connect_timeout": 5, "keepalives_idle": 10, "keepalives_interval": 5, "tcp_user_timeout": 20_000}
_FORMS = "write postgres://USER:PASSWORD@HOST:PORT/NAME, with the password percent-encoded, or sqlite:///PATH"


def database_settings(url: str, state: Path) -> dict[str, Any]:
    if not url:
        return sqlite_settings(make_state_directory(state) / "db.sqlite3")
    try:
        database: dict[str, Any] = dict(dj_database_url.parse(url, conn_max_age=60, conn_health_checks=True))
    except ValueError:
        # Do not show the URL or the parser's message, because they may contain the password.
        raise ConfigurationError(f"DATABASE_URL is malformed; {_FORMS}.") from None
    if database["ENGINE"].endswith("sqlite3"):
        return _sqlite_from_url(database)
    if not database["ENGINE"].endswith(("postgresql", "postgis")):
        raise ConfigurationError(f"DATABASE_URL names a database that is not supported; {_FORMS}.")
    if not (database["NAME"] or "service" in database.get("OPTIONS", {})):
        raise ConfigurationError(f"DATABASE_URL has no database name; {_FORMS}.")
    if not (find_spec("psycopg") or find_spec("psycopg2")):
        raise ConfigurationError(
            "DATABASE_URL names PostgreSQL, whose driver is missing; install django-kube-operator's postgres extra."
        )
    return database | {"OPTIONS": _POSTGRESQL | database.get("OPTIONS", {})}


def sqlite_settings(path: Path) -> dict[str, Any]:
    return {"ENGINE": "django.db.backends.sqlite3", "NAME": str(path), "OPTIONS": dict(_SQLITE)}


def _sqlite_from_url(parsed: dict[str, Any]) -> dict[str, Any]:
    if parsed.get("HOST"):
        raise ConfigurationError("DATABASE_URL lacks a slash; write sqlite:///relative/path or sqlite:////full/path.")
    path = Path(parsed["NAME"]).expanduser()
    if not path.parent.is_dir():
        raise ConfigurationError(f"DATABASE_URL is in the directory {path.parent}, which does not exist; create it.")
    return sqlite_settings(path) | {"OPTIONS": _SQLITE | parsed.get("OPTIONS", {})}
