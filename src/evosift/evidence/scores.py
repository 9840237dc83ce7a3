"""Held-out AUC and R², with 95% intervals that count groups and not rows.

Folds share training rows, so their errors are correlated and textbook variances are too small.
Cross-validated variances are therefore widened, as ``benchmarks/intervals.py`` checks.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from evosift import metrics
from evosift.evidence.held_out import HeldOut
from evosift.evidence.records import Difference, Score
from evosift.tasks import Task

_AREAS = np.linspace(0, 1, 2001)


@dataclass(frozen=True, eq=False)
class Estimate:
    """A task's score with its 95% interval."""

    task: Task
    value: float
    interval: tuple[float, float]
    influence: np.ndarray
    """How far each group moves the value. They sum to zero."""
    widening: float

    def record(self) -> Score:
        """Return the score as ``results.json`` holds it."""
        return Score(
            metric=self.task.metric,
            value=self.value,
            interval=list(self.interval),
            chance=self.task.chance,
            better_than_chance=bool(self.interval[0] > self.task.chance),
        )


def estimate(held_out: HeldOut) -> Estimate:
    """Score by the task's metric. With nothing to tell apart, it is NaN."""
    group = np.unique(held_out.groups, return_inverse=True)[1]
    return {"auc": _auc, "r2": _r2}[held_out.task.metric](held_out, group)


def difference(first: Estimate, second: Estimate) -> Difference:
    """Return how much better ``first`` is than ``second`` on the same rows, with an interval."""
    value, n_groups = first.value - second.value, len(first.influence)
    variance = first.widening * _variance(first.influence - second.influence)
    # Two models that happen to agree on these groups are not thereby known to be equal.
    margin = _critical_t(n_groups) * np.sqrt(variance + (0.5 / n_groups) ** 2)
    return Difference(
        value=value, interval=[value - margin, value + margin], above_zero=bool(value > margin)
    )


def _widening(held_out: HeldOut, score: Any) -> Any:
    """Return the factor for a true ``score``. Folds' errors are most alike with no skill."""
    chance = held_out.task.chance
    unexplained = np.clip((1 - score) / (1 - chance), 0, 1)
    return 1.15 + 0.85 * unexplained if held_out.cross_validated else 1.0


def _critical_t(n_groups: int) -> float:
    return float(special.stdtrit(max(n_groups - 1, 1), 0.975))


def _variance(influence: np.ndarray) -> float:
    return float((influence**2).sum() * len(influence) / max(len(influence) - 1, 1))


def _effective_count(labels: np.ndarray, weights: np.ndarray) -> float:
    """Return how many equally weighted labels would be as informative (Kish 1965)."""
    totals = np.bincount(labels, weights)
    return float(totals.sum() ** 2 / (totals**2).sum())


def _newcombe_variance(area: Any, counts: list[tuple[float, float]]) -> Any:
    """Return the variance of a mean of one-against-rest AUCs (Newcombe 2006, method 5)."""
    shape = (1 - area) / (2 - area) + area / (1 + area)
    total = sum(area * (1 - area) * (1 + ((m + n) / 2 - 1) * shape) / (m * n) for m, n in counts)
    return total / max(1, len(counts) * (len(counts) - 1))


def _auc(held_out: HeldOut, group: np.ndarray) -> Estimate:
    scores, strata = held_out.comparable()
    weights = held_out.weights
    areas, influences = [], []
    group_counts, row_counts = list[tuple[float, float]](), list[tuple[float, float]]()
    for positive, class_scores in metrics.contrasts(held_out.truth, scores):
        right, met = metrics.placements(positive, class_scores, weights, strata)
        if (pairs := (weights * met).sum() / 2) > 0:
            areas.append((weights * right).sum() / (2 * pairs))
            influences.append(np.bincount(group, weights * (right - areas[-1] * met)) / pairs)
            sides = [(positive == side) & (met > 0) for side in (True, False)]
            for counts, labels in [(group_counts, group), (row_counts, held_out.rows)]:
                m, n = (_effective_count(labels[side], weights[side]) for side in sides)
                counts.append((m, n))
    if not areas:
        return Estimate(held_out.task, np.nan, (0.0, 1.0), np.zeros(group.max() + 1), 1.0)
    value, influence = float(np.mean(areas)), np.mean(influences, axis=0)
    variance = 1.96**2 * _newcombe_variance(_AREAS, group_counts)
    if 0 < value < 1:
        # Groups with several rows may say more than one row each. Their spread shows how much.
        seen = _critical_t(len(influence)) ** 2 * _variance(influence)
        as_one_row, as_all_rows = (
            1.96**2 * _newcombe_variance(value, counts) for counts in (group_counts, row_counts)
        )
        variance *= min(1.0, max(seen, as_all_rows, as_one_row / 4) / as_one_row)
    plausible = np.append(
        _AREAS[(_AREAS - value) ** 2 <= _widening(held_out, _AREAS) * variance], value
    )
    widening = _widening(held_out, value)
    return Estimate(
        held_out.task, value, (float(plausible.min()), float(plausible.max())), influence, widening
    )


def _r2(held_out: HeldOut, group: np.ndarray) -> Estimate:
    truth, weights, n_groups = held_out.truth, held_out.weights, int(group.max()) + 1
    value = metrics.r2(truth, held_out.predicted, weights)
    for_few = 8 / n_groups * held_out.cross_validated  # a jackknife on few groups runs low
    widening = _widening(held_out, value) + for_few
    if not value < 1:
        return Estimate(held_out.task, value, (value, value), np.zeros(n_groups), widening)
    errors = np.bincount(group, weights * held_out.task.losses(truth, held_out.predicted))
    spreads = np.bincount(group, weights * (truth - metrics.mean(truth, weights)) ** 2)
    # Leave each group out in turn, on the scale of log(error / variance), which is near normal.
    shares = np.minimum([errors / errors.sum(), spreads / spreads.sum()], 0.999)
    log_influence = np.log1p(-shares[1]) - np.log1p(-shares[0])
    log_influence -= log_influence.mean()
    # A model near to a constant has errors that hardly vary, though its score is as uncertain.
    error = _critical_t(n_groups) * np.sqrt(_variance(log_influence) + (1.5 / n_groups) ** 2)
    ends = np.full(2, value)
    for _ in range(3):  # each end is widened as its own score would be
        margins = np.minimum(error * np.sqrt(_widening(held_out, ends) + for_few), 50)
        ends = 1 - (1 - value) * np.exp(margins * np.array([1, -1]))
    interval = float(ends[0]), float(ends[1])
    return Estimate(held_out.task, value, interval, -(1 - value) * log_influence, widening)
