"""Settings come from the environment. Override any of Django's below the call."""

from pathlib import Path

from operator_app.project import base_settings

BASE_DIR = Path(__file__).resolve().parent.parent

globals().update(base_settings(BASE_DIR / ".operator", apps=["{{ package }}"], prefix="{{ name }}"))
