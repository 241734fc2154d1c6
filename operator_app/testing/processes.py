"""An operator under test: its processes, with a database and Redis keys of their own."""

import os
import secrets
import sys
import time
from contextlib import suppress
from pathlib import Path

import orjson

from operator_app.codegen.webhooks import CONFIGURATIONS
from operator_app.conf import Settings, local_webhook_settings, split_list
from operator_app.core.errors import ApiError, ConfigurationError
from operator_app.kube.client import Client
from operator_app.sandbox import Process, Sandbox, free_port
from operator_app.store import garbage
from operator_app.store.connection import Store
from operator_app.store.errors import StoreError
from operator_app.store.overview import read_overview
from operator_app.store.webhooks import read_webhooks
from operator_app.testing import isolation
from operator_app.testing.journal import Journal
from operator_app.testing.recipe import Recipe

_NOT_INHERITED = ("OPERATOR_", "CELERY_", "DJANGO_SETTINGS_MODULE", "KUBERNETES_SERVICE_")
_COMMANDS = {
    "informer": "django runinformers",
    "worker": "celery -q -A operator_app.testing.worker worker -P threads -c 4 -l INFO "
    "--without-mingle --without-gossip --without-heartbeat",
}


class RunningOperator:
    def __init__(self, recipe: Recipe, sandbox: Sandbox, directory: Path) -> None:
        self.sandbox = sandbox
        self.journal = Journal(directory)
        self.kube = Client(str(sandbox.kubeconfig))
        self.crds: dict[str, list[object]] = {}  # The uid and generation of each that was installed for it.
        self.reusable = self.has_lost_its_guards = False
        self.recipe = recipe
        self.directory = directory
        self.kubeconfig = directory / "kubeconfig"  # The operator's own.
        self.log_file = directory / "operator.log"
        self.modules: list[str] = []
        self.controllers: list[str] = []
        self.admissions: list[str] = []
        self.webhooks: str | None = None  # The name of its configurations, if it has webhooks.
        self.debugger_left_at = 0.0  # Infinite while someone sits in it.
        self._processes: list[Process] = []
        prefix = f"test-{secrets.token_hex(4)}"
        self.store = Store(Settings(redis_url=sandbox.redis_url, prefix=prefix))
        self.environment = {
            "SECRET_KEY": secrets.token_urlsafe(50),
            **{name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)},
            **sandbox.environment(),
            "DATABASE_URL": f"sqlite:///{directory / 'db.sqlite3'}",
            "OPERATOR_API_QPS": "0",
            "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
            "PYTHONUNBUFFERED": "1",
            "PYTHONWARNINGS": os.environ.get("PYTHONWARNINGS", "ignore:::celery.platforms"),  # About root, in CI.
            **recipe.environment,
            **{f"OPERATOR_{key}": value for key, value in local_webhook_settings(free_port()).items()},
            "OPERATOR_PREFIX": prefix,
            "OPERATOR_STATE_DIR": str(directory),
            "DJANGO_SETTINGS_MODULE": "operator_app.testing.settings",
            isolation.PROJECT_SETTINGS: recipe.settings_module,
            isolation.DIRECTORY: str(directory),
        }
        self.namespaces = split_list(self.environment.get("OPERATOR_NAMESPACES", ""))

    def can_serve(self, recipe: Recipe, sandbox: Sandbox) -> bool:
        return self.reusable and recipe == self.recipe and sandbox is self.sandbox and not self.exit_message()

    def start(self) -> None:
        """Raises `ConfigurationError`, with what the process said, if the operator cannot start."""
        token = self._prepare() or self.sandbox.operator_token
        self.sandbox.write_kubeconfig(self.kubeconfig, token=token)
        if not self.recipe.in_process:
            commands = _COMMANDS | ({"webhooks": "django runwebhooks"} if self.webhooks else {})
            self._processes = [
                self._python(name, command, KUBECONFIG=str(self.kubeconfig)).start()
                for name, command in commands.items()
            ]
        if self.crds and self.sandbox.controller_manager.running:
            # The garbage collector would not hear of the new kinds for up to 30 s.
            self.sandbox.controller_manager.kill()
            self.sandbox.controller_manager.start()
        for first in self._processes[:1]:
            first.wait_until(lambda: self.exit_message() or self.has_joined(), "the operator to start", 120)
        if exit_message := self.exit_message():
            raise ConfigurationError(exit_message)

    def stop(self) -> None:
        for process in self._processes:
            process.kill()
        # Or they would refuse the next operator's requests.
        for resource in CONFIGURATIONS.values() if self.webhooks else ():
            with suppress(ApiError, ConfigurationError):
                self.kube.delete(resource, None, str(self.webhooks))
        self.kube.close()
        with suppress(StoreError):
            garbage.delete_everything(self.store)
        self.store.close()

    def exit_message(self) -> str:
        for process in self._processes:
            if not process.running:
                return f"The {process.name} exited with code {process.returncode}:\n{process.output()[-3000:]}"
        return ""

    def log(self) -> str:
        return self.log_file.read_text(errors="replace")

    def is_overdue(self, started: float, timeout: float) -> bool:
        """The time starts over when someone leaves the debugger."""
        return time.monotonic() > max(started, self.debugger_left_at) + timeout

    def _prepare(self) -> str | None:
        result = self.directory / "prepared.json"
        arguments: tuple[str | Path, ...] = (result, orjson.dumps(self.recipe.rbac).decode(), *self.recipe.crds)
        with self._python("prepare", "operator_app.testing.prepare", *arguments) as process:
            if process.wait(180) != 0:
                raise ConfigurationError(f"The operator under test cannot start. {process.output().strip()}")
        prepared = orjson.loads(result.read_bytes())
        self.crds, self.modules, self.controllers = prepared["crds"], prepared["modules"], prepared["controllers"]
        self.admissions, self.webhooks = prepared["admissions"], prepared["webhooks"]
        return prepared["token"]

    def _python(self, name: str, command: str, *arguments: str | Path, **variables: str) -> Process:
        argv = [sys.executable, "-m", *command.split(), *arguments]
        return Process(name, argv, env=self.environment | variables, log=self.log_file)

    def has_joined(self) -> bool:
        try:
            overview = read_overview(self.store)
            if self.webhooks and not any(one.is_ready for one in read_webhooks(self.store, []).replicas):
                return False
        except StoreError:
            return False
        return len(overview.processes) == len(_COMMANDS) and (bool(overview.controllers) or not self.controllers)
