import os

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")

from operator_app.project.wsgi import application

__all__ = ["application"]
