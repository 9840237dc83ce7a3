"""Permutation importance: how much worse the model does when an input is shuffled."""

from collections.abc import Callable

import numpy as np

from evosift import metrics
from evosift.errors import EvosiftError, check_choice
from evosift.measures.request import Request, blocks
from evosift.measures.swaps import swapper_for
from evosift.measures.wrapped import WrappedEstimator

SCORINGS = ("loss", "accuracy", "auc", "r2")


def permutation(request: Request, *, n_repeats: int = 5, scoring: str = "loss") -> np.ndarray:
    """Return each tie's mean rise in loss, or fall in score. All ties get the same shuffles."""
    rows, rng = request.rows, request.rng()
    loss = _loss(request, scoring)
    swapper = swapper_for(request.model, rows.values)
    orders = np.array([rng.permutation(len(rows)) for _ in range(n_repeats)])
    before = loss(swapper.unchanged())
    if np.isnan(before):
        raise EvosiftError(f"{scoring} is undefined, because y has one value. Give more rows.")
    ties = [request.ties[position] for position in request.used_ties]

    def rises(block: slice) -> np.ndarray:
        return (loss(swapper.each_shuffled(ties[block], orders)) - before).mean(axis=1)

    scores = np.zeros(len(request.ties))
    cells = orders.size * max(len(rows.task.classes), request.tie_sizes.max())
    scores[request.used_ties] = np.concatenate([[], *request.map(rises, blocks(len(ties), cells))])
    return scores


def _loss(request: Request, scoring: str) -> Callable[[np.ndarray], np.ndarray]:
    """Return a function from predictions (..., rows[, classes]) to losses (...)."""
    check_choice("scoring", scoring, SCORINGS)
    truth, weights, task = request.rows.truth, request.rows.weights, request.model.task
    if scoring == "loss":
        if isinstance(request.model, WrappedEstimator) and not request.model.has_loss:
            raise EvosiftError(
                "This model gives no probabilities. Use scoring='accuracy' or 'auc'."
            )
        shares = weights / weights.sum()
        # In C order, every entry is summed in the same way, and no change gives exactly 0.
        return lambda p: np.multiply(task.losses(truth, p), shares, order="C").sum(axis=-1)
    if (scoring == "r2") == bool(task.classes):
        raise EvosiftError(f"scoring={scoring!r} does not suit {task.kind}. Try 'loss'.")
    signature = "(r,c)->()" if task.classes else "(r)->()"
    return np.vectorize(
        lambda p: -getattr(metrics, scoring)(truth, p, weights), signature=signature
    )
