"""The Python API. Users reach it as `markerlab.study`, `markerlab.connect` and so on."""

from markerlab.python.models import Model, Validation
from markerlab.python.results import Study
from markerlab.python.sessions import Session, connect, load_model, load_study, study

__all__ = [
    "Model",
    "Session",
    "Study",
    "Validation",
    "connect",
    "load_model",
    "load_study",
    "study",
]
