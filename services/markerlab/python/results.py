"""A finished study. All of it is read from its bundle, wherever it ran."""

import json
from html import escape
from io import BytesIO
from os import PathLike
from pathlib import Path
from zipfile import ZipFile

import pandas as pd

from markerlab.client import Document
from markerlab.client.studies import BUNDLE_FILE, ENVELOPE_FILE, REPORT_FILE
from markerlab.errors import MarkerlabError
from markerlab.python.calls import DEFAULT_CALLER, Caller
from markerlab.python.models import MODEL_FILE, Model
from markerlab.python.tables import Tables, metrics_table


class Study:
    """In Jupyter it shows its report. It needs no server, except to predict on one."""

    def __init__(
        self,
        envelope: Document,
        bundle: bytes,
        caller: Caller = DEFAULT_CALLER,
        model_id: str | None = None,
    ) -> None:
        self._envelope, self._bundle = envelope, bundle
        self._archive = ZipFile(BytesIO(bundle))
        self._model = None
        if MODEL_FILE in self._archive.namelist():
            self._model = Model(self._archive.read(MODEL_FILE), caller, model_id)

    @property
    def id(self) -> str:
        return str(self._envelope["id"])

    @property
    def request(self) -> Document:
        """With every default and the seed filled in."""
        return dict(self._envelope["request"])

    @property
    def result(self) -> Document:
        """As the REST API gives it."""
        return dict(self._envelope["result"])

    @property
    def verdict(self) -> str:
        return str(self.result["verdict"])

    @property
    def summary(self) -> str:
        """The report's opening sentences."""
        return " ".join(self.result["summary"])

    @property
    def warnings(self) -> list[str]:
        return [notice["message"] for notice in self._envelope["warnings"]]

    @property
    def metrics(self) -> pd.DataFrame:
        """Performance on unseen patients: a row for each metric, with its 95% interval."""
        return metrics_table(self.result["metrics"])

    @property
    def signature(self) -> pd.DataFrame:
        """A row for each marker, best first.

        `frequency` is the share of the folds that chose it too. A linear model gives a
        `coefficient`, per standard deviation.
        """
        tables = self.tables
        markers = tables["selection/features"].set_index("feature")
        if "evaluation/stability" in tables:
            frequency = tables["evaluation/stability"].set_index("feature")["frequency"]
            markers["frequency"] = frequency.reindex(markers.index, fill_value=0).astype(float)
        if "model/coefficients" in tables:
            coefficients = tables["model/coefficients"].set_index("feature")
            if coefficients.index.is_unique:  # several classes or tissues have one each
                markers["coefficient"] = coefficients["per_sd"]
        return markers.rename_axis("marker")

    @property
    def tables(self) -> Tables:
        """By step and name, such as 'evaluation/predictions'."""
        names = self._names("tables/", ".csv")
        return Tables(names, lambda name: self._archive.read(f"tables/{name}.csv"))

    @property
    def steps(self) -> dict[str, Document]:
        """The result of each step that succeeded, such as 'evaluation'."""
        names = self._names("results/", ".json")
        return {name: json.loads(self._archive.read(f"results/{name}.json")) for name in names}

    @property
    def figures(self) -> dict[str, "Figure"]:
        """By step and name, such as 'evaluation/roc'."""
        names = self._names("figures/", ".svg")
        return {name: Figure(self._archive.read(f"figures/{name}.svg")) for name in names}

    @property
    def report(self) -> str:
        """One page of HTML, with no scripts and no outside resources."""
        return self._archive.read(REPORT_FILE).decode()

    @property
    def model(self) -> Model:
        """Fitted on the whole cohort."""
        if self._model is None:
            [reason] = [step["reason"] for step in self.result["steps"] if step["kind"] == "model"]
            raise MarkerlabError(f"This study has no model. {reason}", "no_result")
        return self._model

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write what `markerlab run` does, and the model. `markerlab.load_study` reads it."""
        folder = Path(folder).expanduser()
        folder.mkdir(parents=True, exist_ok=True)
        (folder / REPORT_FILE).write_bytes(self._archive.read(REPORT_FILE))
        (folder / BUNDLE_FILE).write_bytes(self._bundle)
        (folder / ENVELOPE_FILE).write_text(json.dumps(self._envelope, indent=2))
        if self._model:
            self._model.save(folder / MODEL_FILE)
        return folder

    def _names(self, folder: str, suffix: str) -> list[str]:
        paths = self._archive.namelist()
        return [
            path.removeprefix(folder).removesuffix(suffix)
            for path in paths
            if path.startswith(folder) and path.endswith(suffix)
        ]

    def __reduce__(self) -> tuple[object, ...]:
        """So that joblib can cache it, or return it from another process."""
        return Study, (self._envelope, self._bundle)

    def __repr__(self) -> str:
        signature = f"Signature: {', '.join(self.result['features'])}"
        return "\n".join([*self.result["summary"], signature])

    def _repr_html_(self) -> str:
        # In a frame, so that the report's styles and the notebook's leave each other alone.
        return (
            f'<iframe title="Study report" sandbox srcdoc="{escape(self.report)}" '
            'style="width: 100%; height: 80vh; border: 0; background: white"></iframe>'
        )


class Figure:
    """Jupyter shows it."""

    def __init__(self, svg: bytes) -> None:
        self.svg = svg.decode()

    def save(self, path: str | PathLike[str]) -> None:
        Path(path).expanduser().write_text(self.svg, "utf-8")

    def _repr_svg_(self) -> str:
        return self.svg
