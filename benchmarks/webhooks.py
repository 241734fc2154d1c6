"""What a validator that does nothing adds to a create, a list through conversion, and a change of mode."""

import itertools
import os
import sqlite3
import statistics
import time
from contextlib import closing
from dataclasses import replace
from functools import partial

from benchmarks import work
from benchmarks.arena import CONFIG_MAPS, JOBS, ROOT, Arena, arena
from benchmarks.contenders import Ours
from benchmarks.measures import Samples, wait_until
from operator_app import ApiError
from operator_app.codegen.webhooks import CONFIGURATIONS
from operator_app.kube.manifests import install, load_manifests
from operator_app.kube.resource import Resource
from operator_app.sandbox import free_port

CREATES, WARM_UP, NOTES_LISTED, LISTS = 1000, 100, 1000, 5
GUARDS = ("none", "ours", "kopf")
NOTES = Resource("notes.example.com/v1", "Note", "notes", True, True, True)


def webhooks(samples: Samples) -> None:
    with arena() as place:
        _start_servers(place)
        _creating(samples, place)
        _listing(samples, place)
        _switching(samples, place)


def _start_servers(place: Arena) -> None:
    sandbox, port = place.sandbox, free_port()
    env = Ours(place).env | {
        "OPERATOR_MODULES": "benchmarks.our_webhooks",
        "OPERATOR_WEBHOOK_ADDRESS": str(port),
        "OPERATOR_WEBHOOK_URL": f"https://127.0.0.1:{port}",
    }
    printing = place.spawn("crds", ["manage.py", "crds"], env)
    printing.wait(120)
    install(place.kube, load_manifests(printing.output()), manager="bench")
    place.spawn("webhooks", ["manage.py", "runwebhooks"], env)
    certificate, key = sandbox.issue_certificate("kopf")
    given = {"SERVER": sandbox.api_url, "CA": sandbox.ca_file, "TOKEN": sandbox.operator_token}
    given |= {"CERT": certificate, "KEY": key, "PORT": free_port()}
    env = {**os.environ, "PYTHONPATH": str(ROOT), **{f"BENCH_{name}": str(value) for name, value in given.items()}}
    place.spawn("kopf", ["-m", "kopf", "run", "--standalone", "--quiet", "-A", "-m", "benchmarks.kopf_webhook"], env)
    configurations = partial(place.kube.list_all, CONFIGURATIONS["validate"])
    wait_until(lambda: sum(bool(one.get("webhooks")) for one in configurations()[0]) == 2)


def _creating(samples: Samples, place: Arena) -> None:
    """In turns, so that a slow spell of the machine falls on all three."""
    took: dict[str, list[float]] = {guard: [] for guard in GUARDS}
    for index, guard in enumerate(itertools.islice(itertools.cycle(GUARDS), len(GUARDS) * (WARM_UP + CREATES))):
        job = work.primary(index)
        job["metadata"]["labels"] = {"guard": guard}
        started = time.perf_counter()
        place.kube.create(JOBS, work.NAMESPACE, job, manager="bench")
        took[guard].append((time.perf_counter() - started) * 1000)
    metrics = place.kube.request("GET", "/metrics").decode().splitlines()
    calls = [
        float(line.split()[-1]) for line in metrics if line.startswith("apiserver_admission_webhook_request_total")
    ]
    if len(calls) != 2 or not all(CREATES <= count <= CREATES + WARM_UP for count in calls):
        raise RuntimeError(f"Each webhook should have had only its own creates, and they had {calls}.")
    medians = {guard: statistics.median(times[WARM_UP:]) for guard, times in took.items()}
    samples["create unguarded"].append(medians["none"])
    for guard in GUARDS[1:]:
        samples[f"validator {guard}"].append(medians[guard] - medians["none"])


def _listing(samples: Samples, place: Arena) -> None:
    for index in range(NOTES_LISTED):
        note = {"apiVersion": NOTES.api_version, "kind": NOTES.kind, "metadata": {"name": f"note-{index}"}}
        place.kube.create(NOTES, work.NAMESPACE, note | {"spec": {"text": work.payload(index)}}, manager="bench")
    for name, resource in ("stored", NOTES), ("converted", replace(NOTES, api_version="notes.example.com/v2")):
        took = []
        for _ in range(LISTS):
            started = time.perf_counter()
            place.kube.list_all(resource, work.NAMESPACE)
            took.append(time.perf_counter() - started)
        samples[f"list {name}"].append(statistics.median(took))


def _switching(samples: Samples, place: Arena) -> None:
    def is_refused() -> bool:
        try:
            place.kube.create(CONFIG_MAPS, work.NAMESPACE, {"metadata": {"name": "a"}}, manager="bench", dry_run=True)
        except ApiError:
            return True
        return False

    took = []
    statement = "INSERT OR REPLACE INTO operator_app_webhookmode VALUES (1, '', 'bench', datetime(), 'strict', ?)"
    for mode in ("off", "enforce", "warn", "enforce") * 5:
        with closing(sqlite3.connect(place.sandbox.directory / "db.sqlite3")) as database, database:
            database.execute(statement, [mode])
        started = time.perf_counter()
        while is_refused() != (mode == "enforce"):
            time.sleep(0.005)
        took.append(time.perf_counter() - started)
    samples["mode"].append(max(took))
