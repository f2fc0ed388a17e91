"""The entry points."""

import json
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile

import pandas as pd

from markerlab.client import Document
from markerlab.client.studies import (
    BUNDLE_FILE,
    ENVELOPE_FILE,
    label_columns,
    method_fields,
    on_dataset,
)
from markerlab.errors import Refused
from markerlab.python.calls import DEFAULT_CALLER, Caller
from markerlab.python.files import Data
from markerlab.python.models import Model
from markerlab.python.results import Study
from markerlab.python.workspaces import ServerWorkspace


class Session:
    """Studies that run in this process, or from `connect` on a server.

    A session remembers its studies, so it knows when a list of markers was chosen on the same
    patients. `markerlab.study` uses one that lasts as long as the process.
    """

    def __init__(self, _caller: Caller | None = None) -> None:
        self._caller = _caller or Caller()

    def study(
        self,
        expression: Data,
        samples: Data = None,
        *,
        outcome: str | Document | None = None,
        positive: object = None,
        time: str | None = None,
        event: str | None = None,
        method: str | Document | None = None,
        preset: str | None = None,
        references: Mapping[str, Data] | None = None,
        workers: int | None = None,
        progress: bool = True,
        **options: Any,
    ) -> Study:
        """Select a signature, estimate honestly how well it works, freeze it and interpret it.

        Args:
            expression: A DataFrame in either orientation, an AnnData or a path. A list of them is
                set side by side, and a dict of them is joined as named blocks.
            samples: The sample table: a DataFrame, a Series, a path or a list of them. It can be
                left out if `expression` holds the labels.
            outcome: A column of classes or numbers; or the request's `outcome`, as a dict.
            positive: Which of two classes is to be detected.
            time, event: The columns of a survival outcome, in place of `outcome`.
            method: "panel" (the default), "filter", "pso", "ibcga" or "jcd"; or a dict with its
                "name" and parameters.
            preset: "quick", "standard" or "paper".
            references: Files for enrichment, by type: {"gene_sets": "kegg.gmt"}.
            workers: The processes to use. Default: one for each core. A server ignores it.
            progress: Whether to show progress bars.
            **options: Any other field of a study (`seed`, `where`, `evaluation`, `skip`, ...) and
                any option of a dataset (`unit`, `layer`, `patient_column`, ...).

        Raises:
            Refused: An option is invalid, or the data cannot support the study.
            JobFailed: A file could not be read, or a step that the study needs failed.
        """
        if isinstance(samples, pd.Series) and outcome is None:
            outcome = "outcome" if samples.name is None else str(samples.name)
            samples = samples.rename(outcome)
        stated, name = (method, None) if isinstance(method, dict) else ({}, method)
        with self._caller.call(progress, uses_pool=True, workers=workers) as call:
            # These take seconds, which by now are spent on the workers' start too.
            from markerlab.python import importing, requests
            from markerlab.studies.schemas import StudyRequest

            options["outcome"] = requests.outcome_of(outcome, positive, time, event)
            options["method"] = method_fields(stated, name, preset)
            request, of_dataset = requests.split_keywords(options, StudyRequest)
            dataset = importing.import_dataset(
                call.run, expression, samples, of_dataset, call.folder, label_columns(request)
            )
            importing.import_references(call.run, references or {}, call.folder)
            job = call.run("studies", on_dataset(request, dataset))
            bundle = call.workspace.bundle(job)
        job["warnings"] = dataset["warnings"] + job["warnings"]
        return Study(job, bundle, self._caller, job["result"]["model_id"])

    def load_study(self, folder: str | PathLike[str]) -> Study:
        """From the folder that `Study.save` or `markerlab run` wrote."""
        folder = Path(folder).expanduser()
        envelope, bundle = ((folder / name).read_bytes() for name in (ENVELOPE_FILE, BUNDLE_FILE))
        try:
            return Study(json.loads(envelope), bundle, self._caller)
        except (ValueError, BadZipFile) as error:
            raise Refused(f"The study in {folder} is damaged: {error}.", "malformed_file") from None

    def load_model(self, path: str | PathLike[str]) -> Model:
        """From an exported file, or from the folder of a saved study."""
        path = Path(path).expanduser()
        if path.is_dir():
            return self.load_study(path).model.load()
        return Model(path.read_bytes(), self._caller).load()

    def close(self) -> None:
        """End its processes and remove its temporary files. Its models can no longer predict."""
        self._caller.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()


def connect(url: str | None = None, key: str | None = None) -> Session:
    """A session on a server. The defaults are MARKERLAB_URL and MARKERLAB_API_KEY."""
    return Session(Caller(ServerWorkspace(url, key)))


_default = Session(DEFAULT_CALLER)
study, load_study, load_model = _default.study, _default.load_study, _default.load_model
