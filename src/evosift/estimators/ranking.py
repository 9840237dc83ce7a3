"""An order of all inputs, from what a finished search already knows."""

from collections.abc import Sequence

import numpy as np

from evosift.search.contracts import Evaluation
from evosift.search.space import SearchSpace

_BEST, _WIDEST = 8, 3


def merits(evaluations: Sequence[Evaluation]) -> np.ndarray:
    """Return each input's mean reliance in the best models, and the best of those that saw most.

    The widest models are there to tell apart the inputs that the best ones dropped.
    """
    best = sorted(
        (o for o in evaluations if o.is_complete), key=lambda evaluation: -evaluation.fitness
    )
    widest = sorted(best, key=lambda evaluation: -evaluation.size)
    return np.mean([_reliance(o) for o in best[:_BEST] + widest[:_WIDEST]], axis=0)


def _reliance(evaluation: Evaluation) -> np.ndarray:
    known = [
        fold_score.reliance
        for fold_score in evaluation.fold_scores.values()
        if fold_score.reliance is not None
    ]
    reliance = np.array(known or [evaluation.candidate.mask], float)
    largest = reliance.max(axis=1, keepdims=True)
    return (reliance / np.where(largest > 0, largest, 1)).mean(axis=0)


def rank_inputs(
    evaluations: Sequence[Evaluation], space: SearchSpace, support: np.ndarray
) -> np.ndarray:
    """Return ranks from 1: forced inputs, the other selected ones, the rest. Ties stay close."""
    merit, locus = merits(evaluations), space.locus_of
    shared = (np.bincount(locus, merit) / np.bincount(locus))[locus]
    forced = np.isin(locus, locus[list(space.always_keep)])
    return np.argsort(np.lexsort((-merit, locus, -shared, ~support, ~forced))) + 1
