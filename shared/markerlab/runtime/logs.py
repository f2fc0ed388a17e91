"""Logs as lines of JSON. They name requests and jobs, and never quote a user's data."""

import json
import logging
import traceback
from datetime import UTC, datetime

from markerlab.runtime import tracing

# The name under which `extra` carries a record's own fields.
FIELDS = "fields"


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": record.getMessage(),
            **tracing.fields(),
            **getattr(record, FIELDS, {}),
        }
        if record.exc_info and (error := record.exc_info[1]):
            # Its type and where it arose. Its message may hold a sample's id or value.
            frames = traceback.extract_tb(error.__traceback__)
            entry["exception"] = type(error).__name__
            entry["stack"] = [f"{each.filename}:{each.lineno} {each.name}" for each in frames]
        return json.dumps({name: value for name, value in entry.items() if value is not None})


def log_as_json() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(handlers=[handler], force=True)
    logging.captureWarnings(True)


def about(**fields: object) -> dict[str, object]:
    """For a logging call's `extra`."""
    return {FIELDS: fields}
