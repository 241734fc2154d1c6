"""Turns samples into the table and the chart."""

import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.measures import Samples


class Row(NamedTuple):
    title: str
    unit: str
    ours: str
    against: str = ""
    other: str = ""
    target: float | None = None  # For the ratio, or for the figure itself where there is nothing to compare with.
    at_least: bool = False


ROWS = [
    Row("Converge 2,000 new primaries", "s", "converge ours", "kopf", "converge kopf", 0.75),
    Row("Converge 2,000 new primaries", "s", "converge ours", "bare client", "converge bare", 1.5),
    Row("Converge with the chart's worker", "s", "converge chart", "kopf", "converge kopf", 0.75),
    Row("Converge with the chart's worker", "s", "converge chart", "bare client", "converge bare", 1.5),
    Row("Writes per new primary", "", "writes ours", "kopf", "writes kopf"),
    Row("One edit, median", "ms", "edit median ours", "kopf", "edit median kopf", 1),
    Row("One edit, median", "ms", "edit median ours", "bare client", "edit median bare"),
    Row("One edit, p95", "ms", "edit p95 ours", "kopf", "edit p95 kopf", 1),
    Row("One edit after 2.5 s of quiet", "ms", "edit after idling ours", "kopf", "edit after idling kopf", 1),
    Row("Restart, 3,000 primaries", "s", "restart 3000 ours", "kopf with an index", "restart 3000 kopf", 0.05),
    Row("Restart, 10,000 primaries", "s", "restart 10000 ours", "kopf", "restart 10000 kopf", 0.5),
    Row("Relists in a restart", "", "restart relists", target=0),
    Row("Needless writes in a restart", "", "restart writes", target=0),
    Row("Memory, 10,000 primaries", "MiB", "memory 10000 ours", "kopf", "memory 10000 kopf", 0.75),
    Row("Memory, 10,000 primaries", "MiB", "memory 10000 ours", "at 1,000", "memory 1000 ours", 1.2),
    Row("Memory, 100,000 primaries", "MiB", "memory 100000 ours", "at 1,000", "memory 1000 ours", 1.2),
    Row("Redis memory over cached JSON, 10,000", "x", "redis 10000", target=2.5),
    Row("Redis memory over cached JSON, 100,000", "x", "redis 100000", target=2.5),
    Row("Redis memory per primary and child", "KiB", "redis per primary 100000"),
    Row("CPU of a run with nothing to do", "ms", "idle run ours", "an empty Celery task", "idle run celery", 1),
    Row("The same, after a flush of Redis", "ms", "idle run after flush"),
    Row("API requests of such a run", "", "idle run requests"),
    Row("Runs that block 100 ms, 4 workers", "/s", "throughput 4", "1 worker", "throughput 1", 3.5, at_least=True),
    Row("One edit in a sweep of 10,000", "ms", "edit in sweep 10000", "idle", "edit idle 10000", 3),
    Row("One edit in a sweep of 100,000", "ms", "edit in sweep 100000", "idle", "edit idle 100000", 3),
    Row("Cold sync per primary, 100,000", "µs", "cold sync 100000", "at 10,000", "cold sync 10000", 1.3),
    Row("Sweep per primary, 100,000", "µs", "sweep 100000", "at 10,000", "sweep 10000", 1.3),
    Row("Slowest Redis script, 10,000", "ms", "slowest script 10000", target=50),
    Row("Slowest Redis script, 100,000", "ms", "slowest script 100000", target=50),
    Row("Requests that a limited server refuses, once settled", "%", "refused", target=5),
    Row("Runs that fail meanwhile", "", "failed when refused", target=0),
    Row("What a validator adds to a create", "ms", "validator ours", "kopf", "validator kopf", 1),
    Row("A webhook's new mode is in force, slowest of 20", "s", "mode", target=1),
    Row("A create with no webhook", "ms", "create unguarded"),
    Row("List 1,000 objects through conversion", "s", "list converted", "the stored version", "list stored"),
    Row("One of two informers is cut off: until a change is served", "s", "cut off", target=15),
    Row("`Polling` of 500,000 keys: slowest script", "ms", "large poll slowest", target=50),
    Row(
        "A poll and list of 100,000 keys, none changed",
        "kB",
        "poll unchanged bytes",
        "all new",
        "poll whole bytes",
        0.05,
    ),
    Row("The same, with one key changed", "kB", "poll one key bytes", "all new", "poll whole bytes", 0.05),
    Row("Redis's CPU for that", "ms", "poll one key cpu", "all new", "poll whole cpu", 0.05),
    Row("`PollingEach` of 600 slow keys, `concurrency=64`: worst lag", "s", "lag", target=5),
    Row("The same with 8: until it shows as lagging", "s", "lag shown", target=15),
    Row(
        "Commands for an event that none of 1,000 lists match",
        "",
        "event commands with lists",
        "no lists",
        "event commands alone",
        2,
    ),
    Row("Redis's CPU for that", "µs", "event cpu with lists", "no lists", "event cpu alone"),
    Row("1,000 readers of one selector, 300 edits: slowest script", "ms", "many readers slowest", target=50),
    Row("5,000 primaries that fail: until each has run", "s", "failing first runs"),
    Row("Status writes of each in the first minute", "", "failing writes", target=1),
    Row("300 objects of 0.9 MB: the informer's peak memory", "MiB", "large objects memory", target=250),
    Row("The same: slowest script, with a `ctx.list` of all", "ms", "large objects slowest", target=50),
    Row("200 primaries that list each other, one edit: sent by Redis", "MB", "all list all", target=2.8),
    Row("500 namespaces with 5 kinds: the informer's peak memory", "MiB", "tenants memory 500", target=250),
    Row("Its most threads", "", "tenants threads 500", target=100),
    Row("All connections to Redis", "", "tenants connections 500"),
    Row("One edit, median", "ms", "tenants edit 500", "one namespace", "tenants edit 1", 2),
    Row("Until a namespace that joins is served, the slowest of ten", "s", "tenants join 500", target=3),
    Row("From the start until all are served", "s", "tenants start 500"),
    Row("Slowest script", "ms", "tenants slowest 500", target=50),
    Row("Runs that 5 Lease heartbeats cause in 200 readers", "", "heartbeat runs"),
    Row("The same, with `only`", "", "heartbeat runs only", target=0),
    Row("10,000 Pods in Redis, cached for their labels", "MiB", "pods labels", "whole", "pods whole", 0.2),
    Row("One save among 100,000 rows, median", "ms", "rows save 100000", "among 100", "rows save 100", 1.3),
    Row("The slowest of 100, with a scan among them", "ms", "rows save in scan 100000", target=1000),
    Row("A scan of 100,000 rows that finds nothing", "s", "rows scan 100000", "of 100", "rows scan 100"),
    Row("Runs that it causes", "", "rows scan runs 100000", target=0),
    Row("The informer's memory, 100,000 rows", "MiB", "rows memory 100000", "at 100", "rows memory 100"),
    Row("A plan of 1,000 unchanged primaries", "s", "plan unchanged", target=10),
    Row("A plan of 1,000 changed primaries", "s", "plan changed"),
    Row("The admin's overview, 100,000", "ms", "overview 100000"),
    Row("A page of objects in the admin, 100,000", "ms", "objects 100000"),
    Row("A search that finds nothing, 100,000", "ms", "search 100000"),
    Row("A page of objects in REST, 100,000", "ms", "rest 100000"),
]


def measured(samples: Samples) -> list[Row]:
    return [row for row in ROWS if samples.get(row.ours) and (not row.other or samples.get(row.other))]


def spread(values: list[float], unit: str = "") -> str:
    middle = f"{statistics.median(values):.3g} {unit}".strip()
    return (
        middle if f"{min(values):.3g}" == f"{max(values):.3g}" else f"{middle} ({min(values):.3g} to {max(values):.3g})"
    )


def ratios(samples: Samples, row: Row) -> list[float]:
    """Of every sample of ours to every one of theirs, so the spread is the widest that the samples allow."""
    return [ours / other for ours in samples[row.ours] for other in samples[row.other]]


def table(samples: Samples) -> Iterator[str]:
    yield "| Measure | Ours | Against | Ratio | Target |"
    yield "| --- | --- | --- | --- | --- |"
    for row in measured(samples):
        judged = ratios(samples, row) if row.other else samples[row.ours]
        verdict = ""
        if row.target is not None:
            figure = statistics.median(judged)
            met = figure >= row.target if row.at_least else figure <= row.target
            verdict = f"{'≥' if row.at_least else '≤'} {row.target:g}: {'met' if met else '**missed**'}"
        against = row.other and f"{row.against}: {spread(samples[row.other], row.unit)}"
        cells = (row.title, spread(samples[row.ours], row.unit), against, row.other and spread(judged), verdict)
        yield f"| {' | '.join(cells)} |"


def draw(samples: Samples, path: Path) -> None:
    import matplotlib.pyplot as plot

    rows = [row for row in measured(samples) if row.against.startswith("kopf")][::-1]
    figure, axes = plot.subplots(figsize=(8, 0.9 + 0.42 * len(rows)), layout="constrained")
    for place, row in enumerate(rows):
        values = ratios(samples, row)
        middle = statistics.median(values)
        axes.barh(place, middle, 0.6, color="#2b6cb0", xerr=[[middle - min(values)], [max(values) - middle]], capsize=3)
        figures = (f"{statistics.median(samples[name]):.3g}" for name in (row.ours, row.other))
        axes.text(
            1.01, place, f"{' against '.join(figures)} {row.unit}", va="center", transform=axes.get_yaxis_transform()
        )
    axes.set_yticks(range(len(rows)), [row.title for row in rows])
    axes.axvline(1, color="#c53030")
    axes.set_xlabel("As a share of kopf's figure (the red line); shorter is better")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=100)
