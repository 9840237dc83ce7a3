"""An order of all inputs, from what a finished search already knows."""

from collections.abc import Sequence

import numpy as np

from evosift.search.contracts import Outcome
from evosift.search.space import SearchSpace

_BEST, _WIDEST = 8, 3


def merits(outcomes: Sequence[Outcome]) -> np.ndarray:
    """Return each input's mean reliance in the best models, and the best of those that saw most.

    The widest models are there to tell apart the inputs that the best ones dropped.
    """
    best = sorted((o for o in outcomes if o.is_complete), key=lambda outcome: -outcome.fitness)
    widest = sorted(best, key=lambda outcome: -outcome.size)
    return np.mean([_reliance(o) for o in best[:_BEST] + widest[:_WIDEST]], axis=0)


def _reliance(outcome: Outcome) -> np.ndarray:
    known = [trial.reliance for trial in outcome.trials.values() if trial.reliance is not None]
    reliance = np.array(known or [outcome.candidate.mask], float)
    largest = reliance.max(axis=1, keepdims=True)
    return (reliance / np.where(largest > 0, largest, 1)).mean(axis=0)


def rank_inputs(outcomes: Sequence[Outcome], space: SearchSpace, support: np.ndarray) -> np.ndarray:
    """Return ranks from 1: forced inputs, the other selected ones, the rest. Ties stay close."""
    merit, switch = merits(outcomes), space.switch_of
    shared = (np.bincount(switch, merit) / np.bincount(switch))[switch]
    forced = np.isin(switch, switch[list(space.always_keep)])
    return np.argsort(np.lexsort((-merit, switch, -shared, ~support, ~forced))) + 1
