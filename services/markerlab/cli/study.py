"""From two files to a report."""

import json
from pathlib import Path

from markerlab.cli.context import answer, make_writable, warn
from markerlab.client import Document
from markerlab.client.progress import showing_progress
from markerlab.client.server import Client
from markerlab.client.studies import BUNDLE_FILE, ENVELOPE_FILE, REPORT_FILE, on_dataset


def run_study(
    client: Client, dataset: Document, request: Document, out: Path, as_json: bool
) -> None:
    make_writable(out)
    with showing_progress(client, warn, quiet=as_json) as run:
        study = run("studies", on_dataset(request, run("datasets", dataset)))
    for part, name in ("report", REPORT_FILE), ("bundle", BUNDLE_FILE):
        client.download(f"/v1/studies/{study['id']}/{part}", out / name)
    (out / ENVELOPE_FILE).write_text(json.dumps(study, indent=2))
    result = study["result"]
    lines = [*result["summary"], "", f"Signature: {', '.join(result['features'])}"]
    if result["model_id"]:
        lines.append(f"Model: {result['model_id']}")
    answer(study, as_json, *lines, f"Report: {out / REPORT_FILE}")
