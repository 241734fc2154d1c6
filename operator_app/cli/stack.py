"""The processes of one operator, as the supervisor starts them."""

import http.client
import json
import sys
import time
from pathlib import Path
from typing import Any

from operator_app.cli.fingerprint import Followed
from operator_app.cli.supervisor import describe_exit, stop_together
from operator_app.conf import Settings, local_webhook_settings
from operator_app.sandbox import Process, Sandbox, SandboxError, free_port
from operator_app.store.connection import Store
from operator_app.store.errors import StoreError
from operator_app.store.overview import Overview, read_overview

READY_WITHIN = 120.0
SYNCED_WITHIN = 30.0

# Without -P, a file such as operator.py in the current directory would hide Python's own.
_PYTHON = (sys.executable, "-P", "-u", "-Wignore:You're running the worker with superuser")
_INFORMER = ("django", "runinformers")
_WEBHOOKS = ("django", "runwebhooks", "--temporary")
_CELERY = ("celery", "-A", "operator_app.project.celery", "--quiet")
_WORKER = (*_CELERY, "worker", "--pool=threads", "--without-mingle", "--without-gossip")
_WEB = ("gunicorn", "operator_app.cli.wsgi", "--threads=4", "--no-control-socket", "--log-level=warning")


class Stack:
    def __init__(
        self, environment: dict[str, str], scratch: Path, sandbox: Sandbox | None, port: int, *, debug: bool
    ) -> None:
        self.processes: list[Process] = []
        self.report: dict[str, Any] = {}
        self._environment = environment
        self._debug = debug
        self._scratch = scratch
        self._sandbox = sandbox
        self._ports = {"informer": free_port(), "worker": free_port(), "webhooks": free_port(), "web": port}
        self._webhook_port = free_port()

    @property
    def followed(self) -> Followed:
        return Followed(self.report["directories"], self.report["files"])

    def prepare(self) -> bool:
        """Whether the operator can start. If it cannot, the child process has printed the reason."""
        path = self._scratch / "report.json"
        with self._child("preparation", ("operator_app.cli.preparation", str(path))) as child:
            if child.wait() != 0:
                return False
        self.report = json.loads(path.read_text())
        return True

    def start(self, revision: str | None) -> None:
        """Return once each process answers."""
        # Gunicorn would wait for a browser's idle connection.
        web = (*_WEB, f"--bind=127.0.0.1:{self._ports['web']}", "--graceful-timeout=1")
        # Two debuggers would share the one terminal.
        worker = (*_WORKER, f"--concurrency={1 if self._debug else 8}")
        self.processes = [
            self._child("informer", _INFORMER, PROBE_ADDRESS=self._ports["informer"], REVISION=revision),
            self._child("worker", worker, PROBE_ADDRESS=self._ports["worker"], REVISION=revision),
            self._child("web", web, REVISION=revision),
        ]
        if self.report["serves_webhooks"]:
            self.processes.append(self._child("webhooks", _WEBHOOKS, PROBE_ADDRESS=self._ports["webhooks"]))
        for process in self.processes:
            process.start()
        deadline = time.monotonic() + READY_WITHIN
        for process in self.processes:
            path = (self.report["admin"] or "/") if process.name == "web" else "/readyz"
            while problem := _problem(self._ports[process.name], path):
                if dead := [one for one in self.processes if not one.running]:
                    raise SandboxError(f"{describe_exit(dead[0])} while starting; its reason is above.")
                if time.monotonic() > deadline:
                    raise SandboxError(f"The {process.name} process is not ready after {READY_WITHIN:g} s: {problem}")
                time.sleep(0.05)

    def stop(self) -> None:
        stop_together(self.processes)

    def wait_for_sources(self) -> list[str]:
        """Wait until each controller may run or is known to be held up. Returns a sentence for each that is."""
        store = Store(Settings(**self.report["store"]))
        deadline = time.monotonic() + SYNCED_WITHIN
        while True:
            try:
                waits = _waits(read_overview(store), self.report["controllers"])
            except StoreError as error:
                waits = {str(error): False}
            if all(waits.values()) or time.monotonic() > deadline:
                return list(waits)
            time.sleep(0.1)

    def _child(self, name: str, command: tuple[str, ...], **operator: Any) -> Process:
        environment = dict(self._environment)
        if self._sandbox is not None:
            servers = self._sandbox.environment()
            operator |= {key: servers[key] for key in ("KUBECONFIG", "REDIS_URL")}
            operator |= local_webhook_settings(self._webhook_port)
            environment |= servers | {"DATABASE_URL": database_url(self._sandbox)}
            # Celery lets these override the configuration of every app, a project's own included.
            for variable in ("BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL", "RESULT_BACKEND"):
                environment[f"CELERY_{variable}"] = self._sandbox.redis_url
        if self._debug:
            operator["TIMEOUTS"] = False
        overlay = {
            "settings": environment["DJANGO_SETTINGS_MODULE"],
            "operator": {key: value for key, value in operator.items() if value is not None},
            "sandbox": self._sandbox and str(self._sandbox.directory),
        }
        environment |= {"DJANGO_SETTINGS_MODULE": "operator_app.cli.settings", "OPERATOR_OVERLAY": json.dumps(overlay)}
        return Process(name, [*_PYTHON, "-m", *command], env=environment, inherit_stdin=self._debug)


def database_url(sandbox: Sandbox) -> str:
    return f"sqlite:///{sandbox.directory / 'default.sqlite3'}"


def _problem(port: int, path: str) -> str:
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=5)
    try:
        connection.request("GET", path)
        response = connection.getresponse()
        return "" if response.status < 500 else f"{path} answers {response.status}, {response.read(300).decode()}"
    except (OSError, http.client.HTTPException) as error:
        return f"{path} does not answer ({error})."
    finally:
        connection.close()


def _waits(overview: Overview, controllers: list[str]) -> dict[str, bool]:
    """What holds the controllers up, each with whether waiting longer is pointless."""
    if overview.waiting_for_format:
        return {"Workers of another release use this Redis and prefix. Nothing runs until they stop.": True}
    if not overview.is_open:
        return {"The switches are still being restored from the database.": False}
    waits = {}
    for name in controllers:
        entry = overview.controllers.get(name)
        if entry is None:
            waits[f"Controller {name} has not joined yet."] = False
            continue
        for ref in (ref for ref in entry.spec.sources if ref.name in entry.blockers()):
            state, error = overview.readiness(entry.spec, ref)
            if ref.name in entry.off:
                cause = "It is switched off."
            elif state == "absent":
                cause = error or "The cluster does not serve it; install its CRD."
            else:
                cause = (state == "failing" and error) or ""
            waits[f"Controller {name} waits for {ref.name}. {cause or 'It is still syncing.'}"] = bool(cause)
    return waits
