"""A test's side of one source of `operators.py`: the system behind it, and the primaries that read it."""

import json

from operator_app.store.decisions import request_refresh
from tests.support.journal import Widget
from tests.support.rig import until

EVERYWHERE = ["informer", "worker"]
NEVER = 3600  # A period so long that the clock explains no fetch in a test.


class Origin:
    def __init__(self, rig, name, type, **options):
        self.rig, self.name = rig, name
        self._turn = 0
        rig.env["OPERATOR_MODULES"] = "tests.external.operators"
        rig.env["SOURCES"] = json.dumps(json.loads(rig.env.get("SOURCES", "{}")) | {name: [type, options]})
        self.set({})

    def set(self, values, **behaviour):
        draft = self.rig.directory / "draft"
        draft.write_text(json.dumps({"values": values, **behaviour}))
        draft.replace(self.rig.directory / f"origin-{self.name}")

    def refresh(self):
        assert request_refresh(self.rig.store, self.rig.source_ref(self.name, self.name).id)

    def fetches(self, **facts):
        return [one for one in self.rig.notes(self.name, "fetch") if facts.items() <= one.items()]

    def polls(self, more, **facts):
        """Wait until that many further fetches have begun."""
        before = len(self.fetches(**facts))
        until(lambda: len(self.fetches(**facts)) >= before + more, f"{more} more fetches")

    def shown(self):
        return self.rig.source(self.name, self.name)

    def reaches(self, state):
        def check():
            scope = self.shown().stored.scope("")
            return scope.state == state and scope

        return until(check, f"{self.name} to be {state}")

    def reader(self, name, *keys, **spec):
        """A primary that reads those keys, or with none the whole source."""
        self.rig.widget(name, {"labels": {"reads": self.name}}, **spec, **({"keys": keys} if keys else {}))

    def seen(self, reader):
        return [run["seen"] for run in self.rig.notes(reader)]

    def sees(self, reader, values):
        """Wait until the reader's last run has seen that, and has ended."""
        until(lambda: self.seen(reader)[-1:] == [values], f"{reader} to see {values!r:.200}")
        self.rig.reaches(self.name, reader, "ready")

    def poke(self, reader, **spec):
        self._turn += 1
        self.rig.patch(Widget, reader, {"spec": {"turn": self._turn, **spec}})

    def run_again(self, reader, **spec):
        """Edit the reader, and return what the first run after that saw."""
        self.poke(reader, **spec)
        runs = until(lambda: [run for run in self.rig.notes(reader) if run.get("turn") == self._turn], "a run")
        self.rig.reaches(self.name, reader, "ready")
        return runs[0]["seen"]
