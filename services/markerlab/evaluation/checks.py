"""What the held-out scores show within the design, before any outcome is shuffled."""

from dataclasses import asdict, replace

from pydantic import BaseModel

from markerlab.cohorts.cohort import Cohort
from markerlab.cohorts.design.columns import read_columns
from markerlab.cohorts.design.loading import summarise_design
from markerlab.cohorts.design.roles import determines_outcome
from markerlab.cohorts.features import prepare
from markerlab.contracts.designs import DesignSummary
from markerlab.contracts.evaluations import (
    AssociationTest,
    Check,
    EvaluationSpec,
    ExplainingColumn,
    Metric,
)
from markerlab.contracts.selections import SelectionRequest
from markerlab.evaluation.splitting import ASSOCIATION, DETECTABLE, designed_cohort, stream
from markerlab.methods.arrays import Floats
from markerlab.methods.assessment.association import Association, global_test
from markerlab.methods.assessment.detectable import detectable_score
from markerlab.methods.assessment.intervals import Estimate
from markerlab.methods.assessment.pooled import pooled_estimate
from markerlab.methods.assessment.sequential import LEVEL
from markerlab.methods.design.strata import Design, OutcomeTest, Strata
from markerlab.runtime.storage import Storage

_EXPLAINING_P = 0.01
# With fewer patients, an interval clears chance too often to stand in for the shuffles.
_FEWEST_FOR_INTERVAL = 40


class DesignFindings(BaseModel):
    design: DesignSummary
    checks: list[Check]
    association: AssociationTest
    explaining_columns: list[ExplainingColumn]
    detectable: float | None


def check_within_design(
    storage: Storage,
    spec: EvaluationSpec,
    scores: Floats,
    weights: Floats,
    headline: Estimate,
    optimism: float,
) -> DesignFindings:
    """`scores` are the best model's, as repeats x heads x samples; `weights` the bootstrap's.

    `optimism` is what the headline gave up for that model's having been picked.
    """
    cohort, design, _ = designed_cohort(storage, spec)
    outcome = cohort.outcome

    def estimate_within(strata: Strata) -> Estimate:
        found = pooled_estimate(scores, outcome, cohort.patients, strata, weights)
        if found.value is None or found.low is None:
            return found
        return replace(found, value=found.value - optimism, low=found.low - optimism)

    estimates = [headline, *map(estimate_within, design.within)]
    explaining = []
    if (headline.value or 0) > outcome.chance:
        half_way = (outcome.chance + (headline.value or 0)) / 2
        for strata in _other_columns(spec, cohort):
            within = estimate_within(strata)
            if within.value is not None and within.value < half_way:
                metric = Metric(**asdict(within))
                explaining.append(ExplainingColumn(column=strata.names[0], estimate=metric))
    trusted = cohort.patients.max() + 1 >= _FEWEST_FOR_INTERVAL or not spec.shuffles.affordable
    return DesignFindings(
        design=summarise_design(spec.signature.request, cohort, design),
        checks=[
            _by_interval(strata, estimate, outcome.chance, trusted)
            for strata, estimate in zip(design.checks, estimates, strict=True)
        ],
        association=_association(storage, spec, cohort, design),
        explaining_columns=explaining,
        detectable=detectable_score(outcome, design.overall, stream(spec, DETECTABLE)),
    )


def _by_interval(strata: Strata, estimate: Estimate, chance: float, trusted: bool) -> Check:
    """It is left open unless the estimate is at chance, or a `trusted` interval is above it."""
    passed = None
    if estimate.value is None or estimate.value <= chance:
        passed = False
    elif trusted and estimate.low is not None and estimate.low > chance:
        passed = True
    return Check(within=list(strata.names), estimate=Metric(**asdict(estimate)), passed=passed)


def _other_columns(spec: EvaluationSpec, cohort: Cohort) -> list[Strata]:
    """Of those with no role that go with the outcome, without being the outcome over again."""
    request, outcome = spec.signature.request, cohort.outcome
    taken = {name for name, role in request.design.roles.items() if role != "none"}
    variables = [
        column.variable()
        for name, column in read_columns(cohort).items()
        if name not in {*taken, *request.outcome.columns} and not determines_outcome(column, cohort)
    ]
    if not variables:
        return []
    test = OutcomeTest(outcome, cohort.patients)
    return [
        Strata.of(outcome, cohort.patients, variable)
        for variable in variables
        if test.p_value(variable) <= _EXPLAINING_P
    ]


def _association(
    storage: Storage, spec: EvaluationSpec, cohort: Cohort, design: Design
) -> AssociationTest:
    signature = spec.signature
    prepared = prepare(storage, signature.dataset, signature.request, cohort, spec.seed)
    training = prepared.training
    if not isinstance(signature.request, SelectionRequest):
        training = training.with_features(prepared.numbers(signature.features))

    def tested(strata: Strata) -> Association:
        return global_test(training.values, cohort.outcome, strata, stream(spec, ASSOCIATION))

    overall = weakest = tested(design.overall)
    within: list[str] = []
    for strata in design.within:
        if weakest.p_value <= LEVEL and (own := tested(strata)).p_value > weakest.p_value:
            weakest, within = own, list(strata.names)
    return AssociationTest(
        p_value=weakest.p_value,
        within=within,
        overall_p_value=overall.p_value,
        patterns=weakest.patterns,
    )
