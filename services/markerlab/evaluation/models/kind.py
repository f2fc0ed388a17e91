"""The model kind. Unless it comes from an evaluation, it runs one, to be calibrated against."""

from markerlab.analyses.clinical import check_operating_point
from markerlab.cohorts.cohort import load_cohort
from markerlab.contracts.base import Notice, seed_or_default
from markerlab.contracts.evaluations import EvaluationOptions, EvaluationResult, EvaluationSpec
from markerlab.contracts.models import (
    Freezing,
    Importing,
    ModelRequest,
    ModelResult,
    ModelSpec,
)
from markerlab.contracts.problems import Refusal, listed
from markerlab.evaluation import evaluations
from markerlab.evaluation.models.freezing import freeze, import_file
from markerlab.evaluation.subjects import refuse_panel_fields
from markerlab.methods.warm_up import compile_kernels
from markerlab.runtime.jobs.context import Finished
from markerlab.runtime.jobs.inputs import Inputs
from markerlab.runtime.jobs.kinds import Kind, Preview
from markerlab.runtime.jobs.plans import Plan, run_tasks

MAX_FILE_BYTES = 256 * 2**20


class ModelPreview(Preview):
    """Only a file's size is checked here; reading it is the job."""


def check(request: ModelRequest, inputs: Inputs) -> tuple[ModelSpec, ModelPreview]:
    sources = [
        name for name in ("file_id", "evaluation_id", "selection_id") if getattr(request, name)
    ]
    if len(sources) > 1 or not (sources or request.dataset_id):
        detail = "Give one of 'selection_id', 'evaluation_id' and 'file_id', or a fixed panel."
        raise Refusal("invalid_request", detail)
    if not (source := request.file_id or request.evaluation_id):
        return _check_new(request, inputs)
    refuse_panel_fields(request, sources[0])
    if request.model is not None:
        raise Refusal("invalid_request", f"{listed(sources)} fixes the model. Leave out 'model'.")
    preview = ModelPreview(request=request.model_dump(mode="json"), cpu_seconds=1.0)
    if request.file_id:
        if request.covariates or request.operating_point or request.horizons:
            detail = "An export is imported as it is. Give only 'file_id'."
            raise Refusal("invalid_request", detail)
        if inputs.file(source).size > MAX_FILE_BYTES:
            raise Refusal("too_large", f"A model file has at most {MAX_FILE_BYTES:,} bytes.", 413)
        return ModelSpec(work=Importing(file_id=source)), preview
    job = inputs.job("evaluation", source)
    finished = Finished[EvaluationResult](result=job.result, tables=job.tables)
    preview.warnings = [Notice(**each) for each in job.warnings]
    work = _of_evaluation(request, EvaluationSpec(**job.spec), finished, inputs)
    return ModelSpec(work=work), preview


def _of_evaluation(
    request: ModelRequest,
    spec: EvaluationSpec,
    finished: Finished[EvaluationResult],
    inputs: Inputs,
) -> Freezing:
    signature, tested = spec.signature, finished.result.added_value
    if request.covariates and not (tested and {*request.covariates} == {*tested.covariates}):
        raise Refusal(
            "unusable_covariate",
            f"The evaluation did not test the signature with exactly {listed(request.covariates)}. "
            "Evaluate it with those, or give the 'selection_id' in its place.",
        )
    if request.operating_point:
        cohort = load_cohort(inputs.storage, signature.dataset, signature.request)
        check_operating_point(request.operating_point, cohort)
    work = _freezing(spec, finished, bool(request.covariates))
    changes = {
        "operating_point": request.operating_point or work.operating_point,
        "horizons": request.horizons or work.horizons,
    }
    return work.model_copy(update=changes)


def _check_new(request: ModelRequest, inputs: Inputs) -> tuple[ModelSpec, ModelPreview]:
    options = EvaluationOptions(
        models=[request.model] if request.model else [],
        baselines=[],
        covariates=request.covariates,
        operating_point=request.operating_point,
        horizons=request.horizons,
    )
    spec, checked = evaluations.specify(request, options, seed_or_default(request.seed), inputs)
    filled = request.model_copy(update={"seed": spec.seed, "model": spec.options.models[0]})
    preview = ModelPreview(**dict(checked) | {"request": filled.model_dump(mode="json")})
    return ModelSpec(work=spec), preview


def _freezing(
    spec: EvaluationSpec, finished: Finished[EvaluationResult], with_covariates: bool
) -> Freezing:
    keys = {name: table.key for name, table in finished.tables.items()}
    return Freezing.of(spec, finished.result, keys, with_covariates)


def plan(spec: ModelSpec) -> Plan[Finished[ModelResult]]:
    work = spec.work
    if isinstance(work, Importing):
        [imported] = yield from run_tasks("reading", import_file, [work])
        return imported
    if isinstance(work, EvaluationSpec):
        evaluated = yield from evaluations.plan(work, later=1)
        work = _freezing(work, evaluated, bool(work.options.covariates))
    [finished] = yield from run_tasks("fitting on every patient", freeze, [work])
    return finished


MODEL = Kind(
    name="model",
    service="evaluation",
    summary="Freeze a model with its preprocessing, or import one.",
    request_type=ModelRequest,
    preview_type=ModelPreview,
    spec_type=ModelSpec,
    result_type=ModelResult,
    check=check,
    plan=plan,
    warm_up=compile_kernels,
)
