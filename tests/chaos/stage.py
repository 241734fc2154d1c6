"""One round: two informers and two workers, faults one after another, then the verdict."""

import json
import os
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

import redis

from operator_app import ApiError
from operator_app.sandbox import free_port
from tests.chaos import checker
from tests.chaos.faults import FAULTS
from tests.chaos.releases import FIRST, Releases
from tests.chaos.sabotage import scripts_without
from tests.chaos.world import World
from tests.support.journal import ConfigMap, Widget
from tests.support.rig import until

RECOVERY = 120
OVERLAP = 0.4


@dataclass
class Verdict:
    violations: list
    faults: Counter
    runs: int
    actions: int


def schedule(seed, count, sentinel=False):
    """Groups of faults that happen together. Every kind comes up before any comes up again."""
    roll, names, groups = random.Random(seed), [], []
    kinds = sorted(name for name, fault in FAULTS.items() if fault.sentinel in (None, sentinel))
    while len(names) < count:
        names += roll.sample(kinds, len(kinds))
    for name in names[:count]:
        last = groups[-1] if groups else []
        if len(last) == 1 and FAULTS[last[0]].part != FAULTS[name].part and roll.random() < OVERLAP:
            last.append(name)
        else:
            groups.append([name])
    return groups


class Stage:
    """Needs a rig on a sandbox of its own, with the audit log on."""

    def __init__(self, rig, seed, without=None, say=print, sentinels=None):
        self.rig = rig
        self.world = World(rig, seed)
        self.sentinels = sentinels
        self.unused_port = free_port()
        self._seed = seed
        self._say = say
        self._faults = Counter()
        self._violations = []
        self._started, self._read_up_to = [], 0
        self._logged_before = {}  # By process, the length of its log when it was last started.
        namespaces = [rig.namespace, self.world.far, self.world.shops.namespace, *self.world.tenants.names]
        rig.env |= {
            "OPERATOR_MODULES": "tests.chaos.operators",
            "OPERATOR_NAMESPACES": ",".join(namespaces),
            "OPERATOR_REVISION": FIRST,
            "OPERATOR_PAGE_SIZE": "10",
            "OPERATOR_API_QPS": "100",
            "CHAOS_SCRIPTS": str(scripts_without(without, rig.directory)) if without else "",
        }
        if sentinels:
            rig.env |= {"REDIS_URL": sentinels.url, "OPERATOR_SENTINEL_MASTER": sentinels.master_name}
        self.world.shops.open()
        self.informers = [rig.informer(), rig.informer()]
        self.workers = [rig.worker("threads", 4), rig.worker("prefork", 3)]
        self.releases = Releases(rig, self.workers)
        until(lambda: all(map(rig.is_member, self.informers + self.workers)), "all to join", RECOVERY)

    @property
    def redis(self):
        return redis.Redis.from_url(self.sentinels.master.url if self.sentinels else self.rig.sandbox.redis_url)

    def inject(self, groups):
        with self.world.busy():
            for group in groups:
                self._await_runs()
                self.world.shops.forget_vanished()
                if self.sentinels:
                    self.sentinels.follow()
                self._say(f"{time.time():.1f} {' + '.join(group)}")
                self._faults.update(group)
                rolls = [random.Random(f"{self._seed} {self._faults.total()} {name}") for name in group]
                with ThreadPoolExecutor() as pool:
                    list(pool.map(lambda name, roll: FAULTS[name].inject(self, roll), group, rolls))
            self._await_runs()

    def judge(self):
        runs, writes = checker.read_runs(self.rig), checker.read_writes(self.world)
        violations = [
            *self._violations,
            *self.releases.violations,
            *checker.unsynced_runs(runs, self.world),
            *checker.overlapping_runs(runs),
            *checker.overfull_buckets(runs),
            *checker.doubled_children(runs, writes, self.world),
            *checker.wrong_deletes(runs, writes, self.world),
            *checker.deleted_while_held(runs, writes, self.releases.approved_at),
            *checker.shared_primaries(runs, self.releases.overlaps),
            *self.world.tenants.violations(),
            *self.world.shops.violations(),
        ]
        return Verdict(violations, self._faults, len(runs), self.world.actions.total())

    def start(self, process):
        self._logged_before[process] = len(process.output())
        process.start()

    def busy_worker(self, roll):
        """A worker that has just begun a slow run, or any if none begins."""
        seen = len(self._starts())

        def just_begun():
            for line in self._starts()[seen:]:
                if line["work"] >= 0.5 and time.time() - line["time"] < 0.3:
                    with suppress(ProcessLookupError):
                        return next((one for one in self.workers if one.pid == os.getpgid(line["pid"])), None)

        with suppress(AssertionError):
            return until(just_begun, timeout=10)
        return roll.choice(self.workers)

    def _starts(self):
        """Read as it grows, since a long round's journal is large."""
        with (self.rig.directory / "journal").open("ab+") as journal:
            journal.seek(self._read_up_to)
            text = journal.read().rpartition(b"\n")
        self._read_up_to += len(text[0] + text[1])
        self._started += [line for line in map(json.loads, text[0].splitlines()) if line["what"] == "start"]
        return self._started

    def _await_runs(self):
        """Each fault meets an operator that is at work."""
        seen = len(self._starts())

        def is_at_work():
            self._restart_exited()
            return len(self._starts()) >= seen + 12

        try:
            until(is_at_work, timeout=RECOVERY)
        except AssertionError:
            self._violations.append(f"stuck: no runs for {RECOVERY} s, until {time.time():.1f}")

    def _restart_exited(self):
        """As Kubernetes would. Only an informer that finds Redis unusable at its start is meant to exit."""
        for process in self.informers + self.workers:
            if not process.running:
                said = process.output()[self._logged_before.get(process, 0) :]
                if process in self.workers or "started, revision" in said or "CommandError: Redis at" not in said:
                    self._violations.append(f"died: {process.name} ended by itself: {said[-1500:]}")
                self.start(process)

    def wind_down(self):
        """Let everything converge, then delete it all."""
        if self.releases.revision.startswith("bad"):
            self.releases.release("good", "promote")
        self.world.tenants.settle()
        self._eventually(self._unconverged_after_approving)
        self._eventually(self.world.tenants.unconverged)
        self._violations += self.world.tenants.missed_cleanups()
        for change in (self.world.shops.give_distinct_keys, self.world.shops.delete_all):
            change()
            self._eventually(self.world.shops.unconverged_after_approving)
        self.world.count_generated_children()
        for widget in self.rig.list(Widget):
            with suppress(ApiError):
                self.world.delete_primary(widget["metadata"]["name"])
        # A garbage collector that has just restarted takes half a minute to learn of the CRD.
        with suppress(AssertionError):
            until(lambda: not self.rig.list(Widget), timeout=RECOVERY)
        for child in self.rig.list(ConfigMap):
            if child["metadata"].get("ownerReferences"):
                with suppress(ApiError):
                    self.rig.delete(ConfigMap, child["metadata"]["name"])
        self._eventually(lambda: checker.unconverged(self.world))
        self._eventually(lambda: checker.leftovers(self.redis, self.rig.store))

    def _unconverged_after_approving(self):
        """A user's edit that came with a release has left a prune held."""
        self.releases.approve_all()
        return checker.unconverged(self.world)

    def _eventually(self, check):
        try:
            until(lambda: not list(check()), timeout=RECOVERY)
        except AssertionError:
            self._violations += check()
