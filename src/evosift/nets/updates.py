"""Penalties and update rules, as in PyTorch's ``SGD`` and ``Adam``, on flat float32 arrays."""

from typing import Any

import numpy as np

from evosift.nets.compiler import LANES, routine
from evosift.nets.vectors import load, splat, sqrt, store, total

SGD, ADAM = range(2)
# The defaults of Kingma and Ba (2015), and of PyTorch.
ADAM_BETAS = 0.9, 0.999
ADAM_EPSILON = 1e-8
LASSO_EPSILON = 1e-12
"""Added to a squared norm, so that the penalty has a slope at zero."""


@routine
def add_group_lasso(weights: Any, gradient: Any, bounds: Any, width: int, strength: float) -> None:
    """Add the slope of ``strength × Σ‖group‖``. Group g is rows ``bounds[g]:bounds[g + 1]``."""
    for group in range(len(bounds) - 1):
        start, stop = bounds[group] * width, bounds[group + 1] * width
        squares = splat(0.0)
        for at in range(start, stop, LANES):
            squares += load(weights, at) * load(weights, at)
        pull = splat(np.float32(strength) / np.sqrt(total(squares) + np.float32(LASSO_EPSILON)))
        for at in range(start, stop, LANES):
            store(gradient, at, load(gradient, at) + pull * load(weights, at))


@routine
def update(weights: Any, gradient: Any, moments: Any, rule: Any, rate: float, step: int) -> None:
    """Take step number ``step`` (from 1), and zero the gradient.

    ``moments`` holds two arrays like ``weights``, end to end.
    """
    size = len(weights)
    first_beta, second_beta = ADAM_BETAS
    boost = 1.0
    if rule.optimizer == ADAM:
        rate /= 1.0 - first_beta**step
        boost = 1.0 / np.sqrt(1.0 - second_beta**step)
    for at in range(0, size, LANES):
        weight = load(weights, at)
        slope = load(gradient, at) + weight * rule.weight_decay
        if rule.optimizer == ADAM:
            mean = load(moments, at) * first_beta + slope * (1.0 - first_beta)
            square = load(moments, size + at) * second_beta + slope * slope * (1.0 - second_beta)
            store(moments, size + at, square)
            move = mean / (sqrt(square) * boost + ADAM_EPSILON)
        else:
            mean = move = load(moments, at) * rule.momentum + slope
        store(moments, at, mean)
        store(weights, at, weight - move * rate)
        store(gradient, at, splat(0.0))
