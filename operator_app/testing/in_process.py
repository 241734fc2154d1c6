"""`in_process=True`: the operator's processes as threads of the test's own, for as long as one test lasts.

They are the same as in a deployment, except that a thread takes the place of each Celery message.
"""

import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import django
from django.apps import apps
from django.conf import settings as django_settings

from operator_app.conf import load_settings
from operator_app.core.errors import ConfigurationError
from operator_app.core.signals import run_ended
from operator_app.logs import TextFormatter
from operator_app.manager import Manager
from operator_app.project import base_settings
from operator_app.testing.importing import import_declarations
from operator_app.testing.processes import RunningOperator

START_TIMEOUT, STOP_TIMEOUT = 120.0, 10.0


def set_up_django(operator: RunningOperator) -> None:
    """An operator of one file has no project, and the informer needs the framework's models."""
    if not (django_settings.configured or os.environ.get("DJANGO_SETTINGS_MODULE")):
        django_settings.configure(**base_settings(operator.directory), LOGGING_CONFIG=None)
    if not apps.ready:
        django.setup()


@contextmanager
def running_in_process(operator: RunningOperator) -> Iterator[None]:
    """Enter it while Django is pointed at the operator's database and Redis."""
    from operator_app.testing.threads import Threads

    with ExitStack() as stack:
        stack.enter_context(_logging_to(operator))
        for receiver in (operator.journal.keep_error, operator.journal.add):
            run_ended.connect(receiver)
            stack.callback(run_ended.disconnect, receiver)
        threads = Threads(manager := _Manager(operator))
        stack.callback(threads.stop)
        threads.start()
        if operator.webhooks:
            stack.enter_context(_serving_webhooks(manager))
        started = time.monotonic()
        while not operator.has_joined():
            if operator.is_overdue(started, START_TIMEOUT):
                raise ConfigurationError(f"The operator did not start:\n{operator.log()[-3000:]}")
            time.sleep(0.02)
        yield


class _Manager(Manager):
    def __init__(self, operator: RunningOperator) -> None:
        super().__init__(replace(load_settings(), kubeconfig=str(operator.kubeconfig), revision="in-process"))
        self.controllers, self.admissions = import_declarations(operator)
        self._operator = operator

    def may_time_out(self) -> bool:
        return super().may_time_out() and not self._operator.debugger_left_at


@contextmanager
def _serving_webhooks(manager: Manager) -> Iterator[None]:
    from operator_app.operations.webhooks import current_modes
    from operator_app.webhooks.process import WebhookProcess

    process = WebhookProcess(manager, current_modes)
    thread = threading.Thread(target=process.run, name="webhooks", daemon=True)
    thread.start()
    try:
        yield
    finally:
        process.stop()
        thread.join(STOP_TIMEOUT)


@contextmanager
def _logging_to(operator: RunningOperator) -> Iterator[None]:
    logger, handler = logging.getLogger("operator_app"), logging.FileHandler(operator.log_file)
    handler.setFormatter(TextFormatter())
    level = logger.level
    logger.setLevel(min(logger.getEffectiveLevel(), logging.INFO))
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        handler.close()
