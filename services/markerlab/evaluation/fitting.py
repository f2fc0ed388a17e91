"""From a request's model to a fitted one."""

from markerlab.contracts.evaluations import ModelChoice, PanelModel, SVMModel
from markerlab.contracts.selections import MachineSettings
from markerlab.methods.arrays import Integers
from markerlab.methods.models import autoencoder, classifiers, ensembles
from markerlab.methods.models.machines import svm_learner
from markerlab.methods.models.predictors import Fitted, fit, fit_panel, nonlinear, penalised
from markerlab.methods.models.tuning import Learner, tuned
from markerlab.methods.svm.machine import SVMSettings
from markerlab.methods.training import Training

LEARNERS: dict[str, Learner] = {
    **dict.fromkeys(["logistic", "ridge", "cox"], penalised(0.0)),
    "elastic_net": penalised(0.5),
    "lasso": penalised(1.0),
    "nonlinear": nonlinear,
    "lda": tuned(classifiers.discriminants),
    "knn": tuned(classifiers.nearest_neighbours),
    "naive_bayes": tuned(classifiers.naive_bayes),
    "random_forest": tuned(ensembles.random_forests),
    "xgboost": tuned(ensembles.boosted_trees),
    "autoencoder": tuned(autoencoder.stacks, autoencoder.while_loss_improves),
}
_COSTS, _WIDENINGS = (0.1, 1.0, 10.0), (10.0, 1.0)


def fit_model(
    model: ModelChoice,
    training: Training,
    features: Integers,
    searched: MachineSettings | None,
    fixed: bool = False,
) -> Fitted:
    """The predictor takes the columns of `features` alone, which may be `fixed` beforehand."""
    if isinstance(model, PanelModel):
        return fit_panel(training, features, fixed)
    learner = _svm(model, searched) if isinstance(model, SVMModel) else LEARNERS[model.name]
    return fit(training.with_features(features), learner)


def _svm(model: SVMModel, searched: MachineSettings | None) -> Learner:
    fixed = searched.model_dump() if searched else {}
    fixed |= model.model_dump(exclude={"name"}, exclude_none=True)
    costs = [fixed["cost"]] if "cost" in fixed else _COSTS
    return svm_learner(SVMSettings(**fixed), costs, [1.0] if "gamma" in fixed else _WIDENINGS)
