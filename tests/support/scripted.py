"""Imported by the operators under test. Each primary carries the code of its run, so tests can share one operator."""

import json

import operator_app
from operator_app import Controller, Kind, LeakyBucket
from tests.support import journal

Deployment = Kind("apps/v1", "Deployment")
Service = Kind("v1", "Service")
Namespace = Kind("v1", "Namespace")
ClusterRole = Kind("rbac.authorization.k8s.io/v1", "ClusterRole")
Event = Kind("v1", "Event")


def scripted(name, kind, scope, *, cleanup=False, **options):
    """A controller that runs the code filed under its name, with all of `scope` at hand."""
    controller = Controller(name, kind, rate_limit=LeakyBucket(1000, 1000), **options)

    def handler(role):
        def handle(obj, ctx):
            scripts = obj.get("spec") or json.loads(obj["metadata"].get("annotations", {}).get("scripts", "{}"))
            journal.note(ctx, role, edition=scripts.get("edition"))

            def saw(value):
                journal.note(ctx, "saw", value=value)

            names = {**vars(operator_app), **vars(journal), **globals(), **scope, "saw": saw}
            body = "".join(f"\n {line}" for line in scripts.get(role, "").splitlines())
            exec(f"def script(obj, ctx):\n pass{body}", names)
            return names["script"](obj, ctx)

        return handle

    controller.reconcile(handler(name))
    if cleanup:
        controller.cleanup(handler("cleanup"))
    return controller


def manifest(kind, name, metadata=None, **fields):
    return {"apiVersion": kind.api_version, "kind": kind.kind, "metadata": {"name": name, **(metadata or {})}, **fields}
