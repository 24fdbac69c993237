"""Prometheus metrics. They need no login, so they count residents and never name one."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import product
from typing import Any, get_args

from prometheus_client import CollectorRegistry, Metric, ProcessCollector, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from kinwatch.config.board import Metrics
from kinwatch.domain.alarm_kinds import Severity
from kinwatch.domain.phrases import phrase
from kinwatch.outputs.host import BackgroundTask, Host
from kinwatch.web.serving import OverviewCache, server_task

_OPEN_STATES = ("suspected", "raised", "acknowledged")


def metrics_task(settings: Metrics, host: Host) -> BackgroundTask:
    registry = CollectorRegistry()
    registry.register(_DaemonCollector(host))
    ProcessCollector(registry=registry)

    def open_server() -> Callable[[], None]:
        server, _ = start_http_server(settings.port, settings.host, registry)

        def serve() -> None:
            host.stopping.wait()
            server.shutdown()
            server.server_close()

        return serve

    return server_task(phrase("part.metrics"), settings, host, open_server)


class _DaemonCollector(Collector):
    def __init__(self, host: Host) -> None:
        self._overview = OverviewCache(host)

    def collect(self) -> Iterator[Metric]:
        overview = self._overview.read()
        yield _gauge("engine_up", "Whether the engine answers.", overview is not None)
        if overview:
            yield from _of_watching(overview)
            yield from _of_destinations(overview["destinations"])


def _of_watching(overview: dict[str, Any]) -> Iterator[Metric]:
    states = overview["residents"].values()
    yield _gauge("broker_connected", "Whether all connections to the broker are up.", overview["connected"])
    yield _gauge("residents", "Residents and shared areas that are watched.", len(states))
    yield _gauge("blind_residents", "Those for whom no device is heard.", len(overview["blind"]))
    yield _gauge("store_failing", "Whether the state cannot be saved.", bool(overview["store_trouble"]))
    yield _gauge("reload_refused", "Whether the last reload was refused.", bool(overview["reload_refused"]))
    dropped = sum(state["dropped_messages"] for state in states)
    yield CounterMetricFamily("kinwatch_dropped_messages", "Devices' messages that were unusable.", dropped)

    counts = Counter((alarm["severity"], alarm["state"]) for state in states for alarm in state["alarms"])
    alarms = GaugeMetricFamily("kinwatch_open_alarms", "Alarms that are open.", labels=["severity", "state"])
    # The zeros too, so that no series comes and goes.
    for labels in product(get_args(Severity), _OPEN_STATES):
        alarms.add_metric(labels, counts[labels])
    yield alarms


def _of_destinations(destinations: list[dict[str, Any]]) -> Iterator[Metric]:
    labels = ["destination"]
    waiting = GaugeMetricFamily("kinwatch_outbox_messages", "Messages not yet confirmed.", labels=labels)
    failing = GaugeMetricFamily("kinwatch_destination_failing", "Whether it is failing.", labels=labels)
    for each in destinations:
        waiting.add_metric([each["name"]], each["waiting"])
        failing.add_metric([each["name"]], bool(each["trouble"]))
    yield from (waiting, failing)


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"kinwatch_{name}", meaning, value)
