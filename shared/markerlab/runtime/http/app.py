"""The app factory."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, Depends, FastAPI
from fastapi.openapi.utils import get_openapi
from fastapi_offline import FastAPIOffline
from prometheus_client import CollectorRegistry

from markerlab.contracts.examples import EXAMPLES
from markerlab.contracts.problems import Problem
from markerlab.runtime.backend import Backend
from markerlab.runtime.http import health, monitoring
from markerlab.runtime.http.access import Gate, bearer, require_admin
from markerlab.runtime.http.bodies import BodyReader
from markerlab.runtime.http.collection import collection_routes
from markerlab.runtime.http.errors import install_error_handlers, problem_responses
from markerlab.runtime.jobs.kinds import AnyKind
from markerlab.runtime.jobs.watcher import Watcher

# What a proxy in front of several services serves as /openapi.json.
WHOLE_OPENAPI_PATH = "/openapi/whole.json"


@dataclass(frozen=True)
class Service:
    name: str
    kinds: Sequence[AnyKind] = ()
    routers: Sequence[APIRouter] = ()


def _routed_app(services: Sequence[Service]) -> FastAPI:
    # Users paste their key into /docs, so none of its scripts may come from another host.
    app = FastAPIOffline(
        title="markerlab",
        version=version("markerlab"),
        redoc_url=None,
        static_url="/docs/assets",
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.include_router(health.router)
    for service in services:
        for router in *service.routers, *map(collection_routes, service.kinds):
            app.include_router(
                router, dependencies=[Depends(bearer)], responses=problem_responses(401, 403, 422)
            )
    return app


def openapi_document(services: Sequence[Service]) -> dict[str, Any]:
    app = _routed_app(services)
    summary = "Small biomarker signatures, with honest estimates of how well they work."
    document = get_openapi(title=app.title, version=app.version, summary=summary, routes=app.routes)
    document["components"]["schemas"]["Problem"] = Problem.model_json_schema()
    for name, schema in document["components"]["schemas"].items():
        if name in EXAMPLES:
            schema["examples"] = [EXAMPLES[name]]
        for field in schema.get("properties", {}).values():
            if isinstance(field.get("default"), dict):  # generators refuse such a default
                del field["default"]
    return document


def create_app(backend: Backend, served: Sequence[Service], product: Sequence[Service]) -> FastAPI:
    app = _routed_app(served)
    app.state.backend, app.state.watcher = backend, Watcher(backend.database)
    app.state.body_reader = BodyReader()
    app.add_middleware(Gate)
    install_error_handlers(app)
    app.state.metrics = CollectorRegistry()
    app.state.metrics.register(monitoring.QueueMetrics(backend.database))
    app.add_middleware(monitoring.Monitor, registry=app.state.metrics)
    app.include_router(monitoring.router, dependencies=[Depends(require_admin)])
    app.openapi = cache(partial(openapi_document, served))  # type: ignore[method-assign]
    whole = cache(partial(openapi_document, product))
    app.add_api_route(WHOLE_OPENAPI_PATH, lambda: whole(), include_in_schema=False)
    return app
