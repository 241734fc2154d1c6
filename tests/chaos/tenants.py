"""Namespaces that come and go during a round, with guests in them: primaries that have a child and a finalizer."""

import json
import sqlite3
from contextlib import closing, suppress

from operator_app import ApiError, Kind
from tests.support.journal import ConfigMap, config_map
from tests.support.rig import until

Namespace = Kind("v1", "Namespace")
GUESTS = ("guest0", "guest1")
FINALIZER = "operator-app.io/guests"


class Tenants:
    def __init__(self, rig):
        self.rig = rig
        self.names = [f"{rig.namespace}-tenant{index}" for index in range(3)]
        self.deleted = {}  # By the uid of each guest that a user deleted: whether it had the finalizer then.
        for name in self.names:
            rig.create_namespace(name, tenant="yes")

    def act(self, roll):
        """One user's action. It may raise `ApiError`."""
        name, namespace, text = roll.choice(GUESTS), roll.choice(self.names), {"text": str(roll.random())}
        match roll.choices(["label", "create", "edit", "delete"], [1, 3, 2, 1])[0]:
            case "label":
                self.label(namespace, roll.random() < 0.7)
            case "create":
                self.rig.create(config_map(name, text, namespace=namespace, labels={"guest": ""}))
            case "edit":
                self.rig.patch(ConfigMap, name, {"data": text}, namespace)
            case "delete":
                self._delete(name, namespace)

    def label(self, namespace, joined):
        self.rig.patch(Namespace, namespace, {"metadata": {"labels": {"tenant": "yes" if joined else None}}})

    def switch(self, namespace, enabled):
        """As the admin would. It does nothing while the database is broken."""
        path, table = self.rig.directory / "db.sqlite3", "operator_app_namespaceswitch"
        with suppress(sqlite3.OperationalError), closing(sqlite3.connect(path, timeout=30)) as database, database:
            database.execute("UPDATE operator_app_installation SET version = version + 1")
            database.execute(f"DELETE FROM {table} WHERE namespace = ?", [namespace])
            if enabled is not None:
                database.execute(
                    f"INSERT INTO {table} (controller, namespace, enabled, reason, decided_by, decided_at)"
                    " VALUES ('guests', ?, ?, '', 'test', datetime())",
                    [namespace, enabled],
                )

    def settle(self):
        """The first one leaves for good, and the others join."""
        for name in self.names:
            self.switch(name, None)
            until(lambda name=name: self._has_labelled(name, name != self.names[0]), "the API server")

    def unconverged(self):
        for namespace in self.names:
            for guest in self.rig.list(ConfigMap, "guest", namespace):
                metadata, name = guest["metadata"], f"{namespace}/{guest['metadata']['name']}"
                is_finalized = FINALIZER in metadata.get("finalizers", ())
                if namespace == self.names[0]:
                    if is_finalized:
                        yield f"stranded: {name} keeps its finalizer, though its namespace has left"
                elif "deletionTimestamp" in metadata or not is_finalized:
                    yield f"unconverged: {name} has the metadata {metadata}"
                elif (self._child_of(guest) or {}).get("data") != guest["data"]:
                    yield f"unconverged: the child of {name} is {self._child_of(guest)}"

    def violations(self):
        """A guest always applies its child, so the operator has no reason to delete anything here."""
        for line in self.rig.sandbox.audit_log.read_text().splitlines():
            with suppress(ValueError):  # The server was killed in the middle of a line.
                event = json.loads(line)
                if event["verb"] == "delete" and event["objectRef"].get("namespace") in self.names:
                    yield f"wrongly deleted: {event['requestURI']}"
        for uid in self._cleaned_up() - self.deleted.keys():
            yield f"wrongly cleaned up: the guest {uid} was never deleted"

    def missed_cleanups(self):
        for uid in {uid for uid, was_finalized in self.deleted.items() if was_finalized} - self._cleaned_up():
            yield f"not cleaned up: the guest {uid} had the finalizer when it was deleted"

    def _cleaned_up(self):
        return {line["uid"] for line in self.rig.notes(what="guest cleanup")}

    def _child_of(self, guest):
        metadata = guest["metadata"]
        return self.rig.get(ConfigMap, f"child-{metadata['uid']}", metadata["namespace"])

    def _delete(self, name, namespace):
        if guest := self.rig.get(ConfigMap, name, namespace):
            uid = guest["metadata"]["uid"]
            self.deleted.setdefault(uid, False)  # The answer may be lost.
            answer = self.rig.delete(ConfigMap, name, namespace)
            self.deleted[uid] |= FINALIZER in answer["metadata"].get("finalizers", ())

    def _has_labelled(self, namespace, joined):
        with suppress(ApiError):
            self.label(namespace, joined)
            return True
