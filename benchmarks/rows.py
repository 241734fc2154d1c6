"""What one save and one scan cost among few rows and among many, on PostgreSQL."""

import json
import statistics
import time

import psutil

from benchmarks.arena import Arena, arena
from benchmarks.contenders import Ours
from benchmarks.measures import Samples, wait_until
from operator_app.sandbox import PostgresServer
from operator_app.store.rows import request_scan

SIZES, SAVES = (100, 100_000), 100


class OursOnRows(Ours):
    def __init__(self, place: Arena, database: str) -> None:
        super().__init__(place)
        self.env |= {"DJANGO_SETTINGS_MODULE": "benchmarks.shop.settings", "OPERATOR_MODULES": ""}
        self.env |= {"BENCH_DIRECTORY": str(place.sandbox.directory), "DATABASE_URL": database}
        self.python("manage.py", "migrate", "--run-syncdb")

    def python(self, *arguments: str) -> str:
        """The last line that it prints."""
        process = self.arena.spawn("clerk", [*arguments], self.env)
        if process.wait(3600):
            raise RuntimeError(process.output())
        return process.output().strip().rpartition("\n")[2]

    def has_served(self, size: int) -> bool:
        stores = self.overview().controllers.get("stores")
        return stores is not None and stores.counts["ready"] == size

    def scan(self) -> float:
        """Ask for a scan, and return the seconds that it took."""
        asked = self.overview().now
        request_scan(self.store, "stores")
        wait_until(lambda: self._scan_began() >= asked, 0.01)
        return (self.overview().now - self._scan_began()) / 1000

    def _scan_began(self) -> float:
        overview = self.overview()
        return float(overview.source(overview.controllers["stores"].spec.sources[0]).stored.scanned or 0)


def rows(samples: Samples, repeats: int) -> None:
    with arena() as place, PostgresServer(place.sandbox.directory / "postgres") as postgres:
        ours = OursOnRows(place, postgres.url)
        ours.start()
        for size in SIZES:
            ours.python("-m", "benchmarks.shop.clerk", "grow", str(size))
            wait_until(lambda size=size: ours.has_served(size), 1)
            for _ in range(repeats):
                _measure(samples, ours, size)


def _measure(samples: Samples, ours: OursOnRows, size: int) -> None:
    runs = ours.count("runs")
    samples[f"rows scan {size}"].append(ours.scan())
    time.sleep(1)
    samples[f"rows scan runs {size}"].append(ours.count("runs") - runs)
    samples[f"rows save {size}"].append(statistics.median(_saves(ours)))

    request_scan(ours.store, "stores")
    samples[f"rows save in scan {size}"].append(max(_saves(ours)))
    samples[f"rows memory {size}"].append(psutil.Process(ours.processes[0].pid).memory_info().rss / 2**20)
    wait_until(lambda: ours.has_served(size))
    time.sleep(1)  # For the worker's count of runs, which comes with its next heartbeat.


def _saves(ours: OursOnRows) -> list[float]:
    return json.loads(ours.python("-m", "benchmarks.shop.clerk", "save", str(SAVES)))
