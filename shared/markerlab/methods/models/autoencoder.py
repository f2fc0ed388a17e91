"""A self-organising deep auto-encoder. The published sizing rule is not public, so this is our own.

A layer is as wide as the components that hold 95% of its input's variance, and is first trained to
reconstruct that input. Then a softmax head, which for two classes is one logistic unit, is put on
the stack and the whole is fine-tuned.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from markerlab.methods.arrays import Floats, Integers
from markerlab.methods.models.scorers import Network
from markerlab.methods.outcomes import Outcome
from markerlab.methods.training import Training

_VARIANCE_KEPT, _MOST_LAYERS, _STEPS = 0.95, 3, 60
_WEIGHT_DECAY = 1.0

# From a network's outputs to the summed loss and its gradient.
Loss = Callable[[Floats], tuple[float, Floats]]


def principal_axes(inputs: Floats) -> Floats:
    """Inputs x the components that hold 95% of their variance."""
    _, lengths, axes = np.linalg.svd(inputs - inputs.mean(axis=0), full_matrices=False)
    held = np.cumsum(lengths**2)
    return np.asarray(axes[: np.searchsorted(held, _VARIANCE_KEPT * held[-1]) + 1].T)


def penalised_loss(network: Network, inputs: Floats, loss: Loss) -> tuple[float, Floats]:
    """With its gradient, by back-propagation."""
    *activations, outputs = network.activations(inputs)
    value, error = loss(outputs)
    gradients = []
    for layer, given in zip(network.layers()[::-1], activations[::-1], strict=True):
        weights = layer[:-1]
        value += _WEIGHT_DECAY * (weights**2).sum() / 2
        gradients.append(np.append(given.T @ error + _WEIGHT_DECAY * weights, error.sum(axis=0)))
        error = error @ weights.T * (1 - given**2)
    return value, np.concatenate(gradients[::-1])


def _trained(layers: list[Floats], inputs: Floats, loss: Loss) -> Network:
    widths = np.array([inputs.shape[1], *(layer.shape[1] for layer in layers)])
    best = minimize(
        lambda parameters: penalised_loss(Network(widths, parameters), inputs, loss),
        np.concatenate([layer.ravel() for layer in layers]),
        jac=True,
        method="L-BFGS-B",
        options={"maxiter": _STEPS},
    )
    return Network(widths, best.x)


def _encoder(inputs: Floats) -> Floats:
    """Started from the principal components, so that nothing is random."""
    axes, means = principal_axes(inputs), inputs.mean(axis=0)
    start = [np.vstack([axes, -means @ axes]) / 2, np.vstack([2 * axes.T, means])]
    network = _trained(start, inputs, lambda out: (((out - inputs) ** 2).sum() / 2, out - inputs))
    return network.layers()[0]


def stacks(training: Training) -> list[Network]:
    """With one hidden layer, with two, and so on."""
    values, truth = training.values.astype(np.float64), training.outcome.strata()[:, None]

    def cross_entropy(outputs: Floats) -> tuple[float, Floats]:
        return (np.logaddexp(0, outputs) - truth * outputs).sum(), expit(outputs) - truth

    encoded, encoders, networks = values, [], []
    for _ in range(_MOST_LAYERS):
        encoders.append(_encoder(encoded))
        encoded = np.tanh(encoded @ encoders[-1][:-1] + encoders[-1][-1])
        head = np.zeros((encoded.shape[1] + 1, 1))
        networks.append(_trained([*encoders, head], values, cross_entropy))
    return networks


def while_loss_improves(held_out: Floats, outcome: Outcome, folds: Integers) -> int:
    losses = [outcome.loss().value(scores) for scores in held_out.T]
    return int(np.argmax(np.append(np.diff(losses) >= 0, True)))
