"""An id, a log line and a timing for every request, and the metrics that Prometheus reads."""

import logging
import time
from collections.abc import Iterator

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import func, select
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from markerlab.runtime import logs, tracing
from markerlab.runtime.database import Database
from markerlab.runtime.schema import jobs, now, removals, tasks

logger = logging.getLogger("markerlab.http")

METRICS_PATH = "/v1/metrics"


class Monitor:
    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        self._seconds = Histogram(
            "markerlab_request_seconds",
            "The time to answer, waits included.",
            ["operation", "status"],
            registry=registry,
            buckets=(0.005, 0.02, 0.1, 0.5, 2, 10, 60),
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status, created = time.perf_counter(), 500, None
        trace = tracing.Trace.of(Headers(scope=scope))
        tracing.current.set(trace)

        async def send_with_id(message: Message) -> None:
            nonlocal status, created
            if message["type"] == "http.response.start":
                status, headers = message["status"], MutableHeaders(scope=message)
                headers.update(trace.headers())
                created = headers.get("Location")
            await send(message)

        try:
            return await self._app(scope, receive, send_with_id)
        finally:
            # Neither the path nor the query, which can hold labels and names.
            operation, seconds = (
                getattr(scope.get("route"), "name", "none"),
                time.perf_counter() - started,
            )
            caller, named = (
                scope.get("state", {}).get("caller"),
                scope.get("path_params", {}).get("id"),
            )
            self._seconds.labels(operation, status).observe(seconds)
            fields = logs.about(
                status=status,
                ms=round(1000 * seconds, 1),
                id=created.rpartition("/")[2] if created else named if status < 400 else None,
                key_id=caller and caller.key_id,
            )
            level = logging.DEBUG if operation.startswith("check_") else logging.INFO
            logger.log(level, operation, extra=fields)


class QueueMetrics(Collector):
    """From the job store, so every service reports the same."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def collect(self) -> Iterator[Metric]:
        waiting = GaugeMetricFamily(
            "markerlab_tasks", "Tasks in hand.", labels=["service", "status"]
        )
        oldest = GaugeMetricFamily(
            "markerlab_oldest_job_seconds", "Of unfinished jobs.", labels=["kind"]
        )
        unfinished = GaugeMetricFamily(
            "markerlab_unfinished_jobs", "Queued or running.", labels=["kind"]
        )
        groups = tasks.c.service, tasks.c.status
        of_tasks = select(*groups, func.count()).where(tasks.c.status.in_(["ready", "running"]))
        of_jobs = select(jobs.c.kind, func.count(), func.min(jobs.c.created_at))
        is_due = removals.c.due_ms <= self._database.now_ms
        with self._database.read() as connection:
            for service, status, count in connection.execute(of_tasks.group_by(*groups)):
                waiting.add_metric([service, status], count)
            roots = of_jobs.where(jobs.c.id.in_(select(tasks.c.root_id))).group_by(jobs.c.kind)
            for kind, count, since in connection.execute(roots):
                unfinished.add_metric([kind], count)
                oldest.add_metric([kind], (now() - since).total_seconds())
            n_due = connection.execute(select(func.count()).where(is_due)).scalar_one()
        yield from (waiting, unfinished, oldest)
        yield GaugeMetricFamily("markerlab_due_removals", "Of deleted files, still stored.", n_due)


router = APIRouter(include_in_schema=False)


@router.get(METRICS_PATH)
def read_metrics(request: Request) -> Response:
    return Response(generate_latest(request.app.state.metrics), media_type=CONTENT_TYPE_LATEST)
