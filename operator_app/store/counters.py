"""Counts that a process gathers, until its next call to Redis takes them along.

A field is `<metric>|<label>|...`. The scripts add: filtered|own, filtered|status, relists|<source id>,
throttled|<controller>, rests|<controller>, crashes|<controller>.
"""

import os
import threading
from bisect import bisect_left
from collections import Counter

# The upper bounds, in seconds, of the run_time and queue_time histograms.
BOUNDS = (0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)

_lock = threading.Lock()
_counts: Counter[str] = Counter()


def add(field: str, amount: int = 1) -> None:
    with _lock:
        _counts[field] += amount


def observe(histogram: str, controller: str, seconds: float) -> None:
    """Counts in `<histogram>|<controller>|<index in BOUNDS>`, and sums microseconds in `<histogram>_us|...`."""
    with _lock:
        _counts[f"{histogram}|{controller}|{bisect_left(BOUNDS, seconds)}"] += 1
        _counts[f"{histogram}_us|{controller}"] += round(seconds * 1e6)


def count_request(method: str, status: int) -> None:
    add(f"requests|{method}|{status}")


def take() -> dict[str, int]:
    with _lock:
        taken = dict(_counts)
        _counts.clear()
    return taken


def _start_afresh() -> None:
    global _lock
    _lock = threading.Lock()
    _counts.clear()


os.register_at_fork(after_in_child=_start_afresh)
