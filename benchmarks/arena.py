"""A fresh sandbox with primaries in it, and the means to see from outside what a contender does to them."""

import re
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks import work
from operator_app.kube.client import Client
from operator_app.kube.manifests import install
from operator_app.kube.resource import Resource
from operator_app.sandbox import Process, Sandbox

ROOT = Path(__file__).resolve().parent.parent
JOBS = Resource(work.API_VERSION, work.KIND, work.PLURAL, True, True, True)
CONFIG_MAPS = Resource("v1", "ConfigMap", "configmaps", True, False, False)
PATIENCE = 3600

_WRITES = re.compile(
    r'^apiserver_request_total\{.*resource="(?:jobs|configmaps)".*verb="(?:APPLY|PATCH|POST|PUT)".*\} (\S+)$',
    re.MULTILINE,
)


class Arena:
    def __init__(self, sandbox: Sandbox, stack: ExitStack) -> None:
        self.sandbox = sandbox
        self.kube = Client(str(sandbox.kubeconfig))
        self.size = 0
        self._stack = stack
        namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": work.NAMESPACE}}
        install(self.kube, [namespace, work.DEFINITION], manager="bench")

    def grow_to(self, size: int) -> None:
        def create(index: int) -> None:
            self.kube.create(JOBS, work.NAMESPACE, work.primary(index), manager="bench")

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(create, range(self.size, size)))
        self.size = size

    def edit(self, index: int) -> dict:
        patch = {"spec": {"text": work.payload(time.time())}}
        return self.kube.merge_patch(JOBS, work.NAMESPACE, work.name_of(index), patch, manager="bench").object

    def spawn(self, name: str, arguments: list[str], env: dict[str, str]) -> Process:
        process = Process(
            name, [sys.executable, *arguments], env=env, cwd=ROOT, log=self.sandbox.directory / f"{name}.log"
        )
        self._stack.callback(process.kill)
        return process.start()

    def writes(self) -> int:
        """To primaries and children so far, by the API server's own count."""
        return sum(int(float(count)) for count in _WRITES.findall(self.kube.request("GET", "/metrics").decode()))

    def version(self, resource: Resource) -> str:
        return self.kube.list_page(resource, work.NAMESPACE, None, limit=1, metadata_only=True).resource_version

    @contextmanager
    def observing(self) -> Iterator["Observer"]:
        observer = Observer(self)
        try:
            yield observer
        finally:
            observer.close()


class Observer:
    """Notes when each primary's status is first seen to cover a generation, and when the first child is written."""

    def __init__(self, arena: Arena) -> None:
        self.served: dict[tuple[str, int], float] = {}
        self.first_child: float | None = None
        self._arena = arena
        self._changed = threading.Condition()
        self._watches = [
            arena.kube.watch(resource, work.NAMESPACE, None, arena.version(resource), PATIENCE)
            for resource in (JOBS, CONFIG_MAPS)
        ]
        for follow in (self._follow_primaries, self._await_first_child):
            threading.Thread(target=follow, daemon=True).start()

    def close(self) -> None:
        for watch in self._watches:
            watch.close()

    def wait(self, condition: Callable[[], object]) -> None:
        with self._changed:
            if not self._changed.wait_for(condition, PATIENCE):
                raise TimeoutError("The contender did not finish its work.")

    def seen(self, edited: dict) -> float:
        """When the status answered this version of a primary."""
        key = (edited["metadata"]["name"], edited["metadata"]["generation"])
        self.wait(lambda: key in self.served)
        return self.served[key]

    def _follow_primaries(self) -> None:
        for events in self._watches[0]:
            now = time.monotonic()
            with self._changed:
                for obj in (event["object"] for event in events):
                    if generation := obj.get("status", {}).get("observedGeneration"):
                        self.served.setdefault((obj["metadata"]["name"], generation), now)
                self._changed.notify_all()

    def _await_first_child(self) -> None:
        with self._watches[1] as watch:
            if any(event["type"] != "BOOKMARK" for events in watch for event in events):
                self.first_child = time.monotonic()


@contextmanager
def arena() -> Iterator[Arena]:
    # The garbage collector would watch everything too, and take its share of the cores.
    with Sandbox(garbage_collector=False, mark_ready=False) as sandbox, ExitStack() as stack:
        yield Arena(sandbox, stack)
