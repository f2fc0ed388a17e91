"""From a request to its features and references, and back to its preview."""

from typing import TypeVar

from markerlab.contracts.enrichments import InterpretationSpec, Molecule, TargetOptions
from markerlab.contracts.references import ReferenceType, StoredReference
from markerlab.contracts.selections import SelectionResult, SelectionSpec
from markerlab.enrichment.coverage import Coverage, unused
from markerlab.enrichment.schemas import Subject, SubjectPreview
from markerlab.references.loaded import loaded_references, name_tables, named_references
from markerlab.runtime.jobs.inputs import Inputs

Options = TypeVar("Options", bound=TargetOptions)


def chosen(inputs: Inputs, wanted: ReferenceType, ids: list[str] | None) -> list[StoredReference]:
    return (
        loaded_references(inputs, wanted) if ids is None else named_references(inputs, wanted, ids)
    )


def describe(request: Subject, inputs: Inputs) -> InterpretationSpec:
    """A request's features, with the workspace's name tables."""
    molecule: Molecule | None = "mirna" if request.mirnas else "gene"
    features, selection = request.mirnas or request.genes or [], None
    if request.selection_id:
        job = inputs.job("selection", request.selection_id)
        features = [each.id for each in SelectionResult.model_validate(job.result).features]
        selection = SelectionSpec.model_validate(job.spec)
        molecule = request.molecule
    return InterpretationSpec(
        features=features, molecule=molecule, selection=selection, references=name_tables(inputs)
    )


def options_of(request: TargetOptions, options_type: type[Options]) -> Options:
    return options_type(**request.model_dump(include=set(options_type.model_fields)))


def preview(
    request: Subject,
    spec: InterpretationSpec,
    coverages: list[Coverage],
    seconds: float,
    *filled: ReferenceType,
) -> SubjectPreview:
    """The echo names the references of the `filled` types that were taken by default."""
    ids = {name: [reference.id for reference in spec.of_type(name)] for name in filled}
    return SubjectPreview(
        request=request.model_dump(mode="json") | ids,
        cpu_seconds=round(seconds, 2),
        included=[name for coverage in coverages for name in coverage.included],
        excluded=unused(spec, coverages),
    )
