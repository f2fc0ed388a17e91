"""Small biomarker signatures, with honest estimates of how well they work.

    import markerlab
    study = markerlab.study(expression, samples, outcome="stage", positive="late")

Names are imported when first used, so that the command and `import markerlab` start at once.
"""

from importlib import import_module
from pkgutil import extend_path
from typing import TYPE_CHECKING

from markerlab.errors import JobFailed, MarkerlabError, MarkerlabWarning, Refused, Unreachable

if TYPE_CHECKING:
    from markerlab.python import (
        Model,
        Session,
        Study,
        Validation,
        connect,
        load_model,
        load_study,
        study,
    )

__all__ = [
    "JobFailed",
    "MarkerlabError",
    "MarkerlabWarning",
    "Model",
    "Refused",
    "Session",
    "Study",
    "Unreachable",
    "Validation",
    "connect",
    "load_model",
    "load_study",
    "study",
]

# In a checkout the package lies in both shared/ and services/. Changed in place, since tools
# read the same list through `__spec__`.
__path__[:] = extend_path(__path__, __name__)


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'markerlab' has no attribute '{name}'")
    return getattr(import_module("markerlab.python"), name)


def __dir__() -> list[str]:
    return __all__
