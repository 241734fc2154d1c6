"""`runwebhooks`: the server, and one thread each for the cluster, SQL and Redis, none of which a request waits for."""

import asyncio
import logging
import secrets
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from django.db import connections

from operator_app.codegen.webhooks import host_of, installation_name
from operator_app.common.probes import serve_probes
from operator_app.core.errors import ApiError, ConfigurationError
from operator_app.core.hooks import Mode
from operator_app.kube.kubeconfig import own_namespace
from operator_app.manager import Manager
from operator_app.store import webhooks
from operator_app.store.errors import StoreError
from operator_app.webhooks.authority import SharedAuthority
from operator_app.webhooks.mounted import MountedCertificates
from operator_app.webhooks.reader import WebhookReader
from operator_app.webhooks.registration import Findings, Registration
from operator_app.webhooks.replicas import Replicas
from operator_app.webhooks.server import Server
from operator_app.webhooks.tls import Certificates

logger = logging.getLogger(__name__)

REGISTER_EVERY, FOLLOW_EVERY, REPORT_EVERY = 3.0, 0.2, 0.5
DATABASE_TIMEOUT = 2.0  # How long it waits to learn the modes before it serves without.
STUCK_AFTER = 60.0


class WebhookProcess:
    def __init__(self, manager: Manager, read_modes: Callable[[], dict[str, Mode]]) -> None:
        settings = manager.settings
        host, name = host_of(settings), installation_name(settings)
        namespace = own_namespace(settings.kubeconfig)
        self._manager = manager
        self._read_modes = read_modes
        self._id = secrets.token_hex(6)
        self._certificates: Certificates = (
            MountedCertificates(Path(settings.webhook_cert_dir))
            if settings.webhook_cert_dir
            else SharedAuthority(manager.client, namespace, name, host, settings.webhook_ca_lifetime)
        )
        self._registration = Registration(manager, namespace, self._certificates)
        definitions = self._registration.definitions()
        self._replicas = Replicas(manager.client, namespace, name, self._id, manager.hooks, definitions)
        self._reader = WebhookReader(manager)
        self._server = Server(manager, self._reader, self._certificates, self._mode_of)
        self._modes: dict[str, Mode] = {}
        self._sql_answers: bool | None = None  # None until it has been asked.
        self._findings = Findings()
        self._has_registered = False
        self._unreported: Counter[str] = Counter()
        self._stopping, self._stopped = threading.Event(), threading.Event()
        self._register_now, self._asked_database = threading.Event(), threading.Event()
        self._threads: list[threading.Thread] = []

    def run(self) -> None:
        """Until `stop`. Raises `ConfigurationError` if it cannot start."""
        self._manager.client.prepare()
        serve_probes(self._manager.settings.probe_address, self._liveness, self.readiness)
        self._start(self._keep_following_modes)
        self._asked_database.wait(DATABASE_TIMEOUT)
        try:
            asyncio.run(self._serve())
        finally:
            self._stopped.set()
            self._register_now.set()
            for thread in self._threads:
                thread.join(2)
        with suppress(ApiError, ConfigurationError):
            self._replicas.leave()
        with suppress(StoreError):
            self._report(None)

    def stop(self) -> None:
        self._stopping.set()

    def readiness(self) -> str:
        """Once it has registered, it stays ready whatever else is down: a request needs only its certificate."""
        serving = self._certificates.serving
        if not (self._has_registered and serving):
            return self._findings.error or "It has not registered yet."
        return "" if serving.expires > datetime.now(UTC) else "Its certificate has expired."

    async def _serve(self) -> None:
        async with self._server.listening():
            self._start(self._keep_registering)
            self._start(self._keep_reporting)
            host, port = self._manager.settings.webhook_address
            logger.info("Serving %s on %s:%d.", ", ".join(self._server.calls) or "no webhook", host, port)
            while not self._stopping.is_set():
                await asyncio.sleep(0.1)

    def _start(self, task: Callable[[], None]) -> None:
        self._threads.append(threading.Thread(target=task, name=task.__name__, daemon=True))
        self._threads[-1].start()

    def _mode_of(self, name: str) -> Mode:
        mode = self._modes.get(name)
        return mode if mode in ("warn", "off") else "enforce"

    def _keep_registering(self) -> None:
        period, hurried = min(REGISTER_EVERY, self._manager.settings.webhook_ca_lifetime / 40), 0
        while not self._stopped.is_set():
            self._register_now.clear()
            found = self._register()
            known = {self._findings.error, *self._findings.problems.values()}
            for problem in {found.error, *found.problems.values()} - known - {""}:
                logger.warning("%s", problem)
            self._findings = found
            self._has_registered = self._has_registered or not (found.error or found.has_written)
            # A write is checked soon after. But if someone keeps undoing it, there is no race with them.
            hurried = hurried + 1 if found.has_written else 0
            self._register_now.wait(0.1 if 0 < hurried < 5 else period)

    def _register(self) -> Findings:
        found, error = Findings(), ""
        try:
            self._certificates.refresh()
        except (ApiError, ConfigurationError) as failure:
            error = f"Its certificate cannot be kept up to date: {failure}"
        try:
            peers = self._replicas.beat(self._modes if self._sql_answers else None)
            if not self._sql_answers:
                self._modes = peers.modes
            # With authorities that may be out of date, it would undo what the other replicas have registered.
            found = self._registration.sync(peers._replace(is_writer=peers.is_writer and not error), self._mode_of)
        except (ApiError, ConfigurationError) as failure:
            error = error or f"Registering failed: {failure}"
        self._certificates.choose(found.trusted)
        if error:
            found.error, found.problems = error, {hook.name: error for hook in self._manager.hooks}
        return found

    def _keep_following_modes(self) -> None:
        while not self._stopped.is_set():
            try:
                modes, self._sql_answers = self._read_modes(), True
            except Exception as error:  # Whatever SQL does, the last known modes stay in force.
                if self._sql_answers is not False:
                    logger.warning("The modes cannot be read, and stay as they were: %s", error)
                modes, self._sql_answers = self._modes, False
                with suppress(Exception):
                    connections.close_all()
            if modes != self._modes:
                self._modes = modes
                self._register_now.set()
            self._asked_database.set()
            self._stopped.wait(FOLLOW_EVERY)
        connections.close_all()

    def _keep_reporting(self) -> None:
        while not self._stopped.is_set():
            serving, names = self._certificates.serving, {hook.name for hook in self._manager.hooks}
            starting = {} if self._has_registered else dict.fromkeys(names, "Its server is starting.")
            replica = webhooks.Replica(
                {name: self._mode_of(name) for name in names},
                starting | self._findings.problems,
                not self.readiness(),
                serving.expires.timestamp() if serving else None,
                dict(self._server.in_flight),
            )
            try:
                self._report(replica)
                self._reader.redis_answers.set()
            except StoreError:
                self._reader.redis_answers.clear()
            self._stopped.wait(REPORT_EVERY)

    def _report(self, replica: webhooks.Replica | None) -> None:
        """What Redis does not take is sent with the next one."""
        failures = self._server.failures
        self._unreported.update(self._server.counters.take())
        taken = [failures.popleft() for _ in range(len(failures))]
        try:
            webhooks.beat(self._manager.store, self._id, replica, dict(self._unreported), taken)
        except StoreError:
            failures.extendleft(reversed(taken))
            raise
        self._unreported.clear()

    def _liveness(self) -> str:
        if not all(thread.is_alive() for thread in self._threads):
            return "A thread of the webhook server has died."
        stuck = [path for path, calls in self._server.calls.items() if calls.stuck_for() > STUCK_AFTER]
        return f"Every thread of {stuck[0]} has hung for {STUCK_AFTER:g} s." if stuck else ""
