"""The cluster's side of the fault suite: users who keep editing, creating and deleting."""

import random
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress

from operator_app import ApiError
from tests.chaos.shops import ChaosShops
from tests.chaos.tenants import Tenants
from tests.support.journal import ConfigMap, Widget, config_map
from tests.support.rig import until

BURST, PER_SECOND = 3, 2.0
LANDMARKS = 24
NAMES = [f"widget{index}" for index in range(16)]
# These are never deleted and always have a run due, so that each fault lands on runs in flight.
RESTLESS = {"restless0": 0.6, "restless1": 0.6, "restless2": 0.6, "restless3": 0}


class World:
    def __init__(self, rig, seed):
        self.rig = rig
        self.far = f"{rig.namespace}-far"
        self.clock = 0
        self.floors = []  # (time, clock): a run claimed after that time must see at least that clock.
        self.deletions = []  # (time, name) of each primary whose deletion was asked for.
        self.doubles = set()  # The primaries that were seen with two generated children.
        self.actions = Counter()
        self.tenants = Tenants(rig)
        self.shops = ChaosShops(rig)
        self._random, self._shoppers_random = random.Random(seed), random.Random(-seed)
        self._clock_lock = threading.Lock()
        rig.create_namespace(self.far)
        for index in range(LANDMARKS):
            rig.create(config_map(f"landmark-{index}", {"clock": "0"}, labels={"role": "landmark"}))
        for name, work in RESTLESS.items():
            rig.widget(name, children=1, text="0", work=work, restless=True)

    @contextmanager
    def busy(self):
        stop = threading.Event()
        users = [threading.Thread(target=work, args=(stop,), daemon=True) for work in (self._work, self._shop)]
        for thread in users:
            thread.start()
        try:
            yield
        finally:
            stop.set()
            for thread in users:
                thread.join()

    def tick(self):
        """Change something that every run reads, and return its new value."""

        def patched():
            with suppress(ApiError):
                return self.rig.patch(ConfigMap, "landmark-0", {"data": {"clock": str(self.clock)}})

        with self._clock_lock:
            self.clock += 1
            until(patched, "the API server")
            return self.clock

    def count_generated_children(self):
        made = Counter(child["metadata"]["labels"]["made-for"] for child in self.rig.list(ConfigMap, "made-for"))
        self.doubles |= {uid for uid, count in made.items() if count > 1}

    def delete_primary(self, name):
        self.count_generated_children()
        self.deletions.append((time.time(), name))
        self.rig.delete(Widget, name)

    def _work(self, stop):
        actions = [self._create, self._edit, self._storm, self.delete_primary, self._spoil, self._remove, self._copy]
        while not stop.wait(0.15):
            action = self._random.choices(actions, [5, 6, 0.5, 1, 2, 2, 0.5])[0]
            with suppress(ApiError):  # The object is absent or present, or the server is down.
                action(self._random.choice(NAMES))
                self.actions[action.__name__.strip("_")] += 1
            with suppress(ApiError):
                self.tenants.act(self._random)

    def _shop(self, stop):
        """In a thread of its own, since a save may wait for Redis or for SQLite's lock."""
        while not stop.wait(0.3):
            self.shops.act(self._shoppers_random)
            self.actions["row"] += 1

    def _spec(self):
        roll = self._random
        return {"children": roll.randint(1, 3), "text": str(roll.random()), "work": roll.choice([0, 0, 0.05, 0.3])}

    def _create(self, name):
        self.rig.widget(name, **self._spec())

    def _edit(self, name):
        self.rig.patch(Widget, name, {"spec": self._spec()})

    def _storm(self, name):
        for _ in range(10):
            self._edit(name)

    def _spoil(self, name):
        self.rig.patch(ConfigMap, f"{name}-part-0", {"data": {"text": "spoiled"}})

    def _remove(self, name):
        child, namespace = self._random.choice([(f"{name}-part-0", None), (f"{name}-far", self.far)])
        self.rig.delete(ConfigMap, child, namespace)

    def _copy(self, name):
        """A user's copy of a child, with its mark and its ownerReference. It is not ours to delete."""
        if child := self.rig.get(ConfigMap, f"{name}-part-0"):
            kept = {field: child["metadata"][field] for field in ("annotations", "ownerReferences")}
            self.rig.create(config_map(f"{name}-copy", child["data"], **kept))
