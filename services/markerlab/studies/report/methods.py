"""The methods paragraph, written from what really ran."""

from markerlab.contracts.problems import joined
from markerlab.contracts.references import Citation
from markerlab.contracts.selections import PREPARATION
from markerlab.studies.report.findings import Findings
from markerlab.studies.report.wording import name


def paragraph(findings: Findings) -> str:
    parts = _cohort, _preparation, _selection, _evaluation, _interpretation
    version, seed = findings.spec.provenance["markerlab"], findings.spec.request.seed
    sentences = [sentence for part in parts for sentence in part(findings)]
    return " ".join([*sentences, f"The analysis used markerlab {version} with the seed {seed}."])


def _cohort(findings: Findings) -> list[str]:
    request, selected = findings.spec.request, findings.selected
    kept = [f"{column} {' or '.join(values)}" for column, values in request.where.items()]
    kept += [
        f"{column} at {side} {limit:g}"
        for column, limits in request.ranges.items()
        for side, limit in (("least", limits.min), ("most", limits.max))
        if limit is not None
    ]
    tissues = request.tissues
    units = f"pairs of {tissues.case} and {tissues.control} samples" if tissues else "samples"
    return [
        f"The cohort was {selected.n_samples:,} {units} from {selected.n_patients:,} patients"
        f"{f', with {joined(kept)}' if kept else ''}; {selected.n_excluded or 'no'} other samples "
        f"were left out. The outcome was {request.outcome.in_words(selected)}."
    ]


def _preparation(findings: Findings) -> list[str]:
    measured = findings.spec.arms[0].selection.dataset.n_features
    count = f"Of {measured:,} features, {findings.selected.n_candidates:,} were candidates."
    return [*PREPARATION.of(findings.selections[0]), count]


def _selection(findings: Findings) -> list[str]:
    request, selected = findings.spec.arms[0].selection.request, findings.selected
    where = " in each block" if request.candidates.per_block else ""
    how = request.method.in_words(selected.subsets_scored)
    sentences = [f"The signature's {len(selected.features)} features were chosen{where} by {how}."]
    if request.candidates.required:
        sentences.append(f"{joined(request.candidates.required)} had to be among them.")
    return sentences


def _evaluation(findings: Findings) -> list[str]:
    options, result = findings.spec.arms[0].evaluation, findings.evaluated
    validation, models = options.validation, [name(each.name) for each in result.models]
    design = f"{validation.folds} folds"
    if validation.fold_column:
        design = f"leaving out each {validation.fold_column} in turn"
    elif validation.n_repeats > 1:
        design += f", repeated {validation.repeats} times"
    sentences = [
        f"Performance was estimated by nested cross-validation ({design}), with each patient on "
        "one side of every split, and with preparation, selection, tuning and calibration "
        "repeated on the training patients of each fold.",
        f"The model was: {models[0]}."
        if len(models) == 1
        else f"The models were {joined(models)}; the best score was corrected for the choice.",
        "Intervals come from 1,000 resamples of patients, with the variance raised to allow for "
        "cross-validation.",
        _verdict(findings),
    ]
    if result.prespecified:
        sentences.append(
            f"The features were attested as prespecified, from: {result.prespecified}."
        )
    if result.estimate == "apparent":
        sentences.append("An earlier choice of features on these patients was not repeated.")
    return sentences + _clinical(findings)


def _clinical(findings: Findings) -> list[str]:
    options, result, sentences = findings.spec.arms[0].evaluation, findings.evaluated, []
    if point := options.operating_point:
        target = "sensitivity" if point.sensitivity else "specificity"
        sentences.append(
            f"Each fold's cut-off was set for a {target} of {point.target[1]:g} in its training "
            "patients."
        )
    if groups := result.risk_groups:
        sentences.append(
            "Risk groups cut out-of-fold risk at each fold's training median; the variances of "
            "the log-rank test and the hazard ratio were multiplied by "
            f"{groups.variance_factor or 2:.2g} to allow for cross-validation."
        )
    if added := result.added_value:
        sentences.append(
            f"What the out-of-fold score adds to {joined(added.covariates)} was tested by the "
            f"likelihood ratio in the {added.n_samples:,} samples that had them all, with splines "
            "for numeric covariates where the cohort allowed, and the statistic divided by "
            f"{added.variance_factor:.2g} to allow for cross-validation."
        )
    return sentences


def _verdict(findings: Findings) -> str:
    how = "a 95% interval above chance"
    if any(check.shuffles for check in findings.evaluated.checks):
        how += ", or p <= 0.05 when the whole procedure was repeated on shuffled outcomes"
    within = [each.within[0] for each in findings.evaluated.checks if len(each.within) == 1]
    where = f", both overall and within the levels of {joined(within)}" if within else ""
    return f"A signal required {how}{where}."


def _interpretation(findings: Findings) -> list[str]:
    sentences = []
    if markers := findings.markers:
        test = (
            "Cox regression" if markers.test == "cox" else f"the {name(markers.test).title()} test"
        )
        sentences.append(
            f"Single features were described by {test}, with Benjamini-Hochberg adjustment over "
            f"all {markers.n_tested:,}."
        )
    if rules := findings.rules:
        correction = {
            "permutation": "p-values from permutations that repeated the selection",
            "bonferroni": "Bonferroni's correction",
        }.get(rules.correction, "no p-values")
        sentences.append(f"Association rules were mined on the signature, with {correction}.")
    if ranked := findings.ranked_enrichment:
        sentences.append(
            "All features were ranked by their correlation with the outcome, and each term was "
            f"tested against {ranked.permutations:,} shuffles of the outcome, with max-T "
            "correction, and against random features, with Benjamini-Hochberg adjustment, using "
            f"{_sources(ranked.references)}."
        )
    if enrichment := findings.enrichment:
        tests = {
            "gene": "by Fisher's test",
            "mirna": "against matched random sets of miRNAs",
            "both": "by Fisher's test for genes and against matched random sets for miRNAs",
        }
        sentences.append(
            f"The signature's enrichment was tested {tests[enrichment.molecule or 'gene']}, using "
            f"{_sources(enrichment.references)}."
        )
    return sentences


def _sources(references: list[Citation]) -> str:
    return joined([f"{each.name} (release {each.release})" for each in references])
