"""Releases during a round. A revision whose name starts with "bad" no longer applies each primary's data."""

import time
from contextlib import suppress
from typing import NamedTuple

from operator_app.store import rollouts
from operator_app.store.errors import StoreError
from tests.support.rig import until

FIRST = "good-0"
PATIENCE = 120
_DECIDE = """
from operator_app.apps import project_manager
from operator_app.operations import held_prunes, rollouts
from operator_app.operations.audit import Actor
from operator_app.operations.snapshot import Snapshot
{}(Snapshot(project_manager()), Actor("test"), "widgets")
"""


class Overlap(NamedTuple):
    """A time in which both revisions had a worker, and nobody handed primaries back."""

    start: float
    end: float
    old: str
    new: str


class Releases:
    def __init__(self, rig, workers):
        self.revision = FIRST
        self.overlaps = []
        self.violations = []
        self.approved_at = float("inf")
        self._rig = rig
        self._workers = workers

    def release(self, quality, if_halted):
        """`if_halted` is what a person then does: "promote", "abort", or "stop" the new worker."""
        old, new, start = self.revision, f"{quality}-{len(self.overlaps) + 1}", time.time()
        worker = self._rig.worker("threads", 3, OPERATOR_REVISION=new)
        with suppress(AssertionError):
            until(lambda: self._state(new) in ("halted", "done"), timeout=PATIENCE)
        time.sleep(1.5)  # So that both revisions run for a while.
        state = until(lambda: self._state(new), "Redis to show the rollout", PATIENCE)
        self.overlaps.append(Overlap(start, time.time(), old, new))
        if state not in ("halted", "done"):
            self.violations.append(f"stuck: the rollout of {new} is {state} after {PATIENCE} s")
        elif state == "done" and (quality, old[:4]) == ("bad", "good"):
            self.violations.append(f"not halted: {new} went all the way")
        if state != "done" and if_halted != "stop":
            until(lambda: self._decide(f"rollouts.{if_halted}"), f"SQL to take the {if_halted}", PATIENCE)
        if state == "done" or if_halted == "promote":
            self._replace_workers(new)
        worker.stop(20)

    def approve_all(self):
        self.approved_at = min(self.approved_at, time.time())
        assert self._decide("held_prunes.approve")

    def _replace_workers(self, revision):
        self.revision = revision
        for worker in self._workers:
            worker.env["OPERATOR_REVISION"] = revision
            worker.restart(timeout=20)
        until(lambda: all(map(self._rig.is_member, self._workers)), "the new workers to join", PATIENCE)

    def _state(self, revision):
        """None while Redis cannot tell."""
        with suppress(StoreError):
            for election in rollouts.elections(self._rig.store):
                if election.controller == "widgets" and self._rig.overview().is_open:
                    return election.progress.state if election.progress.revision == revision else "not started"
        return None

    def _decide(self, function):
        return self._rig.manage("shell", "-c", _DECIDE.format(function)).returncode == 0
