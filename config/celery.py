import os

from celery import Celery

from operator_app.celery_config import celery_config

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
# Django's checks would load the whole web side into the worker. The operator checks its own declarations.
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")

app = Celery("config")
app.add_defaults(celery_config)
