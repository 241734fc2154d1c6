"""Settings from the environment, as docs/settings.md lists them, and the examples unless OPERATOR_MODULES is set."""

import os
from pathlib import Path

from operator_app.conf import split_list, unquoted
from operator_app.project import base_settings

BASE_DIR = Path(__file__).resolve().parent.parent

_examples = sorted(path.parent for path in BASE_DIR.glob("examples/*/operators.py"))
_named = split_list(unquoted(os.environ.get("OPERATOR_MODULES", "")))
if _named:
    _examples = [path for path in _examples if any(f"{name}.".startswith(f"examples.{path.name}.") for name in _named)]
elif not os.environ.get("MYSQL_URL", "").strip():
    _examples = [path for path in _examples if path.name != "mysql_schema"]

globals().update(
    base_settings(
        BASE_DIR / ".operator",
        apps=[f"examples.{path.name}" for path in _examples if (path / "models.py").exists()],
        modules=[f"examples.{path.name}.operators" for path in _examples],
    )
)
ROOT_URLCONF = "config.urls"
