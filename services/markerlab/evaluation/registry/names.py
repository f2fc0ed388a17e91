"""Which model answers a call, by its name or by its id."""

from markerlab.contracts.base import Notice
from markerlab.contracts.models import ModelIdentity
from markerlab.contracts.problems import Refusal, listed
from markerlab.evaluation.models.exports import model_digest
from markerlab.runtime.jobs.inputs import InputJob, Inputs


def no_approved_version(name: str) -> Refusal:
    detail = f"No approved model has the name {listed([name])}. See GET /v1/model-versions."
    return Refusal("not_found", detail, 404)


def find_model(
    inputs: Inputs, name: str | None, model_id: str | None
) -> tuple[InputJob, ModelIdentity]:
    """A name alone means its approved version. With an id too, it means that version."""
    if model_id is None:
        version = inputs.model_version(name=name, state="approved")
        if version is None:
            raise no_approved_version(name or "")
        return inputs.job("model", version.id), version
    job = inputs.job("model", model_id)
    if name is None:
        version = inputs.model_version(model_id=model_id)
        return job, version or ModelIdentity(id=job.id, digest=model_digest(inputs.storage, job))
    version = inputs.model_version(name=name, model_id=model_id)
    if version is None:
        raise Refusal("not_found", f"The model {job.id} is no version of {listed([name])}.", 404)
    return job, version


def state_warnings(model: ModelIdentity) -> list[Notice]:
    if model.state in (None, "approved"):
        return []
    message = f"Version {model.version} of '{model.name}' has the state '{model.state}'."
    return [Notice(code="not_approved", message=message)]
