"""The settings module of an operator under test: its project's, pointed at the sandbox."""

import os
from importlib import import_module

from operator_app.testing import isolation

_project = vars(import_module(os.environ[isolation.PROJECT_SETTINGS]))
globals().update({name: value for name, value in _project.items() if name.isupper()})

OPERATOR = isolation.operator_setting(_project.get("OPERATOR", {}), os.environ)
DATABASES = isolation.databases(_project.get("DATABASES", ()), os.environ)
