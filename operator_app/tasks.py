"""Joins the operator to a Celery worker: one task, and a dispatcher in each worker that serves the operator's queue."""

import inspect
import logging
import os
import secrets
import sys
import weakref
from typing import TYPE_CHECKING, Any

from celery import shared_task, signals
from celery.app.routes import Router
from kombu import Exchange, Queue

from operator_app.apps import project_manager
from operator_app.core.controller import handler
from operator_app.core.errors import ConfigurationError

if TYPE_CHECKING:
    from operator_app.manager import Manager
    from operator_app.worker.dispatcher import Dispatcher

logger = logging.getLogger(__name__)

DRAIN = "operator_app.drain"
# How long a dead worker's queue, and any message in it, stays with the broker.
QUEUE_EXPIRES = 60
# kombu's names for the brokers where such a queue goes away. The others ignore its expiry.
_TIDY_BROKERS = ("amqp", "redis")

_dispatcher: "Dispatcher | None" = None


# Acknowledged early and never retried: Redis, not the message, knows what is left to do.
@shared_task(name=DRAIN, ignore_result=True, acks_late=False, track_started=False, typing=False)
def drain(worker: str, main_pid: int) -> None:
    from operator_app.worker.child_processes import allow_child_processes, kill_child_processes
    from operator_app.worker.runner import Runner

    is_child = os.getpid() != main_pid
    if is_child:
        allow_child_processes()
    if not Runner(project_manager(), worker, expendable=is_child).drain() and is_child:
        # Only the end of its process stops a hung call. The prefork pool starts another.
        kill_child_processes()
        os._exit(1)


@signals.celeryd_after_setup.connect
def _set_up(instance: Any, **_: Any) -> None:
    global _dispatcher
    from celery.worker import state

    from operator_app.operations.identity import database_identity
    from operator_app.worker.dispatcher import Dispatcher, Load

    app = instance.app
    chosen = app.amqp.queues._consume_from

    declared_on: weakref.WeakSet[Any] = weakref.WeakSet()

    def send() -> None:
        assert _dispatcher is not None
        with app.producer_or_acquire() as producer:
            # A channel learns the expiry from the declaration, which Celery would repeat for every message.
            if producer.channel not in declared_on:
                queue(producer.channel).declare()
                declared_on.add(producer.channel)
            # The limits are far above any run; they only keep a project's own default from applying.
            app.send_task(
                DRAIN,
                (_dispatcher.member.id, os.getpid()),
                queue=queue,
                # With none of the project's routes, since a catch-all's exchange would win over `queue`.
                router=Router(app=app),
                producer=producer,
                declare=[],
                retry=False,
                ignore_result=True,
                time_limit=10**6,
                soft_time_limit=10**6,
            )

    def load() -> Load:
        # Before Celery 5.6.3, prefork forgets a task when the broker goes down, and it stays in `requests` for good.
        requests = [one for one in state.requests.copy().values() if one in state.reserved_requests]
        slots = getattr(instance.pool, "num_processes", None) or instance.concurrency
        return Load(slots, len(requests), sum(request.name == DRAIN for request in requests))

    try:
        manager = project_manager()
        if chosen is not None and manager.settings.queue not in chosen:
            return
        _refuse_eventlet(instance.pool_cls, manager.settings.queue)
        _refuse_async_in_gevent(instance.pool_cls, manager)
        _dispatcher = Dispatcher(manager, send, load, database_identity)
    except ConfigurationError as error:
        # Celery logs and ignores any ordinary exception in a signal handler.
        print(error, file=sys.__stderr__)
        raise SystemExit(1) from None
    name = f"{manager.settings.queue}.{secrets.token_hex(6)}"
    queue = app.amqp.queues.select_add(Queue(name, routing_key=name, expires=QUEUE_EXPIRES))
    # Celery has just put it on the default exchange, where its binding would outlive the worker.
    queue.exchange = Exchange("")
    _warn_of_leftover_queue(app, name)


def _refuse_eventlet(pool: type, queue: str) -> None:
    if pool.__module__ == "celery.concurrency.eventlet":
        raise ConfigurationError(
            "The operator cannot run in Celery's eventlet pool, which removes the select.poll that its API client "
            f"needs; use --pool=prefork, threads or gevent, or give this worker --queues without {queue!r}."
        )


def _refuse_async_in_gevent(pool: type, manager: "Manager") -> None:
    """All of gevent's greenlets share one thread, so each would take itself to be inside the event loop."""
    functions = [handler(one, role) for one in manager.controllers.values() for role in ("reconcile", "cleanup")]
    functions += [getattr(source, "fetch", None) for source in manager.external_sources.values()]
    if pool.__module__ == "celery.concurrency.gevent" and any(map(inspect.iscoroutinefunction, functions)):
        raise ConfigurationError("Async functions cannot run in Celery's gevent pool; use --pool=threads or prefork.")


def _warn_of_leftover_queue(app: Any, name: str) -> None:
    with app.connection_for_read() as connection:
        broker = connection.transport.driver_type
    if broker not in _TIDY_BROKERS:
        logger.warning(
            "Each start of this worker leaves a queue in its %s broker, this time %s, because queues do not expire "
            "there; delete them, or run the operator with `celery -A operator_app.project.celery worker`.",
            broker,
            name,
        )


@signals.worker_ready.connect
def _start(**_: Any) -> None:
    if _dispatcher:
        _dispatcher.start()


@signals.task_received.connect
def _received(request: Any, **_: Any) -> None:
    if _dispatcher and request.name == DRAIN:
        _dispatcher.message_received()


@signals.worker_shutting_down.connect
def _drain(**_: Any) -> None:
    if _dispatcher:
        _dispatcher.drain()


@signals.worker_shutdown.connect
def _leave(**_: Any) -> None:
    if _dispatcher:
        _dispatcher.leave()
