"""An operator whose controllers select their namespaces by label, and the tenants that come and go under it."""

import secrets

from tests.support.driver import IMPORTS, Primary
from tests.support.journal import ConfigMap, Widget
from tests.support.rig import until
from tests.support.scripted import Namespace

OPERATOR = f"""{IMPORTS}
import os

OURS = {{"tenant-of": os.environ["OPERATOR_PREFIX"]}}
scripted("plain", Widget, globals(), namespaces=OURS, owns=[ConfigMap], cleanup=True)
"""
FINALIZER = "operator-app.io/plain"
CHILD = "ctx.apply(config_map(ctx.name))"


class Tenant:
    """A new namespace."""

    def __init__(self, rig, *, joined=True):
        self.rig = rig
        self.name = f"{rig.namespace}-{secrets.token_hex(3)}"
        rig.create_namespace(self.name, **({"tenant-of": rig.namespace} if joined else {}))

    def join(self):
        self.rig.patch(Namespace, self.name, {"metadata": {"labels": {"tenant-of": self.rig.namespace}}})

    def leave(self):
        self.rig.patch(Namespace, self.name, {"metadata": {"labels": {"tenant-of": None}}})

    def primary(self, controller="plain", kind=Widget):
        return Primary(self.rig, controller, kind, namespace=self.name)

    def served(self, code=CHILD, **scripts):
        """A new primary, once it is ready."""
        primary = self.primary()
        primary.run(code, **scripts)
        return primary

    def child_of(self, primary):
        return self.rig.get(ConfigMap, primary.name, self.name)

    def is_watched(self, controller="plain"):
        live = self.rig.overview().controllers.get(controller)
        return bool(live) and self.name in live.namespaces.watched

    def is_forgotten(self, controller="plain"):
        """Wait until it has left, its finalizers are released and its watches are closed."""

        def check():
            overview = self.rig.overview()
            live = overview.controllers.get(controller)
            is_known = live and overview.is_open and live.spec.namespace_source in {"", *live.synced}
            return is_known and self.name not in {*live.namespaces.watched, *live.leaving} and not self.watches()

        return until(check, f"{self.name} to be forgotten")

    def watches(self):
        return [request for request in self.rig.proxy.open_watches() if request.namespace == self.name]

    def requests(self, since=0):
        return [request for request in self.rig.proxy.requests[since:] if request.namespace == self.name]

    def writes(self, since=0):
        """As "METHOD resource[/status]"."""
        writes = (request for request in self.requests(since) if request.method != "GET")
        return [f"{one.method} {one.resource}/{one.subresource}".rstrip("/") for one in writes]

    def forbidden(self, resource=None):
        """While it is entered, the operator has no right to that resource here, or to any."""
        return self.rig.proxy.refuse(lambda one: one.namespace == self.name and resource in (None, one.resource), 403)

    def switch(self, web, enabled, controller="plain", reason=None):
        path = f"controllers/{controller}/namespaces/{self.name}/"
        return web.call("PATCH", path, {"enabled": enabled, "reason": reason})

    def reaches(self, web, state, controller="plain"):
        """Its row in REST, once it is in that state."""
        path = f"controllers/{controller}/namespaces/{self.name}/"
        return until(lambda: (row := web.get(path))["state"] == state and row, f"{self.name} to be {state}")


def start(rig, source=OPERATOR, **options):
    rig.env["OPERATOR_NAMESPACES"] = ""
    return rig.start(source, **options)
