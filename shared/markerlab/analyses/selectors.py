"""From a request's `method` to an estimator."""

from collections.abc import Iterable
from typing import Any

from markerlab.contracts.selections import JCDMethod, PanelMethod, SelectionRequest
from markerlab.methods.ibcga.selector import IBCGASelector
from markerlab.methods.jcd.selector import JCDSelector
from markerlab.methods.panel.selector import PanelSelector
from markerlab.methods.pso import PSOSelector
from markerlab.methods.selector import Selector
from markerlab.methods.top_k import FilterSelector

SELECTORS: dict[str, type[Selector[Any]]] = {
    "panel": PanelSelector,
    "filter": FilterSelector,
    "pso": PSOSelector,
    "ibcga": IBCGASelector,
    "jcd": JCDSelector,
}


def build_selector(
    request: SelectionRequest,
    signature_only: bool = False,
    feature_ids: Iterable[str] | None = None,
) -> Selector[Any]:
    """Only a selector that is to run needs the prepared `feature_ids`."""
    method, selector_type = request.method, SELECTORS[request.method.name]
    given = method.model_dump(exclude={"name", "preset"}, exclude_none=True)
    if isinstance(method, JCDMethod | PanelMethod):
        given["signature_only"] = signature_only
    if isinstance(method, JCDMethod):
        given["paired"] = request.tissues is not None
        if method.pairs:
            ids = request.named_features() if feature_ids is None else feature_ids
            number = {name: place for place, name in enumerate(ids)}
            given["pairs"] = [[number[name] for name in pair] for pair in method.pairs]
    return selector_type(**{**selector_type.presets.get(method.preset, {}), **given})


def with_defaults(request: SelectionRequest) -> SelectionRequest:
    selector, method, preparation = build_selector(request), request.method, request.preparation
    parameters = selector.get_params()
    unset = {name: parameters[name] for name, value in method if value is None}
    imputation = preparation.imputation or selector.imputation
    return request.model_copy(
        update={
            "method": method.model_copy(update=unset),
            "preparation": preparation.model_copy(update={"imputation": imputation}),
        }
    )
