"""`/metrics`. The numbers are in Redis, so any one web process answers for the whole operator."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import get_args

from django.http import HttpResponse
from prometheus_client import generate_latest
from prometheus_client.core import Metric
from prometheus_client.registry import Collector
from rest_framework.request import Request

from operator_app.api.endpoint import Endpoint
from operator_app.api.families import counter, gauge, histogram
from operator_app.api.webhook_metrics import webhook_metrics
from operator_app.apps import project_manager
from operator_app.operations import namespace_states, reports
from operator_app.operations.budget import api_budget
from operator_app.operations.controllers import list_controllers
from operator_app.operations.saved_rollouts import progress_of
from operator_app.operations.snapshot import Snapshot
from operator_app.operations.sources import list_sources
from operator_app.store import views
from operator_app.store.counters import Counts
from operator_app.store.membership import Role

_RESULTS = ("success", "error", "requeue", "requeue_after")
# controller-runtime names a queue after its controller, and gives both labels.
_QUEUE = ["name", "controller"]
# Metric, its name and further labels in store/counters.py, help.
_BY_CONTROLLER = (
    ("controller_runtime_reconcile_errors_total", ("runs", "error"), "Runs that failed."),
    ("controller_runtime_terminal_reconcile_errors_total", ("terminal",), "Runs that raised Terminal."),
    ("controller_runtime_reconcile_timeouts_total", ("timeouts",), "Runs that outlasted their timeout."),
    ("operator_writes_total", ("writes",), "Writes that changed an object, Events apart."),
    ("operator_crashes_total", ("crashes",), "Runs whose worker died."),
    ("operator_throttled_total", ("throttled",), "Runs that a bucket held back."),
    ("operator_rests_total", ("fight_backoffs",), "Backoffs of objects that kept writing while their bucket was full."),
    ("operator_fights_total", ("fights",), "Fights, counted once for each object that is in one."),
)


class Metrics(Endpoint):
    def get(self, request: Request) -> HttpResponse:
        text = generate_latest(OperatorCollector(Snapshot(project_manager())))
        return HttpResponse(text, content_type="text/plain; version=0.0.4; charset=utf-8")


class OperatorCollector(Collector):
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._sources = [source for name in snapshot.specs for source in list_sources(snapshot, name)]

    def collect(self) -> Iterator[Metric]:
        yield from self._gates()
        # Zeros would read as an empty queue and as counters that were reset.
        if not self._snapshot.outage:
            yield from self._queues()
            yield from self._budget()
            counts = views.counts(self._snapshot.store) if self._snapshot.overview.epoch else Counts()
            yield from self._counters(counts)
            yield from self._work(counts)
            yield from webhook_metrics(self._snapshot)

    def _gates(self) -> Iterator[Metric]:
        snapshot = self._snapshot
        yield gauge("operator_redis_up", "Whether Redis answers.", [], [(not snapshot.outage,)])
        ready = ((one.name, one.ready) for one in list_controllers(snapshot))
        yield gauge("operator_controller_ready", "Whether the gate is open.", ["controller"], ready)
        for field, meaning in (("synced", "Whether it is synced."), ("enabled", "Whether it is switched on.")):
            rows = ((one.controller, one.name, getattr(one, field)) for one in self._sources)
            yield gauge(f"operator_source_{field}", meaning, ["controller", "source"], rows)
        states = (
            (one.controller, one.name, state, one.state == state)
            for one in self._sources
            for state in get_args(reports.SourceState)
        )
        yield gauge("operator_source_state", "1 for the state it is in.", ["controller", "source", "state"], states)
        held = ((name, one.total if (one := snapshot.held_prunes.get(name)) else 0) for name in snapshot.specs)
        yield gauge("operator_held_prunes", "Prunes that are held.", ["controller"], held)
        rollouts = {name: progress_of(snapshot.rollouts.get(name)).state for name in snapshot.specs}
        stages = (
            (name, one, state == one) for name, state in rollouts.items() for one in get_args(reports.RolloutState)
        )
        yield gauge("operator_rollout_state", "1 for the state of its last rollout.", ["controller", "state"], stages)

    def _queues(self) -> Iterator[Metric]:
        snapshot = self._snapshot
        alive = ((role, len(snapshot.overview.processes_of(role))) for role in get_args(Role))
        yield gauge("operator_processes", "Live processes.", ["role"], alive)
        sizes = ((one.controller, one.name, one.objects) for one in self._sources)
        yield gauge("operator_source_objects", "Objects in the cache.", ["controller", "source"], sizes)
        sized = ((one.controller, one.name, one.bytes) for one in self._sources if one.bytes is not None)
        yield gauge("operator_source_bytes", "Its room in Redis.", ["controller", "source"], sized)
        for field, meaning in (("events", "Its events in the last minute."), ("woke", "Those that woke a primary.")):
            rates = ((one.controller, one.name, getattr(one, f"{field}_per_minute")) for one in self._sources)
            yield gauge(f"operator_source_{field}_per_minute", meaning, ["controller", "source"], rates)
        yield gauge("operator_namespaces", "Namespaces by state.", ["controller", "state"], self._namespaces())
        polled = [one for one in self._sources if one.lag_seconds is not None]
        for field, meaning in (("lag_seconds", "How overdue its oldest key is."), ("lagging", "Whether it is behind.")):
            rows = ((one.controller, one.name, getattr(one, field)) for one in polled)
            yield gauge(f"operator_source_{field}", meaning, ["controller", "source"], rows)
        controllers = list_controllers(snapshot)
        counts = {one.name: one.counts for one in controllers if one.counts}
        by_state = ((name, *pair) for name, states in counts.items() for pair in states.items())
        yield gauge("operator_objects", "Primaries by state.", ["controller", "state"], by_state)
        depths = ((name, name, live.depth if (live := snapshot.live(name)) else 0) for name in counts)
        yield gauge("workqueue_depth", "Queued primaries, with those the gate holds.", _QUEUE, depths)
        runnable = ((name, states["queued"]) for name, states in counts.items())
        yield gauge(
            "operator_queue_runnable", "Queued primaries that wait only for a worker.", ["controller"], runnable
        )
        ages = ((one.name, one.oldest_queued_seconds or 0) for one in controllers)
        yield gauge("operator_queue_oldest_seconds", "The age of the oldest queued primary.", ["controller"], ages)
        running = ((name, states["running"]) for name, states in counts.items())
        yield gauge("controller_runtime_active_workers", "Runs under way.", ["controller"], running)

    def _namespaces(self) -> Iterator[tuple[str, str, int]]:
        snapshot = self._snapshot
        for name, spec in snapshot.specs.items():
            known = namespace_states.known_names(snapshot, spec)
            counts = Counter(namespace_states.describe(snapshot, spec, one).state for one in known)
            yield from (
                (name, state, counts[state]) for state in get_args(reports.NamespaceState) if state != "unwatched"
            )

    def _budget(self) -> Iterator[Metric]:
        if budget := api_budget(self._snapshot):
            rate = budget.per_second or math.inf
            yield gauge("operator_api_budget", "API requests a second that runs may send.", [], [(rate,)])
            yield gauge("operator_api_budget_waiting", "Whether runs wait for it.", [], [(budget.waiting,)])

    def _work(self, counts: Counts) -> Iterator[Metric]:
        specs, ages = self._snapshot.specs, self._snapshot.overview.run_ages
        adds = ((name, name, counts.get("adds", name)) for name in specs)
        yield counter("workqueue_adds_total", "Primaries that entered the queue.", _QUEUE, adds)
        retries = ((name, name, counts.get("retries", name) + counts.get("crashes", name)) for name in specs)
        yield counter("workqueue_retries_total", "Runs that failed or asked for another.", _QUEUE, retries)
        total = ((name, name, sum(ages.get(name, ()))) for name in specs)
        yield gauge("workqueue_unfinished_work_seconds", "The summed ages of the runs under way.", _QUEUE, total)
        longest = ((name, name, max(ages.get(name, ()), default=0)) for name in specs)
        yield gauge("workqueue_longest_running_processor_seconds", "The age of the oldest of them.", _QUEUE, longest)

    def _counters(self, counts: Counts) -> Iterator[Metric]:
        specs = self._snapshot.specs
        runs = ((name, result, counts.get("runs", name, result)) for name in specs for result in _RESULTS)
        yield counter("controller_runtime_reconcile_total", "Runs.", ["controller", "result"], runs)
        for metric, (field, *others), meaning in _BY_CONTROLLER:
            rows = ((name, counts.get(field, name, *others)) for name in specs)
            yield counter(metric, meaning, ["controller"], rows)
        for metric, field, meaning, labels in (
            ("controller_runtime_reconcile_time_seconds", "run_time", "How long runs took.", ["controller"]),
            ("workqueue_queue_duration_seconds", "queue_time", "How long runs were queued.", _QUEUE),
            ("workqueue_work_duration_seconds", "run_time", "How long runs took.", _QUEUE),
        ):
            observed = ((*[name] * len(labels), counts.histogram(field, name)) for name in specs)
            yield histogram(metric, meaning, labels, observed)
        requests = (
            (method, "<error>" if code == "0" else code, amount)
            for (method, code), amount in counts.by_labels("requests").items()
        )
        yield counter("rest_client_requests_total", "Requests to the API server.", ["method", "code"], requests)
        filtered = ((reason, counts.get("filtered", reason)) for reason in ("own", "status"))
        yield counter("operator_filtered_events_total", "Changes that woke nobody (G5).", ["reason"], filtered)
        relists = (
            (name, ref.name, counts.get("relists", ref.id))
            for name, spec in specs.items()
            for ref in spec.sources
            if ref.has_objects
        )
        yield counter("operator_source_relists_total", "Complete lists.", ["controller", "source"], relists)
        prunes = (
            (name, ref.name, counts.get("prunes", name, ref.name))
            for name, spec in specs.items()
            for ref in spec.sources
            if ref.owned
        )
        yield counter("operator_prunes_total", "Children that were pruned.", ["controller", "source"], prunes)
