"""The settings of the supervisor's children: the project's own, with the supervisor's overrides."""

import json
import os
from importlib import import_module
from pathlib import Path

from operator_app.project.database import sqlite_settings
from operator_app.project.environment import LOOPBACK

_overlay = json.loads(os.environ["OPERATOR_OVERLAY"])
_project = {name: value for name, value in vars(import_module(_overlay["settings"])).items() if name.isupper()}
globals().update(_project)

if isinstance(_own := _project.get("OPERATOR", {}), dict):
    OPERATOR = _own | _overlay["operator"]

# The admin is served over plain HTTP, on loopback.
ALLOWED_HOSTS = [*_project.get("ALLOWED_HOSTS", ()), *LOOPBACK]
SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = False

if _overlay["sandbox"]:
    OPERATOR_STATE_DIR = Path(_overlay["sandbox"])
    DATABASES = {
        alias: sqlite_settings(OPERATOR_STATE_DIR / f"{alias}.sqlite3")
        for alias in ["default", *_project.get("DATABASES", ())]
    }
    CACHES = {
        alias: {"BACKEND": "django.core.cache.backends.locmem.LocMemCache", "LOCATION": alias}
        for alias in ["default", *_project.get("CACHES", ())]
    }
