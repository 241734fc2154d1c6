"""A Celery app that runs the operator and nothing else, with `REDIS_URL` as its broker."""

import os

from celery import Celery

from operator_app.project.celery_config import celery_config
from operator_app.project.commands import one_sentence_errors

# Django's checks would import all the web code into the worker. The operator checks its own declarations.
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")

app = Celery("operator")


@app.add_defaults
def _configuration() -> dict[str, object]:
    with one_sentence_errors():
        return celery_config()
