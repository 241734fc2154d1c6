"""The Celery app of an operator under test. A project's own might send its messages to a real broker."""

import os
from pathlib import Path

from operator_app.core.signals import run_ended
from operator_app.project.celery import app
from operator_app.testing.isolation import DIRECTORY
from operator_app.testing.journal import Journal

__all__ = ["app"]

run_ended.connect(Journal(Path(os.environ[DIRECTORY])).add, weak=False)
