"""The webhooks' part of `/metrics`. As in controller-runtime, the label `webhook` is a hook's path."""

from collections.abc import Iterator

from prometheus_client.core import Metric

from operator_app.api.families import counter, gauge, histogram
from operator_app.operations.snapshot import Snapshot
from operator_app.operations.webhooks import list_webhooks

_RUNTIME = "controller_runtime_webhook"


def webhook_metrics(snapshot: Snapshot) -> Iterator[Metric]:
    if (live := snapshot.webhooks) is None:
        return
    counts, paths = live.counts, [hook.path for hooks in snapshot.hooks.values() for hook in hooks]
    requests = dict.fromkeys(((path, code) for path in paths for code in ("200", "500")), 0)
    requests |= {(path, code): amount for (path, code), amount in counts.by_labels("requests").items() if path in paths}
    rows = ((*labels, amount) for labels, amount in requests.items())
    yield counter(f"{_RUNTIME}_requests_total", "Requests, by HTTP status.", ["webhook", "code"], rows)
    latencies = ((path, counts.histogram("latency", path)) for path in paths)
    yield histogram(f"{_RUNTIME}_latency_seconds", "How long requests took.", ["webhook"], latencies)
    busy = ((path, sum(one.in_flight.get(path, 0) for one in live.replicas)) for path in paths)
    yield gauge(f"{_RUNTIME}_requests_in_flight", "Requests under way.", ["webhook"], busy)
    errors = ((path, counts.get("errors", path)) for path in paths)
    yield counter(f"{_RUNTIME}_panics_total", "Requests whose function raised or timed out.", ["webhook"], errors)
    denials = ((path, counts.get("denials", path)) for path in paths)
    yield counter(
        "operator_webhook_denials_total", "Requests that were refused, or warned of that.", ["webhook"], denials
    )
    reports = [(hook.path, one) for one in list_webhooks(snapshot) for hook in snapshot.hooks[one.name]]
    working = ((path, one.health != "error") for path, one in reports)
    yield gauge("operator_webhook_up", "Whether it is registered and has a server.", ["webhook"], working)
    enforced = ((path, one.mode == "enforce") for path, one in reports)
    yield gauge("operator_webhook_enforced", "Whether its mode is enforce.", ["webhook"], enforced)
    ends = ((path, one.certificate_expires.timestamp()) for path, one in reports if one.certificate_expires)
    yield gauge(
        "operator_webhook_certificate_expiry_timestamp_seconds", "When its certificate ends.", ["webhook"], ends
    )
