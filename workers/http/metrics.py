"""The service's figures in Prometheus's text format. The backend keeps the totals, so servers agree."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import get_args

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric, SummaryMetricFamily
from prometheus_client.registry import Collector

from workers.jobs.backend import Condition, Health
from workers.jobs.job import FINAL_STATUSES

MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"


def exposition(health: Health, backlog: int) -> bytes:
    """Return the text of `/metrics`. `backlog` counts the unfinished reports, traces and exports."""
    return generate_latest(_Figures(health, backlog))


@dataclass
class _Figures(Collector):
    health: Health
    backlog: int

    def collect(self) -> Iterator[Metric]:
        health, counts = self.health, self.health.counts
        waiting = GaugeMetricFamily("synth_jobs_waiting", "Jobs that wait for a stage.", labels=["stage"])
        seconds = SummaryMetricFamily("synth_stage_seconds", "Runs of a stage.", labels=["stage"])
        for stage, number in sorted(health.waiting.items()):
            waiting.add_metric([stage], number)
            runs, milliseconds = (counts.get(f"stage_{name}:{stage}", 0) for name in ("runs", "milliseconds"))
            seconds.add_metric([stage], runs, milliseconds / 1000)
        finished = CounterMetricFamily("synth_jobs_finished", "Jobs that have ended.", labels=["status"])
        for status in FINAL_STATUSES:
            finished.add_metric([status], counts.get(f"finished:{status}", 0))
        condition = GaugeMetricFamily("synth_health", "1 for the status of /health.", labels=["status"])
        for name in get_args(Condition):
            condition.add_metric([name], name == health.condition)
        yield from (waiting, seconds, finished, condition)
        yield GaugeMetricFamily("synth_jobs_running", "Jobs that a process works on.", len(health.running))
        yield CounterMetricFamily("synth_tries_lost", "Tries that lost their process.", counts.get("lost", 0))
        yield GaugeMetricFamily("synth_workers", "Workers that take jobs.", len(health.workers))
        yield GaugeMetricFamily("synth_backlog", "Unfinished reports, traces and exports.", self.backlog)
