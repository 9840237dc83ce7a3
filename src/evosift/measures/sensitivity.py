"""Zheng's sensitivities: the output's slope along each input, per standard deviation of it."""

import numpy as np

from evosift.measures.request import Request, blocks, mean_and_sd, singly
from evosift.measures.swaps import swapper_for
from evosift.measures.wrapped import WrappedEstimator

# In standard deviations. Trees are flat almost everywhere, so other models get a longer step.
_NETWORK_STEP, _OTHER_STEP = 0.01, 0.1


def sensitivity_mean(request: Request, *, step: float | None = None) -> np.ndarray:
    """Return the mean size of the slope over rows."""
    return request.sum_over_ties(_summarise_slopes(request, step)[0])


def sensitivity_sd(request: Request, *, step: float | None = None) -> np.ndarray:
    """Return the standard deviation of the slope over rows."""
    return request.sum_over_ties(_summarise_slopes(request, step)[1])


def _summarise_slopes(request: Request, step: float | None) -> np.ndarray:
    model, rows = request.model, request.rows
    step = step or (_OTHER_STEP if isinstance(model, WrappedEstimator) else _NETWORK_STEP)
    swapper, used = swapper_for(model, rows.values), np.flatnonzero(model.support)
    partners = request.rng().integers(len(request.typical_values), size=len(rows))

    def summarise(block: slice) -> np.ndarray:
        ends, run = _secants(request, used[block], step, partners)
        outputs = request.outputs(swapper.each_replaced(singly(used[block]), ends))
        slopes = (outputs[:, 1] - outputs[:, 0]).transpose(1, 0, 2) / run[..., None]
        mean = np.average(slopes, axis=0, weights=rows.weights)
        spread = np.sqrt(np.average((slopes - mean) ** 2, axis=0, weights=rows.weights))
        return np.array([request.mean_over_rows(np.abs(slopes)), spread.mean(axis=1)])

    summary = np.zeros((2, len(model.support)))
    cells = 2 * len(rows) * max(1, len(model.task.classes))
    summary[:, used] = np.hstack(request.map(summarise, blocks(len(used), cells)))
    return summary


def _secants(
    request: Request, inputs: np.ndarray, step: float, partners: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return a value on each side of each cell, (2, rows, inputs), and their distance in SDs."""
    values, typical = request.rows.values[:, inputs], request.typical_values[:, inputs]
    sd = mean_and_sd(typical)[1]
    ends = np.array([values - step * sd, values + step * sd])
    if isinstance(request.model, WrappedEstimator):
        ends = request.model.widen(inputs, ends)
    with np.errstate(invalid="ignore", divide="ignore"):
        run = (ends[1] - ends[0]) / sd
    # A category has no slope, so it takes a random row's level. Two rows lie √2 SDs apart.
    category = request.model.schema.is_category[inputs]
    ends[:, :, category] = typical[:, category][partners], values[:, category]
    run[:, category] = np.sqrt(2)
    return ends, np.where(run > 0, run, np.inf)
