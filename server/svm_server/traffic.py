"""The metrics that every call moves.

Only the event loop writes them, so they are plain numbers: prometheus_client's own would take five locks
for each prediction.
"""

import itertools
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

_BOUNDS = 1e-4, 2.5e-4, 5e-4, 1e-3, 2.5e-3, 5e-3, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 60.0
_BUCKETS = [*map(floatToGoString, _BOUNDS), "+Inf"]
_ALERTING_CODES = "INTERNAL", "DATA_LOSS", "UNAUTHENTICATED"


class Durations:
    __slots__ = ("counts", "seconds")

    def __init__(self) -> None:
        self.counts = [0] * len(_BUCKETS)
        self.seconds = 0.0

    def observe(self, seconds: float) -> None:
        self.counts[bisect_left(_BOUNDS, seconds)] += 1
        self.seconds += seconds


class Traffic(Collector):
    def __init__(self) -> None:
        self.in_flight = self.predicted_rows = self.prediction_passes = 0
        self._methods: dict[str, defaultdict[str, Durations]] = {}

    def add_method(self, method: str) -> defaultdict[str, Durations]:
        """Its calls by status code. A series must start at 0 for its first rise to show in an alert."""
        self._methods[method] = defaultdict(Durations, {code: Durations() for code in _ALERTING_CODES})
        return self._methods[method]

    def collect(self) -> Iterator[Metric]:
        labels = "method", "code"
        calls = CounterMetricFamily("svm_requests", "Calls that have ended.", labels=labels)
        durations = HistogramMetricFamily(
            "svm_request_duration_seconds", "Time spent in the handler of a call.", labels=labels
        )
        for method, codes in self._methods.items():
            for code, ended in codes.copy().items():
                totals = list(itertools.accumulate(ended.counts))
                calls.add_metric((method, code), totals[-1])
                if totals[-1]:
                    buckets = list(zip(_BUCKETS, totals, strict=True))
                    durations.add_metric((method, code), buckets, ended.seconds)
        yield calls
        yield durations
        yield GaugeMetricFamily("svm_calls_in_flight", "Calls that have begun and not ended.", self.in_flight)
        yield CounterMetricFamily("svm_predicted_rows", "Rows that have been predicted.", self.predicted_rows)
        yield CounterMetricFamily(
            "svm_prediction_passes",
            "Times that a model ran, for one request or a batch.",
            self.prediction_passes,
        )
