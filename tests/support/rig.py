"""One operator under test: real informer, worker and web processes, with a namespace, keys and database of its own."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import textwrap
import time
from contextlib import ExitStack
from dataclasses import asdict
from functools import cached_property
from pathlib import Path

import redis

from operator_app.conf import read_settings
from operator_app.kube.client import Client
from operator_app.kube.manifests import install
from operator_app.sandbox import Process
from operator_app.store import views
from operator_app.store.connection import Store
from operator_app.store.errors import StoreError
from operator_app.store.overview import Overview, SourceOverview, read_overview
from tests.support.journal import Widget
from tests.support.proxy import FaultProxy

ROOT = Path(__file__).resolve().parents[2]
PREAMBLE = "from operator_app import *\nfrom tests.support.journal import *\n"
PATIENCE = 60


def until(condition, what=None, timeout=PATIENCE):
    """The first true value of `condition`."""
    deadline = time.monotonic() + timeout
    pause = 0.01
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Gave up after {timeout} s waiting for {what or 'a condition'}."
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
    return value


def crd(kind, *, scope="Namespaced", status=True, schema=None):
    plural = f"{kind.kind.lower()}s"
    version = {
        "name": kind.api_version.partition("/")[2],
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": schema or {"type": "object", "x-kubernetes-preserve-unknown-fields": True}},
        "subresources": {"status": {}} if status else {},
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{kind.group}"},
        "spec": {
            "group": kind.group,
            "scope": scope,
            "names": {"kind": kind.kind, "plural": plural},
            "versions": [version],
        },
    }


def install_widgets(sandbox):
    install(Client(str(sandbox.kubeconfig)), [crd(Widget)], manager="test")


def clean_environment():
    ours = ("OPERATOR_", "KUBECONFIG", "REDIS_URL", "DATABASE_URL", "DJANGO_", "CELERY_")
    return {name: value for name, value in os.environ.items() if not name.startswith(ours)}


def migrated_database(directory):
    path = directory / "empty.sqlite3"
    environment = clean_environment() | {"DATABASE_URL": f"sqlite:///{path}", "SECRET_KEY": "for migrating"}
    subprocess.run([sys.executable, "manage.py", "migrate", "-v0"], cwd=ROOT, env=environment, check=True)
    return path


def set_fields(stored):
    """A dataclass as a dict with lists in it, without the fields that are empty."""

    def plain(pairs):
        return {name: list(value) if isinstance(value, tuple) else value for name, value in pairs if value}

    return asdict(stored, dict_factory=plain)


class Rig:
    """The operator reaches the API server through `proxy`; the test, directly. Change `env` before starting."""

    def __init__(self, sandbox, empty_database, directory):
        self.sandbox = sandbox
        self.directory = directory
        self.namespace = f"t{secrets.token_hex(4)}"
        self.group = f"{self.namespace}.example.com"  # For CRDs that no other test may see.
        self.kube = Client(str(sandbox.kubeconfig))
        self.proxy = FaultProxy(sandbox)
        self.processes = []
        self.closing = ExitStack()
        self._resources = {}
        kubeconfig = sandbox.write_kubeconfig(
            directory / "kubeconfig", token=sandbox.operator_token, server=self.proxy.url
        )
        self.env = clean_environment() | {
            "KUBECONFIG": str(kubeconfig),
            "REDIS_URL": sandbox.redis_url,
            "DATABASE_URL": f"sqlite:///{shutil.copy(empty_database, directory / 'db.sqlite3')}",
            "SECRET_KEY": secrets.token_urlsafe(50),
            "OPERATOR_PREFIX": self.namespace,
            "OPERATOR_NAMESPACES": self.namespace,
            "OPERATOR_MODULES": "under_test",
            "OPERATOR_API_QPS": "0",
            "PYTHONPATH": f"{directory}{os.pathsep}{ROOT}",
            "RIG_DIRECTORY": str(directory),
        }
        self.create_namespace(self.namespace)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
        for process in self.processes:
            print(f"---- {process.name} ----\n{process.output()[-6000:]}")  # pytest shows it on a failure.

    def close(self):
        for process in self.processes:
            process.kill()
        self.closing.close()
        self.proxy.close()

    # The operator

    def define(self, source):
        """Write the operator's module. It has all of `operator_app` and `tests.support.journal` imported."""
        (self.directory / "under_test.py").write_text(f"{PREAMBLE}GROUP = {self.group!r}\n{textwrap.dedent(source)}")

    def start(self, source=None, **worker_options):
        """Start an informer and a worker, and return them once the worker has joined."""
        if source:
            self.define(source)
        informer, worker = self.informer(), self.worker(**worker_options)
        for process in (informer, worker):
            process.wait_until(lambda process=process: self.is_member(process), "joining")
        return informer, worker

    def spawn(self, role, argv, cwd=ROOT, **env):
        """With another checkout as `cwd`, the process runs that one's code."""
        name = f"{role}-{len(self.processes)}"
        process = Process(
            name, [sys.executable, *argv], env=self.env | env, cwd=cwd, log=self.directory / f"{name}.log"
        )
        self.processes.append(process)
        return process.start()

    def informer(self, **env):
        return self.spawn("informer", ["manage.py", "runinformers"], **env)

    def worker(self, pool="threads", concurrency=4, **env):
        return self.spawn(
            "worker", ["-m", "celery", "-A", "config", "worker", "-P", pool, "-c", str(concurrency)], **env
        )

    def manage(self, *arguments, cwd=ROOT, **env):
        return subprocess.run(
            [sys.executable, "manage.py", *arguments],
            cwd=cwd,
            env=self.env | env,
            capture_output=True,
            text=True,
            timeout=90,
        )

    def logs(self):
        return "\n".join(process.output() for process in self.processes)

    def notes(self, name=None, what="run"):
        path = self.directory / "journal"
        lines = [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []
        return [line for line in lines if what in (None, line["what"]) and name in (None, line.get("name"))]

    def open(self, latch):
        (self.directory / f"latch-{latch}").touch()

    def writes(self, since=0):
        """The operator's write requests, from the `since`th request on."""
        return [request for request in self.proxy.requests[since:] if request.method != "GET"]

    # Redis

    @cached_property
    def store(self):
        where = ("REDIS_URL", "OPERATOR_PREFIX", "OPERATOR_SENTINEL_MASTER")
        return Store(read_settings({}, {name: self.env.get(name) for name in where}))

    def overview(self):
        try:
            return read_overview(self.store)
        except StoreError:
            return Overview()

    def is_member(self, process):
        return any(f"-{process.pid}-" in name for name in self.overview().processes)

    def record(self, controller, name, namespace=None):
        """The fields of one primary's `Record` that are set, with `now`, `gated` and `history`. {} if it has none."""
        key = f"{self.namespace if namespace is None else namespace}/{name}"
        spec = self.spec(controller)
        try:
            found = spec and views.primaries(self.store, spec, [key], detail=True).get(key)
        except StoreError:
            return {}
        if not found:
            return {}
        history = [set_fields(entry) for entry in found.history]
        return set_fields(found.record) | {"now": found.now, "gated": found.gated, "history": history}

    def reaches(self, controller, name, state, namespace=None, timeout=PATIENCE):
        def check():
            record = self.record(controller, name, namespace)
            return record.get("state") == state and record

        return until(check, f"{name} to be {state}", timeout)

    def spec(self, controller):
        """The one that is in force, or None."""
        entry = self.overview().controllers.get(controller)
        return entry and entry.spec

    def source_ref(self, controller, name):
        spec = self.spec(controller)
        return spec and next((ref for ref in spec.sources if ref.name == name), None)

    def source(self, controller, name):
        ref = self.source_ref(controller, name)
        return self.overview().source(ref) if ref else SourceOverview()

    def lose_redis_state(self):
        """As a flush would, without harming other tests' keys."""
        client = redis.Redis.from_url(self.env["REDIS_URL"])
        client.eval(
            "for _, key in ipairs(redis.call('KEYS', ARGV[1])) do redis.call('DEL', key) end",
            0,
            f"{self.store.space.root}*",
        )

    # The cluster

    def resource(self, api_version, kind):
        if (api_version, kind) not in self._resources:
            self._resources[api_version, kind] = until(
                lambda: self.kube.resource(api_version, kind), f"{kind} to be served"
            )
        return self._resources[api_version, kind]

    def install(self, *manifests):
        return install(self.kube, manifests, manager="test", namespace=self.namespace)

    def create_namespace(self, name, **labels):
        return self.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}})

    def create(self, manifest):
        resource = self.resource(manifest["apiVersion"], manifest["kind"])
        namespace = manifest["metadata"].get("namespace", self.namespace)
        return self.kube.create(resource, namespace, manifest, manager="test").object

    def widget(self, name, metadata=None, **spec):
        metadata = {"name": name, **(metadata or {})}
        return self.create({"apiVersion": Widget.api_version, "kind": "Widget", "metadata": metadata, "spec": spec})

    def get(self, kind, name, namespace=None):
        return self.kube.get(self.resource(kind.api_version, kind.kind), namespace or self.namespace, name)

    def list(self, kind, selector="", namespace=None):
        return self.kube.list_all(self.resource(kind.api_version, kind.kind), namespace or self.namespace, selector)[0]

    def patch(self, kind, name, patch, namespace=None, **options):
        resource = self.resource(kind.api_version, kind.kind)
        options = {"manager": "test", **options}
        return self.kube.merge_patch(resource, namespace or self.namespace, name, patch, **options).object

    def delete(self, kind, name, namespace=None):
        return self.kube.delete(self.resource(kind.api_version, kind.kind), namespace or self.namespace, name)

    def condition(self, kind, name, type="Ready", namespace=None):
        conditions = (self.get(kind, name, namespace) or {}).get("status", {}).get("conditions", [])
        return next((one for one in conditions if one["type"] == type), {})

    def becomes_ready(self, name, kind=Widget, namespace=None, timeout=PATIENCE):
        """Wait until the status says Ready for the current generation, and return the object."""

        def check():
            obj = self.get(kind, name, namespace)
            status = obj.get("status", {})
            ready = any((one["type"], one["status"]) == ("Ready", "True") for one in status.get("conditions", []))
            return ready and status.get("observedGeneration") == obj["metadata"]["generation"] and obj

        return until(check, f"{name} to be Ready", timeout)
