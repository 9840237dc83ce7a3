"""How a candidate's metrics and size become one number."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from evosift.search.net_evaluator import Metric
from evosift.tables.target import Target

SIZE_TERMS = ("size", "log_size")
SIZE_COST = 0.002
"""By default, e times fewer inputs are worth this much skill."""
DEFAULT_WEIGHTS = {"skill": 1.0, "log_size": -SIZE_COST}


@dataclass(frozen=True)
class Fitness:
    """A weighted sum to maximise, so that costs take negative weights.

    Its terms are the evaluator's metrics, ``size`` (the share of inputs used) and ``log_size``
    (the natural logarithm of their number).
    """

    weights: Mapping[str, float]

    @property
    def metrics(self) -> list[str]:
        """The metrics that an evaluator must supply."""
        return [name for name in self.weights if name not in SIZE_TERMS]

    def __call__(self, metrics: Mapping[str, float], size: int, n_inputs: int) -> float:
        terms = {**metrics, "size": size / n_inputs, "log_size": math.log(size)}
        value = sum(weight * terms[name] for name, weight in self.weights.items())
        return value if math.isfinite(value) else -math.inf


def net_fitness(wanted: Any, target: Target) -> tuple[Fitness, dict[str, Metric]]:
    """Read a user's or strategy's fitness, and return it with the scorers that it needs."""
    return Fitness(wanted or DEFAULT_WEIGHTS), {}
