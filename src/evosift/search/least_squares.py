"""Candidates with a ``method``, which are solved in closed form and kept as ordinary networks.

    ridge    no hidden layer: one identity unit for each output
    means    the same, fitted to each group's mean row
    kernel   a wide fixed tanh layer, with ridge on its outputs
    lasso    a mean of sparse fits, which reads only the columns that they chose

A few inputs that were picked from many fit their rows' noise. So a ``denoised`` candidate learns
the mean of the outcome and of what ridge on all inputs predicts for rows that it has left out.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from evosift import metrics
from evosift.nets.closed_form import LeastSquares, bagged_lasso, fixed_layer, ridge
from evosift.nets.network import Network

SETTINGS = ("method", "encoding", "penalty", "denoised")
_UNITS = 128
"""Twice as many add little, and every measure of the inputs takes time in proportion."""


def solve(
    problem: LeastSquares,
    columns: np.ndarray,
    settings: Mapping[str, Any],
    output: str,
    chance: np.ndarray,
    rng: np.random.Generator,
) -> Network:
    """Fit ``problem``, which holds these ``columns``. ``chance`` is the logits of a constant."""
    method, mean = settings["method"], problem.table_mean
    if method == "kernel":
        inner, bias = fixed_layer(problem, _UNITS, rng)
        hidden = np.tanh(problem.table @ inner + bias)
        centre = problem.shares @ hidden
        outer, held_out = ridge(replace(problem, table=hidden - centre), settings["penalty"])
    else:
        if method == "lasso":
            inner = bagged_lasso(problem, rng)
            held_out, used = problem.table @ inner, inner.any(axis=1) | (not inner.any())
            inner, columns, mean = inner[used], columns[used], mean[used]
        else:
            fitted = _group_means(problem) if method == "means" else problem
            inner, held_out = ridge(fitted, settings["penalty"])
            held_out = held_out[problem.groups] if method == "means" else held_out
        outer = np.eye(inner.shape[1])
        bias = centre = np.zeros(len(outer))
    if output == "linear":
        chance = problem.target_mean
    else:
        outer = outer * _to_logits(problem, held_out)
    layers = inner, bias - mean @ inner, outer, chance - centre @ outer
    w1, b1, w2, b2 = (np.asarray(layer, np.float32) for layer in layers)
    return Network(columns, w1, b1, w2, b2, "tanh" if method == "kernel" else "identity", output)


def _group_means(problem: LeastSquares) -> LeastSquares:
    table, targets = (
        metrics.pool_means(each, problem.groups, problem.shares).astype(np.float32)
        for each in (problem.table, problem.targets)
    )
    shares = np.bincount(problem.groups, problem.shares)
    return LeastSquares.of(table, targets, shares, np.arange(len(shares)))


def _to_logits(problem: LeastSquares, predicted: np.ndarray) -> float:
    """Return the factor from a fit of class indicators to logits, as in linear discriminants."""
    left, whole = (
        float((problem.shares @ errors**2).mean())
        for errors in (problem.targets - predicted, problem.targets)
    )
    n_outputs = problem.targets.shape[1]
    return (1 - 1 / n_outputs if n_outputs > 1 else 1) / (np.clip(left, 0.2 * whole, whole) or 1)
