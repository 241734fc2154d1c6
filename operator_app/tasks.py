"""Joins the operator to a Celery worker: one task, and a doorman in each worker that serves the operator's queue."""

import os
import secrets
import sys
from typing import TYPE_CHECKING, Any

from celery import shared_task, signals
from kombu import Exchange, Queue

from operator_app.authoring.errors import ConfigurationError
from operator_app.conf import settings

if TYPE_CHECKING:
    from operator_app.reconciling.doorman import Doorman

_doorman: "Doorman | None" = None


# Acknowledged early and never retried: Redis, not the message, knows what is left to do.
@shared_task(name="operator_app.drain", ignore_result=True, acks_late=False, track_started=False, typing=False)
def drain(worker: str, main_pid: int) -> None:
    from operator_app.reconciling.runner import Runner

    if not Runner(worker).drain() and os.getpid() != main_pid:
        # Only the end of its process stops a hung call. The prefork pool starts another.
        os._exit(1)


@signals.celeryd_after_setup.connect
def _take_part(instance: Any, **_: Any) -> None:
    global _doorman
    from celery.worker import state

    from operator_app.reconciling.doorman import Doorman, Load

    app = instance.app
    chosen = app.amqp.queues._consume_from

    def ring() -> None:
        assert _doorman is not None
        # The limits are far above a time slice plus any run; they only keep a project's own default from applying.
        app.send_task(
            drain.name,
            (_doorman.member.id, os.getpid()),
            queue=queue,
            retry=False,
            ignore_result=True,
            time_limit=10**6,
            soft_time_limit=10**6,
        )

    def load() -> Load:
        requests = list(state.requests.copy().values())
        slots = getattr(instance.pool, "num_processes", None) or instance.concurrency
        return Load(slots, len(requests), sum(request.name == drain.name for request in requests))

    try:
        if chosen is not None and settings().queue not in chosen:
            return
        _doorman = Doorman(ring, load)
    except ConfigurationError as error:
        # Celery logs and ignores any ordinary exception in a signal handler.
        print(error, file=sys.__stderr__)
        raise SystemExit(1) from None
    name = f"{settings().queue}.{secrets.token_hex(6)}"
    # In Redis a queue is only a list, and a declaration would outlive the worker.
    is_redis = app.connection_for_write().transport.driver_type == "redis"
    queue = Queue(
        name,
        Exchange(name if not is_redis else "", auto_delete=True),
        name,
        auto_delete=not is_redis,
        no_declare=is_redis,
    )
    app.amqp.queues.select_add(queue)


@signals.worker_ready.connect
def _start(**_: Any) -> None:
    if _doorman:
        _doorman.start()


@signals.task_received.connect
def _received(request: Any, **_: Any) -> None:
    if _doorman and request.name == drain.name:
        _doorman.answered()


@signals.worker_shutting_down.connect
def _drain(**_: Any) -> None:
    if _doorman:
        _doorman.drain()


@signals.worker_shutdown.connect
def _leave(**_: Any) -> None:
    if _doorman:
        _doorman.leave()
