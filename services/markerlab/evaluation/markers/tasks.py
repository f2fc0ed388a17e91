"""Testing every feature, and describing the markers among them."""

import numpy as np
import pyarrow as pa

from markerlab.cohorts.cohort import load_cohort
from markerlab.cohorts.design import load_design
from markerlab.cohorts.log_values import load_log_values
from markerlab.contracts.base import Notice
from markerlab.contracts.cohorts import CHOICE, Choice
from markerlab.contracts.marker_statistics import (
    Comparison,
    Marker,
    MarkerStatisticsResult,
    MarkerStatisticsSpec,
)
from markerlab.contracts.problems import listed
from markerlab.evaluation.markers.tables import Tested, co_expression_tables, comparison_tables
from markerlab.methods.markers.designs import Design
from markerlab.methods.outcomes import Classes
from markerlab.runtime.jobs.context import Finished, TaskContext

_LEVEL = 0.05
_EFFECTS = ("log2_fold_change", "log2_range", "difference", "range", "correlation", "hazard_ratio")


def warm_up() -> None:
    pa.table({"imports what Arrow loads lazily": np.zeros(1)})


def describe_markers(
    spec: MarkerStatisticsSpec, context: TaskContext
) -> Finished[MarkerStatisticsResult]:
    cohort, options = load_cohort(context.storage, spec.dataset, spec.panel), spec.options
    measured = load_log_values(context.storage, spec.dataset, spec.panel, cohort)
    design = Design.of(cohort.outcome, cohort.patients, options.pairing)
    ids = measured.feature_ids
    values = measured.for_effects()
    tested = Tested.of(design, values[0], ids, cohort.patient_ids, cohort.class_names)
    if not measured.has_fold_changes:
        tested = tested.without_fold_changes()
    built = load_design(context.storage, spec.dataset, spec.panel, cohort)
    tested, confounders = tested.within(built.within), list(built.p_values)
    signature = spec.panel.features
    markers = measured.numbers(signature) if signature else tested.order[: options.max_markers]
    time_unit = spec.panel.outcome.time_unit
    tables = comparison_tables(tested, markers, time_unit)
    tables |= co_expression_tables(tested, markers, options.partners)
    comparison, between_tissues = _comparison(tested, tables["markers"]), None
    if comparison.effect == "hazard_ratio":
        comparison.effect_unit = "per doubling" if measured.has_fold_changes else "per log unit"

    if tissues := spec.panel.tissues:
        is_case = Classes(np.repeat([1, 0], len(cohort.rows)))
        paired = Tested.of(
            Design.of(is_case, np.tile(cohort.patients, 2), "paired"),
            values.reshape(-1, len(ids)),
            ids,
            np.tile(cohort.patient_ids, 2),
            [tissues.control, tissues.case],
        )
        if not measured.has_fold_changes:
            paired = paired.without_fold_changes()
        tables |= {
            f"tissue_{key}": each for key, each in comparison_tables(paired, markers).items()
        }
        between_tissues = _comparison(paired, tables["tissue_markers"])

    result = MarkerStatisticsResult(
        **dict(cohort.summary()),
        **dict(comparison),
        conclusion=_conclusion(comparison, bool(signature), confounders),
        within=confounders,
        tissues=between_tissues,
    )
    stored = {name: context.save_table(name, table) for name, table in tables.items()}
    choice = Choice.of([] if signature else ids[markers].tolist(), ids[tested.order].tolist())
    return Finished[MarkerStatisticsResult](
        result=result,
        tables=stored,
        artifacts=CHOICE.entry(choice),
        warnings=_unused(design),
    )


def _comparison(tested: Tested, markers: pa.Table) -> Comparison:
    [effect] = (name for name in _EFFECTS if name in tested.columns)
    p_adjusted = tested.columns["p_adjusted"]
    limits = [name for name in ("low", "high") if name in markers.column_names]
    shown = markers.select(["feature", effect, "p_value", "p_adjusted", *limits])
    shown = shown.rename_columns({"feature": "id", effect: "effect"})
    return Comparison(
        test=tested.design.test,
        effect=effect,
        n_compared=len(tested.rows[tested.design.independent]),
        n_tested=(~np.isnan(p_adjusted)).sum(),
        n_significant=(p_adjusted <= _LEVEL).sum(),
        n_significant_markers=(markers["p_adjusted"].to_numpy() <= _LEVEL).sum(),
        markers=[Marker(**row) for row in shown.to_pylist()],
    )


def _conclusion(comparison: Comparison, has_signature: bool, confounders: list[str]) -> str:
    conclusion = (
        f"{comparison.n_significant:,} of {comparison.n_tested:,} features are significant at a "
        "false discovery rate of 5%"
    )
    if has_signature:
        conclusion += (
            f", and {comparison.n_significant_markers} of the signature's {len(comparison.markers)}"
        )
    if confounders:
        conclusion += f", counting only what also holds within the levels of {listed(confounders)}"
    return (
        f"{conclusion}. P-values are adjusted over all of those features. Tests of markers on the "
        "patients that chose them are descriptive, and their effects are overstated."
    )


def _unused(design: Design) -> list[Notice]:
    if not (count := (design.row_of < 0).sum()):
        return []
    if design.paired:
        message = (
            f"The test is paired, and leaves out {count} samples whose patient has none of the "
            'other class. With "pairing": "unpaired" every patient counts once.'
        )
    else:
        message = (
            f"{count} samples are left out of the test: a patient with samples in several classes "
            "counts only in the smallest of them."
        )
    return [Notice(code="samples_not_compared", message=message)]
