"""Drawing a study's figures, and writing its report and bundle."""

import logging
from base64 import b64encode
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import cache
from itertools import groupby

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from pydantic import BaseModel, JsonValue
from pydantic_core import to_json

from markerlab.contracts.artifacts import Artifact
from markerlab.contracts.base import Notice
from markerlab.contracts.models import FILE
from markerlab.figures.catalogue import PLOTS
from markerlab.figures.enrichment import term_name
from markerlab.runtime import logs
from markerlab.runtime.http.tables import table_csv
from markerlab.runtime.jobs.context import Finished, StoredTable, TaskContext
from markerlab.runtime.storage import Storage
from markerlab.studies.report import methods, verdict, wording
from markerlab.studies.report.bundle import write_bundle
from markerlab.studies.report.findings import Findings
from markerlab.studies.report.formula import printed_formula
from markerlab.studies.report.gallery import CAPTIONS, WIDE
from markerlab.studies.schemas import StudyResult

logger = logging.getLogger(__name__)

# Their storage keys.
REPORT, BUNDLE = Artifact("report", str), Artifact("bundle", str)
CONTENT_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_MOST_RANKS, _MOST_ROWS = 4, 12


class Sketch(BaseModel):
    kind: str
    name: str
    tables: list[StoredTable]
    rank: int = 1


class Drawing(BaseModel):
    kind: str
    name: str
    rank: int
    key: str | None  # None if it could not be drawn

    @property
    def path(self) -> str:
        name = self.name if self.rank == 1 else f"{self.name}_{self.rank}"
        return f"figures/{self.kind}/{name}.svg"


class Writing(BaseModel):
    findings: Findings
    drawings: list[Drawing]


@cache
def _template() -> Template:
    loader = PackageLoader("markerlab.studies.report")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    environment.filters |= {
        each.__name__: each
        for each in (
            wording.name,
            wording.number,
            wording.level,
            wording.p_value,
            wording.interval,
            wording.effect,
            wording.sentence_case,
            wording.tissue_reading,
            term_name,
        )
    }
    return environment.get_template("report.html")


def warm_up() -> None:
    _template()


def sketches(findings: Findings) -> list[Sketch]:
    wanted = []
    for kind, step in findings.succeeded.items():
        for name in CAPTIONS.get(kind, {}):
            plot = PLOTS[kind][name]
            if plot.tables[0] in step.tables:
                tables = [step.tables[table] for table in plot.tables]
                # Where no smooth curve can be fitted, the groups are still worth showing.
                rows = tables[-1 if name == "calibration_curve" else 0].n_rows
                ranks = min(rows, _MOST_RANKS if name == "graph" else 1)
                wanted += [
                    Sketch(kind=kind, name=name, tables=tables, rank=k + 1) for k in range(ranks)
                ]
    return wanted


def draw(sketch: Sketch, context: TaskContext) -> Drawing:
    tables = [context.storage.read_table(table.key) for table in sketch.tables]
    drawing = Drawing(kind=sketch.kind, name=sketch.name, rank=sketch.rank, key=None)
    try:
        picture = PLOTS[sketch.kind][sketch.name].render("svg", tables, sketch.rank)
    except Exception:  # failing the study would delete all that it has computed
        logger.exception("A figure could not be drawn", extra=logs.about(figure=drawing.path))
        return drawing
    drawing.key = f"{context.scratch}/figure.svg"
    with context.storage.create(drawing.key) as file:
        file.write(picture)
    return drawing


def _missing_figures(drawings: Iterable[Drawing]) -> list[Notice]:
    return [
        Notice(
            code="figure_failed",
            message=f"The figure '{each.name}' of the {wording.name(each.kind)} could not be "
            "drawn, and is left out. Its tables are whole, and the server's log has the cause.",
        )
        for each in drawings
        if each.key is None
    ]


def write(work: Writing, context: TaskContext) -> Finished[StudyResult]:
    findings, storage = work.findings, context.storage
    model = findings.succeeded.get("model")
    adjusted_for = findings.spec.request.adjust_for
    summary = verdict.summary(findings.evaluated, findings.outcome_type, adjusted_for)
    result = StudyResult(
        **dict(findings.evaluated) | {"summary": summary},
        features=[feature.id for feature in findings.selected.features],
        methods=findings.method_scores(),
        selection_id=findings.selections[0].id,
        evaluation_id=findings.evaluations[0].id,
        model_id=model and model.id,
        steps=findings.steps(),
    )
    pictures = {each.path: storage.read_bytes(each.key) for each in work.drawings if each.key}
    report = _render(work, result, pictures, storage).encode()
    report_key, bundle_key = f"{context.results}/report.html", f"{context.results}/bundle.zip"
    with storage.create(report_key) as file:
        file.write(report)
    with storage.create(bundle_key) as file:
        spec = findings.spec
        about: dict[str, JsonValue] = {
            "request": spec.request.model_dump(mode="json"),
            "versions": dict(spec.provenance),
            "references": [each.citation().model_dump() for each in spec.references],
        }
        whole = {
            "report.html": report,
            "result.json": result.model_dump_json(indent=2).encode(),
        } | pictures
        write_bundle(
            file,
            [
                *((name, [content]) for name, content in whole.items()),
                *_job_files(findings, storage),
            ],
            about,
        )
    warnings = [notice for step in findings.succeeded.values() for notice in step.warnings]
    return Finished[StudyResult](
        result=result,
        artifacts=REPORT.entry(report_key) | BUNDLE.entry(bundle_key),
        warnings=warnings + _missing_figures(work.drawings),
    )


def _job_files(findings: Findings, storage: Storage) -> Iterator[tuple[str, Iterable[bytes]]]:
    def csv_pieces(key: str) -> Iterator[bytes]:
        yield from table_csv(storage.read_table(key))

    others = [
        (f"compared_{number}/{step.kind}", step)
        for number, steps in enumerate(
            zip(findings.selections[1:], findings.evaluations[1:], strict=True), 1
        )
        for step in steps
    ]
    for folder, step in *findings.succeeded.items(), *others:
        yield f"results/{folder}.json", [to_json(step.result, indent=2)]
        for name, table in step.tables.items():
            yield f"tables/{folder}/{name}.csv", csv_pieces(table.key)
        if step.kind == "model":
            yield "model.json", [storage.read_bytes(FILE.of(step))]


def _render(
    work: Writing, result: StudyResult, pictures: dict[str, bytes], storage: Storage
) -> str:
    findings = work.findings

    def first_rows(kind: str, table: str, count: int = _MOST_ROWS) -> list[dict[str, object]]:
        stored = findings.succeeded[kind].tables.get(table) if kind in findings.succeeded else None
        return storage.read_table(stored.key).slice(0, count).to_pylist() if stored else []

    # As images, in which no text of a user's could act as markup.
    figures = {
        kind: [
            {
                "name": each.name,
                "caption": CAPTIONS[kind][each.name],
                "wide": each.name in WIDE
                or (each.name, kind) == ("kaplan_meier", "marker_statistics"),
                "source": f"data:image/svg+xml;base64,{b64encode(pictures[each.path]).decode()}",
            }
            for each in drawings
            if each.key
        ]
        for kind, drawings in groupby(work.drawings, lambda each: each.kind)
    }
    return _template().render(
        policy=CONTENT_POLICY,
        formula=printed_formula(findings, storage),
        study=result,
        spec=findings.spec,
        selected=findings.selected,
        evaluated=findings.evaluated,
        findings=findings,
        warnings=findings.spec.warnings
        + [each.message for each in findings.succeeded["selection"].warnings]
        + [each.message for each in _missing_figures(work.drawings)],
        outcome=findings.spec.request.outcome.in_words(findings.selected),
        methods=methods.paragraph(findings),
        figures=figures,
        first_rows=first_rows,
        date=datetime.now(UTC).date().isoformat(),
    )
