"""An operator in one file, whose Chores say how it should misbehave."""

import os
from pathlib import Path

from pydantic import BaseModel, HttpUrl

from operator_app import Controller, Kind, LeakyBucket, OnDemand, Polling, Waiting


class Hook(BaseModel):
    url: HttpUrl  # Stricter than a CRD can be.


class ChoreSpec(BaseModel):
    does: str = "work"
    copies: int = 1
    hooks: list[Hook] = []


Chore = Kind("kit.example.com/v1", "Chore", spec=ChoreSpec)
ConfigMap, Secret = Kind("v1", "ConfigMap"), Kind("v1", "Secret")
Absent = Kind("absent.example.com/v1", "Absent")

OUTSIDE = Path(os.environ["OUTSIDE"])
files = Polling("files", lambda: {path.name: path.read_text() for path in OUTSIDE.iterdir()}, every=3600)
chores = Controller(
    "chores", Chore, owns=[ConfigMap, OnDemand(Absent)], uses=[Secret, files], rate_limit=LeakyBucket(100, 100)
)


def share_per_copy(copies):
    return 100 // copies


@chores.reconcile
def reconcile(chore, ctx):
    spec = ctx.spec
    data = {"share": str(share_per_copy(spec.copies)), "note": ctx.get(files, "note") or ""}
    for number in range(spec.copies):
        metadata = {"name": f"{ctx.name}-{number}"}
        ctx.apply(
            {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}, keep=spec.does == "keep"
        )
    ctx.status["hosts"] = [hook.url.host for hook in spec.hooks]
    match spec.does:
        case "wait":
            raise Waiting("it is not the time")
        case "spin":
            ctx.status["turns"] = ctx.status.get("turns", 0) + 1
            ctx.requeue(0.05)
        case "count to three":
            ctx.status["turns"] = ctx.status.get("turns", 0) + 1
            if ctx.status["turns"] < 3:
                ctx.requeue(0.2)
        case "delete a secret":
            ctx.delete(ctx.get(Secret, "doomed"))
        case "leave a file":
            (OUTSIDE / ctx.name).write_text("left")
        case "exit":
            print("Leaving now.")
            os._exit(3)


@chores.cleanup
def cleanup(chore, ctx):
    (OUTSIDE / ctx.name).unlink(missing_ok=True)
