"""Writes the OpenAPI documents: `python -m markerlab.cli.openapi FOLDER`."""

import json
import sys
from pathlib import Path

from markerlab.product import SERVICES
from markerlab.runtime.http.app import openapi_document


def documents() -> dict[str, str]:
    """The text of each, by file name."""
    scopes = {"markerlab": SERVICES} | {service.name: [service] for service in SERVICES}
    return {
        f"{name}.json": json.dumps(openapi_document(services), indent=2) + "\n"
        for name, services in scopes.items()
    }


if __name__ == "__main__":
    for file_name, text in documents().items():
        Path(sys.argv[1], file_name).write_text(text)
