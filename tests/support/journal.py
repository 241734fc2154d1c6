"""Imported by the operators under test: a record of their runs, and latches that the test opens."""

import json
import os
import time
from pathlib import Path

from operator_app import Kind

Widget = Kind("test.example.com/v1", "Widget")
ConfigMap = Kind("v1", "ConfigMap")
Secret = Kind("v1", "Secret")


def note(ctx, what="run", **facts):
    """Append a line to the journal that `Rig.notes` reads."""
    line = {"what": what, "time": time.time(), "pid": os.getpid(), **facts}
    if ctx is not None:
        line = {"name": ctx.name, "namespace": ctx.namespace, "attempt": ctx.attempt, **line}
    with open(Path(os.environ["RIG_DIRECTORY"], "journal"), "a") as journal:
        journal.write(json.dumps(line) + "\n")


def is_open(latch):
    return Path(os.environ["RIG_DIRECTORY"], f"latch-{latch}").exists()


def wait_for(latch):
    """Block until the test calls `Rig.open(latch)`."""
    while not is_open(latch):
        time.sleep(0.01)


def config_map(name, data=None, **metadata):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, **metadata}, "data": data or {}}
