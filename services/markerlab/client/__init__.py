"""What the command line and the Python API share: running jobs, and the request of a study."""

from typing import Any

Document = dict[str, Any]  # a JSON object of the API
