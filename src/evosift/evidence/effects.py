"""The direction and shape of an input's effect: partial dependence over the folds' models."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from evosift.evidence.nested import FoldResult
from evosift.evidence.rankings import background_rows
from evosift.evidence.short_lists import list_of
from evosift.measures import Swapper
from evosift.tables.dataset import Dataset

_MOST_LEVELS = 12
"""As many as a small figure can label."""


@dataclass(frozen=True, eq=False)
class Effect:
    """An input's rows of the ``effects`` table, and its shape in words."""

    table: pd.DataFrame
    direction: str


def effects(
    data: Dataset,
    results: Sequence[FoldResult],
    final: FoldResult,
    consensus: np.ndarray,
    confirmed: Sequence[int],
    seed: int,
) -> dict[int, Effect]:
    """Set the leading 12 inputs, and confirmed ones, to a range of values in each fold's model.

    A model that does not read an input says nothing about it. One that reads more inputs than there
    are groups hardly moves with any one of them, so its short list is shown instead.
    """
    is_diluted = final.fit.model.support.sum() > data.n_groups
    if is_diluted:
        consensus = consensus[list_of(final).model.support[consensus]]
    leading = {*consensus[:12], *confirmed}
    inputs = [at for at in consensus.tolist() if at in leading][:30]
    grids = {at: _grid(data.values[:, at], data.schema.is_category[at]) for at in inputs}
    by_input: dict[int, list[tuple[np.ndarray, np.ndarray]]] = {at: [] for at in inputs}
    for result in results[:15]:  # more would add time, and no precision that shows
        model = list_of(result).model if is_diluted else result.fit.model
        rows = background_rows(data, result.fold.train, seed, 128)
        swapper, support = Swapper(model, rows.values), model.support
        for at, grid in grids.items():
            if support[at] and len(grid) > 1:
                by_input[at].append(_curve(swapper, rows, at, grid))
    found = {}
    for at, pairs in by_input.items():
        if pairs:
            curves, moves = map(np.array, zip(*pairs, strict=True))
            found[at] = _effect(data, at, grids[at], curves, moves.mean(axis=0))
    return found


def _grid(values: np.ndarray, is_category: bool) -> np.ndarray:
    values = values[~np.isnan(values)]
    distinct, counts = np.unique(values, return_counts=True)
    if is_category or len(distinct) <= _MOST_LEVELS:
        return np.sort(distinct[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]])
    shares = np.linspace(0.03, 0.97, 15)
    grid = np.unique(np.quantile(values, shares, method="nearest"))
    return grid if len(grid) > 2 else np.unique(np.append(grid, np.quantile(distinct, shares)))


def _curve(
    swapper: Swapper, rows: Dataset, at: int, grid: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean prediction (points, outputs), and how far single rows' predictions range."""
    predicted = np.atleast_3d(swapper.replaced([at], grid[:, None, None]))
    if predicted.shape[2] == 2:
        predicted = predicted[..., 1:]
    ranges = np.average(np.ptp(predicted, axis=0), axis=0, weights=rows.weights)
    return np.average(predicted, axis=1, weights=rows.weights), ranges


def _effect(
    data: Dataset, at: int, grid: np.ndarray, curves: np.ndarray, moves: np.ndarray
) -> Effect:
    column, classes, mean = data.schema.inputs[at], data.task.classes, curves.mean(axis=0)
    # Folds are lined up at their means, so that the spread is of shapes and not of offsets.
    aligned = curves - curves.mean(axis=1, keepdims=True) + mean.mean(axis=0)
    labels = [str(label) for label in classes[int(len(classes) == 2) :]] or [""]
    levels = [column.levels[int(code)] for code in grid] if column.kind == "category" else []
    table = pd.DataFrame(
        {
            "input": column.name,
            "label": np.repeat(labels, len(grid)),
            "at": np.nan if levels else np.tile(grid, len(labels)),
            "level": levels * len(labels) or "",
            "effect": mean.T.ravel(),
            "low": aligned.min(axis=0).T.ravel(),
            "high": aligned.max(axis=0).T.ravel(),
        }
    )
    shown = int(np.ptp(mean, axis=0).argmax())
    outcome = f"the chance of {labels[shown]}" if classes else data.task.name
    return Effect(table, describe(curves[..., shown], moves[shown], levels, outcome))


def describe(curves: np.ndarray, row_range: float, levels: list[str], outcome: str) -> str:
    """Put curves (folds, points) in words. Single rows' curves span ``row_range`` on average."""
    mean = curves.mean(axis=0)
    span, top, bottom = np.ptp(mean), mean.argmax(), mean.argmin()
    if row_range == 0:
        return ""
    if np.ptp(curves, axis=1).mean() < 0.35 * row_range:  # rows move, but their mean hardly
        return "depends on other inputs"
    if (curves[:, top] > curves[:, bottom]).mean() < 0.7:
        return "unclear: the folds disagree"
    if levels:
        return f"{outcome} is highest for {levels[top]} and lowest for {levels[bottom]}"
    ends = mean[[0, -1]]
    hump, dip = mean[top] - ends.max(), ends.min() - mean[bottom]
    if min(hump, dip) > span / 4:
        return f"{outcome} rises and falls more than once"
    if max(hump, dip) > span / 4:
        return f"{outcome} is {'highest' if hump > dip else 'lowest'} at middle values"
    return f"higher values {'raise' if ends[1] > ends[0] else 'lower'} {outcome}"
