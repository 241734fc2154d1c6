"""Prometheus metric families, from rows that hold the labels' values and then the number."""

from collections.abc import Iterable
from itertools import accumulate

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric

from operator_app.store.counters import BOUNDS


def histogram(name: str, meaning: str, labels: list[str], rows: Iterable[tuple]) -> Metric:
    """Each row ends in a `Histogram`."""
    family = HistogramMetricFamily(name, meaning, labels=labels)
    for *values, observed in rows:
        buckets = list(zip([*map(str, BOUNDS), "+Inf"], accumulate(observed.counts), strict=True))
        family.add_metric(values, buckets, observed.seconds)
    return family


def gauge(name: str, meaning: str, labels: list[str], rows: Iterable[tuple]) -> Metric:
    return _filled(GaugeMetricFamily(name, meaning, labels=labels), rows)


def counter(name: str, meaning: str, labels: list[str], rows: Iterable[tuple]) -> Metric:
    return _filled(CounterMetricFamily(name, meaning, labels=labels), rows)


def _filled(family: GaugeMetricFamily | CounterMetricFamily, rows: Iterable[tuple]) -> Metric:
    for *values, amount in rows:
        family.add_metric(values, float(amount))
    return family
