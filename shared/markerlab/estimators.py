"""The selection methods as scikit-learn estimators, and the outcomes that they take.

    selector = PSOSelector(preset="quick", max_features=8).fit(X, y)
    selector.get_feature_names_out()

X is samples x features, already scaled. For `y`, see `as_outcome`.
"""

from markerlab.methods.ibcga.selector import IBCGASelector
from markerlab.methods.jcd.selector import JCDSelector
from markerlab.methods.outcomes import Classes, Continuous, Survival
from markerlab.methods.outcomes.reading import as_outcome
from markerlab.methods.panel.selector import PanelSelector
from markerlab.methods.pso import PSOSelector
from markerlab.methods.top_k import FilterSelector

__all__ = [
    "Classes",
    "Continuous",
    "FilterSelector",
    "IBCGASelector",
    "JCDSelector",
    "PSOSelector",
    "PanelSelector",
    "Survival",
    "as_outcome",
]
