"""From a user's few words to the request of a study."""

from markerlab.client import Document

# The files of a saved study.
REPORT_FILE, BUNDLE_FILE, ENVELOPE_FILE = "report.html", "study.zip", "study.json"


def given(**values: object) -> Document:
    return {name: value for name, value in values.items() if value is not None}


def outcome_fields(
    column: str | None, positive: object, time: str | None, event: str | None
) -> Document:
    survival = {"type": "survival", "time_column": time, "event_column": event} if time else {}
    return given(column=column, positive=positive) | survival


def method_fields(method: Document, name: str | None, preset: str | None) -> Document:
    return {"name": "panel"} | method | given(name=name, preset=preset)


def label_columns(request: Document) -> list[str]:
    """Those that a study names. Where one table holds labels and features, they are no features."""
    outcome = request["outcome"]
    named = [outcome.get(field) for field in ("column", "time_column", "event_column")]
    for field in "where", "ranges":
        named += request.get(field) or []
    named += (request.get("evaluation") or {}).get("covariates") or []
    return list(dict.fromkeys(filter(None, named)))


def on_dataset(request: Document, dataset: Document) -> Document:
    """With the type of its outcome, unless it has one.

    A column of numbers with more than two values is continuous; any other holds classes.
    """
    outcome = request["outcome"]
    many_numbers = any(
        column["name"] == outcome.get("column")
        and column["type"] != "string"
        and (column["levels"] is None or len(column["levels"]) > 2)
        for column in dataset["result"]["sample_columns"]
    )
    names_classes = outcome.keys() & {"positive", "groups"}
    guess = "continuous" if many_numbers and not names_classes else "class"
    if "time_column" in outcome:
        guess = "survival"
    return request | {"dataset_id": dataset["id"], "outcome": {"type": guess} | outcome}
