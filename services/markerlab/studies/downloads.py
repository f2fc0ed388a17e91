"""A finished study's report and bundle."""

from fastapi import APIRouter, Response

from markerlab.runtime.http.access import PathId, TheBackend, WorkspaceId
from markerlab.runtime.http.errors import problem_responses
from markerlab.runtime.http.outputs import documented_download, stored_download
from markerlab.runtime.jobs.inputs import find_job, require_success
from markerlab.studies.report.tasks import BUNDLE, CONTENT_POLICY, REPORT

router = APIRouter(
    prefix="/v1/studies/{id}", tags=["studies"], responses=problem_responses(404, 409)
)


@router.get("/report", **documented_download("text/html"))
def get_study_report(id: PathId, backend: TheBackend, workspace_id: WorkspaceId) -> Response:
    """One self-contained HTML file, with no scripts."""
    job = require_success(find_job(backend.database, workspace_id, id, "study"))
    response = stored_download(backend.storage, REPORT.of(job), "text/html")
    response.headers["Content-Security-Policy"] = CONTENT_POLICY
    return response


@router.get("/bundle", **documented_download("application/octet-stream"))
def get_study_bundle(id: PathId, backend: TheBackend, workspace_id: WorkspaceId) -> Response:
    """A zip of the report, tables, figures and model, with checksums and the request."""
    job = require_success(find_job(backend.database, workspace_id, id, "study"))
    name = f"study-{job.id}.zip"
    return stored_download(backend.storage, BUNDLE.of(job), "application/octet-stream", name)
