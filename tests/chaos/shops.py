"""Rows that users keep changing during a round. Each has one child named for its pk, and one for its key."""

import json
import threading
import time
from collections import defaultdict
from contextlib import suppress
from datetime import datetime

from tests.rows.shops import Shops
from tests.support.journal import ConfigMap

SLUGS = [f"shop{index}" for index in range(8)]
LASTING = ["lasting0", "lasting1"]  # So that an emptied table always had several rows.
_ROW = "Store.objects.filter(pk=pk)"
_SAVE = f"row = {_ROW}.get(); vars(row).update(fields); row.save()"
_APPROVE = """
from operator_app.apps import project_manager
from operator_app.operations import audit, held_prunes, snapshot
held_prunes.approve(snapshot.Snapshot(project_manager()), audit.Actor("test"), "shops")
"""


class ChaosShops(Shops):
    """Call `open` once the rig's environment is complete."""

    def __init__(self, rig):
        super().__init__(rig)
        self.namespace = f"{rig.namespace}-shops"
        self.lock = threading.Lock()  # There is one process to do it all.
        self._pks = []
        self._deleted = {}  # By pk, when a user asked for that.
        self._keys = defaultdict(set)  # The pks that have had each slug.
        self._approved_at = float("inf")
        rig.create_namespace(self.namespace)

    def open(self):
        self.rig.env |= {"DJANGO_SETTINGS_MODULE": "tests.rows.shop.settings", "SHOPS": ""}
        self.migrate()
        for slug in LASTING:
            self.add(slug, place=self.namespace)

    def act(self, roll):
        """One user's action. It does nothing while the table is away."""
        slug, text, pk = roll.choice(SLUGS), str(roll.random()), roll.choice(self._pks or [0])
        weights = {"add": 2, "save": 4, "update": 2, "rename": 1, "close": 1, "undo": 1, "delete": 1, "sql": 0.5}
        with self.lock, suppress(AssertionError):
            match action := roll.choices([*weights], [*weights.values()])[0]:
                case "add" if len(self._pks) < len(SLUGS):
                    self._pks.append(self.add(slug, text=text, place=self.namespace))
                    self._keys[slug].add(self._pks[-1])
                case "save" | "close":
                    self.do(_SAVE, pk=pk, fields={"text": text, "is_open": action == "save"})
                case "update":
                    self.do(f"{_ROW}.update(text=text)", pk=pk, text=text)
                case "rename":
                    self.do(_SAVE, pk=pk, fields={"slug": slug})
                    self._keys[slug].add(pk)
                case "undo":
                    self.do(f"with transaction.atomic(): {_ROW}.delete(); transaction.set_rollback(True)", pk=pk)
                case "delete" | "sql" if pk:
                    asked_at = time.time()
                    self.delete(pk) if action == "delete" else self.sql(f"DELETE FROM shop_store WHERE id = {pk}")
                    self._deleted[pk] = asked_at  # Only now, since the database may have refused.
                    self._pks.remove(pk)

    def forget_vanished(self):
        """As if ten minutes had passed, so that deletions are not held for all of a round."""
        with self.lock, suppress(AssertionError):
            self.do("RowRecord.objects.exclude(vanished_at=None).update(vanished_at=1)")

    def give_distinct_keys(self):
        for slug, pk in zip(SLUGS, self._pks, strict=False):
            self._keys[slug].add(pk)
            self.save(pk, slug=slug, is_open=True)

    def delete_all(self):
        for pk in self.do("[*Store.objects.values_list('pk', flat=True)]"):
            self._deleted.setdefault(pk, time.time())
        self._keys |= {slug: {*self._deleted} for slug in LASTING}
        self.do("Store.objects.all().delete()")

    def unconverged_after_approving(self):
        self._approved_at = min(self._approved_at, time.time())
        self.do(_APPROVE)
        wanted = {}
        for pk, slug, text, status in self.do("[*Store.objects.values_list('pk', 'slug', 'text', 'state')]"):
            wanted |= {f"row-{pk}": text, slug: text}
            if status.get("text") != text or [one["status"] for one in status["conditions"]] != ["True"]:
                yield f"unconverged: the row {pk} has the status {status}"
        found = {one["metadata"]["name"]: one["data"]["text"] for one in self.rig.list(ConfigMap, "", self.namespace)}
        for name in sorted({name for name, _ in wanted.items() ^ found.items()}):
            yield f"unconverged: {name} holds {found.get(name)}, not {wanted.get(name)}"
        cleaned = {line["pk"] for line in self.rig.notes(what="row cleanup")}
        for pk in {line["pk"] for line in self.rig.notes(what="row")} & self._deleted.keys() - cleaned:
            yield f"not cleaned up: the row {pk} had run when it was deleted"

    def violations(self):
        for line in self.rig.notes(what="row cleanup"):
            if not self._was_deleted(line["pk"], line["time"]):
                yield f"wrongly cleaned up: the row {line['pk']} at {line['time']}"
        for at, name in self._deletes():
            pks = [int(name.removeprefix("row-"))] if name.startswith("row-") else self._keys[name]
            is_approved = name in SLUGS and at > self._approved_at
            if not (is_approved or any(self._was_deleted(pk, at) for pk in pks)):
                yield f"wrongly deleted: {name} at {at}"

    def _was_deleted(self, pk, by):
        return self._deleted.get(pk, by) < by

    def _deletes(self):
        for line in self.rig.sandbox.audit_log.read_text().splitlines():
            with suppress(ValueError):  # The server was killed in the middle of a line.
                event = json.loads(line)
                if event["verb"] == "delete" and event["objectRef"].get("namespace") == self.namespace:
                    at = datetime.fromisoformat(event["requestReceivedTimestamp"]).timestamp()
                    yield at, event["objectRef"]["name"]
