"""A ready-made Django project for an operator, configured from the environment.

`base_settings`, `manage` and the modules `celery`, `urls` and `wsgi` are public. The rest is not.
"""

from operator_app.project.base import base_settings
from operator_app.project.commands import manage

__all__ = ["base_settings", "manage"]
