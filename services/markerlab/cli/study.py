"""From two files to a report."""

import json
from collections.abc import Mapping
from pathlib import Path

from markerlab.cli.client import Client, Document
from markerlab.cli.context import answer, make_writable
from markerlab.cli.progress import showing_progress


def run_study(
    client: Client, dataset: Document, request: Document, out: Path, as_json: bool
) -> None:
    make_writable(out)
    with showing_progress(client, quiet=as_json) as run:
        imported = run("datasets", dataset)
        outcome = _typed(request["outcome"], imported["result"])
        study = run("studies", request | {"dataset_id": imported["id"], "outcome": outcome})
    for part, name in ("report", "report.html"), ("bundle", "study.zip"):
        client.download(f"/v1/studies/{study['id']}/{part}", out / name)
    (out / "study.json").write_text(json.dumps(study, indent=2))
    result = study["result"]
    lines = [*result["summary"], "", f"Signature: {', '.join(result['features'])}"]
    if result["model_id"]:
        lines.append(f"Model: {result['model_id']}")
    answer(study, as_json, *lines, f"Report: {out / 'report.html'}")


def _typed(outcome: Document, dataset: Mapping[str, list[Document]]) -> Document:
    """A column of numbers with more than two values is continuous; any other holds classes."""
    if "type" in outcome:
        return outcome
    many_numbers = any(
        column["name"] == outcome["column"]
        and column["type"] != "string"
        and (column["levels"] is None or len(column["levels"]) > 2)
        for column in dataset["sample_columns"]
    )
    return outcome | {
        "type": "continuous" if many_numbers and "positive" not in outcome else "class"
    }
