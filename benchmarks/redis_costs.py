"""What large polls and many lists cost Redis. The real scripts run, with no process around them to add noise."""

import json
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.measures import Samples
from benchmarks.rigs import watch_scripts
from operator_app import Polling
from operator_app.sandbox import RedisServer
from operator_app.store import membership, runs
from operator_app.store.decisions import request_run
from operator_app.store.entries import pack
from tests.store.staging import CONTROLLER, Stage, change, fill, finish, lister, stored
from tests.support.journal import ConfigMap
from tests.support.pods import running_pod

# None of them matches EVENT_LABELS.
SELECTORS = (
    *("app=v{}", "app in (x,v{})", "k{}", "!app,k!=v{}", "app notin (web,v{})", "size>1{}", "size<5,k!=v{}"),
    "tier=db,app=v{}",
)
EVENT_LABELS = {"app": "web", "size": "5", "tier": "db"}


def redis_costs(samples: Samples) -> None:
    # Nothing here sends heartbeats.
    runs.LEASE = membership.LEASES["informer"] = membership.LEASES["worker"] = 3600
    for measure in (_large_poll, _edit_of_a_reader, _unmatched_event, _many_readers, _pods_for_their_labels):
        measure(samples)


@contextmanager
def _stage(primaries: Any, **options: Any) -> Iterator[Stage]:
    with (
        tempfile.TemporaryDirectory() as directory,
        RedisServer(Path(directory)) as server,
        closing(Stage(server.url, primaries, **options)) as stage,
    ):
        fill(stage.writer, [])
        yield stage


def _result(size: int, edition: str) -> dict[str, str]:
    return {f"key-{number}": json.dumps({"plan": edition, "owner": f"user-{number:030}"}) for number in range(size)}


def _poll_and_list(stage: Stage, values: dict[str, str]) -> None:
    """What the edit of a primary that lists the source causes."""
    request_run(stage.store, CONTROLLER, "space/reader", "the benchmark")
    time.sleep(0.002)  # A fetch has to begin after the last run ended.
    stage.start_fetch().succeed(values)
    session, _ = stage.claim()
    if session.read_values(stage.spec.sources[2], stage.external, None).values != values:
        raise RuntimeError("The reader did not get the result.")
    finish(session)


def _large_poll(samples: Samples) -> None:
    with _stage(["reader"], external=Polling("large", dict, every=3600)) as stage:
        slowest = watch_scripts(stage.store.redis)
        for values in (_result(500_000, "first"), _result(500_000, "second"), {}):
            _poll_and_list(stage, values)
        samples["large poll slowest"].append(slowest())


def _edit_of_a_reader(samples: Samples) -> None:
    values = _result(100_000, "first")
    with _stage(["reader"], external=Polling("large", dict, every=3600)) as stage:
        for name, result in (("whole", values), ("unchanged", values), ("one key", values | {"key-7": "0"})):
            cpu = _cpu_milliseconds(stage)
            with stage.costs() as cost:
                _poll_and_list(stage, result)
            samples[f"poll {name} bytes"].append((cost.received + cost.sent) / 1000)
            samples[f"poll {name} cpu"].append(_cpu_milliseconds(stage) - cpu)


def _cpu_milliseconds(stage: Stage) -> float:
    info = stage.store.redis.info("cpu")
    return (info["used_cpu_sys"] + info["used_cpu_user"]) * 1000


def _unmatched_event(samples: Samples) -> None:
    """Of the selector form that costs most."""
    names, versions = [f"p{number}" for number in range(1000)], iter(range(2, 10**6))

    def per_event() -> tuple[float, float]:
        cpu = _cpu_milliseconds(stage)
        with stage.costs() as cost:
            for _ in range(1000):
                change(stage.writer, stored(ConfigMap, "one", next(versions), "uid", EVENT_LABELS))
        return cost.commands / 1000, _cpu_milliseconds(stage) - cpu

    with _stage(names) as stage:
        stage.run_all()
        alone, with_lists = per_event(), []
        for form in SELECTORS:
            for name in names:
                request_run(stage.store, CONTROLLER, f"space/{name}", "the benchmark")
            stage.run_all(lister({name: form.format(number) for number, name in enumerate(names)}))
            with_lists.append(per_event())
    for index, what in enumerate(("commands", "cpu")):
        samples[f"event {what} alone"].append(alone[index])
        samples[f"event {what} with lists"].append(max(cost[index] for cost in with_lists))


def _many_readers(samples: Samples) -> None:
    selectors = {f"p{number}": "app=web" for number in range(1000)}
    edit = partial(stored, ConfigMap, uid="uid", labels={"app": "web"})
    with _stage(selectors) as stage:
        stage.run_all(lister(selectors))
        slowest = watch_scripts(stage.store.redis)
        change(stage.writer, *(edit(f"n{number}", number + 2) for number in range(300)))
        if len(stage.run_all()) != len(selectors):
            raise RuntimeError("Not every reader was woken.")
        samples["many readers slowest"].append(slowest())


def _pods_for_their_labels(samples: Samples) -> None:
    for name, only in (("whole", ()), ("labels", ("metadata.labels",))):
        with _stage([]) as stage:
            before = stage.store.redis.info("memory")["used_memory"]
            stage.writer.ingest([(pack(running_pod(number), only), False) for number in range(10_000)], "2000000")
            samples[f"pods {name}"].append((stage.store.redis.info("memory")["used_memory"] - before) / 2**20)
