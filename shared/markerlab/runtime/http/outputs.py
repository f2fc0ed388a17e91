"""The routes to a finished job's tables and plots."""

from collections.abc import Collection, Iterator
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Response
from fastapi.responses import StreamingResponse

from markerlab.contracts.problems import Refusal, choices, listed
from markerlab.runtime.http.access import PathId, TheBackend, WorkspaceId
from markerlab.runtime.http.envelope import plot_names
from markerlab.runtime.http.errors import problem_responses
from markerlab.runtime.http.tables import MAX_PAGE_CELLS, TablePage, table_csv, table_page
from markerlab.runtime.jobs.inputs import find_job, require_success
from markerlab.runtime.jobs.kinds import AnyKind, ImageFormat, Rows
from markerlab.runtime.schema import Record
from markerlab.runtime.storage import Storage

_IMAGE_TYPES: dict[ImageFormat, str] = {"svg": "image/svg+xml", "png": "image/png"}


def _require(what: str, name: str, available: Collection[str]) -> None:
    if name not in available:
        detail = f"There is no {what} {listed([name])}. {choices(name, available)}"
        raise Refusal("not_found", detail, 404)


def documented_download(media_type: str) -> dict[str, Any]:
    schema = {"type": "string"} | ({} if media_type.startswith("text/") else {"format": "binary"})
    return {
        "response_class": Response,
        "responses": {200: {"content": {media_type: {"schema": schema}}}},
    }


def stored_download(
    storage: Storage, key: str, media_type: str, name: str | None = None
) -> Response:
    file = storage.open(key)  # now, while damage can still be answered as an error

    def pieces() -> Iterator[bytes]:
        with file:
            yield from iter(partial(file.read, 2**20), b"")

    headers = {"Content-Disposition": f'attachment; filename="{name}"'} if name else {}
    return StreamingResponse(pieces(), media_type=media_type, headers=headers)


def output_routes(kind: AnyKind) -> APIRouter:
    router = APIRouter(prefix="/{id}", responses=problem_responses(404, 409))

    def finished_job(id: PathId, backend: TheBackend, workspace_id: WorkspaceId) -> Record:
        return require_success(find_job(backend.database, workspace_id, id, kind.name))

    def table(
        name: str, backend: TheBackend, job: Annotated[Record, Depends(finished_job)]
    ) -> Rows:
        _require("table", name, job.tables)
        return kind.open_table(backend.storage, job, name)

    @router.get("/tables/{name}", name=f"get_{kind.name}_table")
    def get_table(
        rows: Annotated[Rows, Depends(table)],
        page_size: Annotated[
            int, Query(ge=1, description=f"A page holds at most {MAX_PAGE_CELLS:,} cells.")
        ] = 1000,
        page_token: Annotated[str | None, Query(pattern="^[0-9]{1,12}$")] = None,
    ) -> TablePage:
        """A page of one of the tables that the envelope lists."""
        return table_page(rows, int(page_token or 0), page_size)

    @router.get(
        "/tables/{name}/csv", name=f"get_{kind.name}_table_csv", **documented_download("text/csv")
    )
    def get_csv(name: str, rows: Annotated[Rows, Depends(table)]) -> Response:
        """The whole table. Text that a spreadsheet would run gets a leading apostrophe."""
        headers = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
        return StreamingResponse(table_csv(rows), media_type="text/csv", headers=headers)

    def add_plot_route(image_format: ImageFormat, media_type: str) -> None:
        path, route_name = f"/plots/{{name}}/{image_format}", f"get_{kind.name}_plot_{image_format}"

        @router.get(path, name=route_name, **documented_download(media_type))
        def get_plot(
            name: str,
            backend: TheBackend,
            job: Annotated[Record, Depends(finished_job)],
            rank: Annotated[int, Query(ge=1, description="Which, where there is one per row.")] = 1,
            colour: Annotated[str | None, Query(description="A sample column, for 'pca'.")] = None,
        ) -> Response:
            """One of the plots that the envelope lists."""
            _require("plot", name, plot_names(backend, job))
            plot = kind.plots[name]
            tables = [kind.open_table(backend.storage, job, table) for table in plot.tables]
            if rank > (most := tables[0].num_rows if plot.ranked else 1):
                raise Refusal("not_found", f"The plot '{name}' has ranks up to {most}.", 404)
            return Response(plot.render(image_format, tables, rank, colour), media_type=media_type)

    if kind.plots:
        for image_format, media_type in _IMAGE_TYPES.items():
            add_plot_route(image_format, media_type)
    return router
