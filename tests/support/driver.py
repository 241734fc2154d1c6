"""Drives an operator made of `scripted` controllers."""

import json
import secrets
import sqlite3
import textwrap
from contextlib import closing, contextmanager

from operator_app.core.names import OWNER_ANNOTATION, PAUSE_ANNOTATION
from operator_app.kube.resource import is_builtin_group
from operator_app.store import views
from operator_app.store.decisions import in_force, request_relist
from tests.support.journal import ConfigMap, Widget
from tests.support.rig import until
from tests.support.scripted import manifest

IMPORTS = "from tests.support.scripted import *\n"


def of(resource, name=None):
    return lambda request: request.resource == resource and name in (None, request.name)


def writing(resource, name=None):
    return lambda request: request.method != "GET" and of(resource, name)(request)


def mark_of(obj):
    return json.loads(obj["metadata"]["annotations"][OWNER_ANNOTATION])


def start(rig, source, **options):
    return rig.start(IMPORTS + textwrap.dedent(source), **options)


def add_namespace(rig, suffix):
    """Before the operator starts: one more namespace for it to watch."""
    name = f"{rig.namespace}-{suffix}"
    rig.create_namespace(name)
    rig.env["OPERATOR_NAMESPACES"] += f",{name}"
    return name


def decide(rig, statement, *values):
    """Write a decision to SQL, and wait until it is in force."""
    with closing(sqlite3.connect(rig.directory / "db.sqlite3", timeout=30)) as database, database:
        database.execute(statement, values)
        database.execute("UPDATE operator_app_installation SET version = version + 1")
        [(version,)] = database.execute("SELECT version FROM operator_app_installation")
    # The informer raises the version too, whenever it saves what runs have pruned.
    until(lambda: (in_force(rig.store).version or 0) >= version, "the decision to take effect")


def switch(rig, controller, source, *, enabled):
    statement = (
        "INSERT OR REPLACE INTO operator_app_sourceswitch"
        " (controller, source, enabled, reason, decided_by, decided_at) VALUES (?, ?, ?, '', 'test', datetime())"
    )
    decide(rig, statement, controller, source, enabled)


@contextmanager
def writes_held(rig, controller, source):
    statement = (
        "INSERT INTO operator_app_writehold (controller, source, reason, decided_by, decided_at)"
        " VALUES (?, ?, '', 'test', datetime())"
    )
    decide(rig, statement, controller, source)
    try:
        yield
    finally:
        decide(rig, "DELETE FROM operator_app_writehold")


def pause(primary, *, paused):
    statement = (
        "INSERT INTO operator_app_pause (controller, key, reason, decided_by, decided_at)"
        " VALUES (?, ?, '', 'test', datetime())"
        if paused
        else "DELETE FROM operator_app_pause WHERE controller = ? AND key = ?"
    )
    decide(primary.rig, statement, primary.controller, f"{primary.namespace}/{primary.name}")


def relist(rig, controller, kind):
    source = rig.source_ref(controller, kind.name).id
    before = views.counts(rig.store).get("relists", source)
    assert request_relist(rig.store, source)
    until(lambda: views.counts(rig.store).get("relists", source) != before, "the relist")


def catch_up(rig, controller, kind):
    """Return once the informer has stored every event of that kind so far."""
    sentinel = manifest(kind, f"sentinel-{secrets.token_hex(4)}", {"annotations": {PAUSE_ANNOTATION: "true"}})
    sentinel["metadata"]["labels"] = {requirement.key: "" for requirement in kind.selector.requirements}
    catch_up_with(rig, controller, kind, rig.create(sentinel))


def catch_up_with(rig, controller, kind, obj, scope=None):
    version = int(obj["metadata"]["resourceVersion"])

    def watermark():
        return int(
            rig.source(controller, kind.name).stored.scope(rig.namespace if scope is None else scope).watermark or 0
        )

    until(lambda: watermark() >= version, f"the watch of {kind.kind} to catch up")


class Primary:
    """One primary of one controller. By convention its children's names start with its own."""

    def __init__(self, rig, controller="plain", kind=Widget, *, name=None, namespace=None):
        self.rig = rig
        self.controller = controller
        self.kind = kind
        self.name = name or f"p{secrets.token_hex(4)}"
        self.namespace = rig.namespace if namespace is None else namespace
        self._edition = None

    def give(self, code="", **scripts):
        """Create or edit the primary so that it runs `code`."""
        self._edition = secrets.token_hex(4)
        scripts = {name: textwrap.dedent(text) for name, text in {self.controller: code, **scripts}.items()}
        scripts["edition"] = self._edition
        metadata = {"labels": {requirement.key: "" for requirement in self.kind.selector.requirements}}
        if not is_builtin_group(self.kind.group):
            fields = {"spec": scripts}
        else:
            fields, metadata["annotations"] = {}, {"scripts": json.dumps(scripts)}
        if self.get():
            return self.patch({"metadata": metadata, **fields})
        place = {"namespace": self.namespace} if self.namespace else {}
        return self.rig.create(manifest(self.kind, self.name, metadata | place, **fields))

    def run(self, code="", state="ready", **scripts):
        """`give`, then wait until that code has run and left the primary in `state`. Returns its record."""
        self.give(code, **scripts)
        self.started()
        return self.reaches(state)

    def started(self):
        until(lambda: any(run["edition"] == self._edition for run in self.runs()), f"{self.name} to run")

    def reaches(self, state):
        try:
            return self.rig.reaches(self.controller, self.name, state, self.namespace)
        except AssertionError as error:
            raise AssertionError(f"{error} Its record: {self.record()}") from None

    def catch_up(self, *kinds, state="ready"):
        """Wait until all events so far have had their effect, those of the runs that they cause included."""
        runs = None
        while runs != len(self.runs()):
            self.reaches(state)
            runs = len(self.runs())
            for kind in kinds or (ConfigMap, self.kind):
                catch_up(self.rig, self.controller, kind)
            self.reaches(state)

    def record(self):
        return self.rig.record(self.controller, self.name, self.namespace)

    def runs(self):
        return self.rig.notes(self.name, self.controller)

    def saw(self):
        return [line["value"] for line in self.rig.notes(self.name, "saw")]

    def sees(self, value):
        until(lambda: self.saw()[-1:] == [value], f"{self.name} to see {value!r}")

    def writes(self, since=0):
        """Those to the primary and its children, as "METHOD resource[/status]"."""
        return [
            f"{request.method} {request.resource}/{request.subresource}".rstrip("/")
            for request in self.rig.writes(since)
            if self.name in request.path or self.name.encode() in request.body
        ]

    def reads(self):
        """The API requests for the primary or one of its children."""
        return [one.path for one in self.rig.proxy.requests if one.method == "GET" and self.name in one.path]

    def get(self):
        return self.rig.get(self.kind, self.name, self.namespace)

    def patch(self, patch, **options):
        return self.rig.patch(self.kind, self.name, patch, self.namespace, **options)

    def delete(self):
        self.rig.delete(self.kind, self.name, self.namespace)

    def is_deleted(self):
        return until(lambda: not self.get(), f"{self.name} to be gone")

    def finalizers(self):
        return self.get()["metadata"].get("finalizers", [])

    def condition(self, type="Ready"):
        return self.rig.condition(self.kind, self.name, type, self.namespace)

    def child(self, suffix="", kind=ConfigMap, namespace=None):
        return self.rig.get(kind, self.name + suffix, namespace)

    def edit_child(self, patch, kind=ConfigMap):
        return self.rig.patch(kind, self.name, patch)
