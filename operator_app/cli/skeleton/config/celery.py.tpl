import os

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")

from operator_app.project.celery import app

__all__ = ["app"]
