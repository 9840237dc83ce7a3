"""How a candidate's metrics and size become one number."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

from evosift.errors import EvosiftError, did_you_mean, listing
from evosift.metrics import Metric
from evosift.tasks import TASKS, Task

SIZE_TERMS = ("size", "log_size")
SIZE_COST = 0.002
"""By default, e times fewer inputs are worth this much skill: enough to settle near ties only."""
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


_ALWAYS_KNOWN = ("skill", *SIZE_TERMS)
_COSTS = ("loss", "false_positives", "false_negatives", *SIZE_TERMS)


def parse_fitness(text: str) -> dict[str, float]:
    """Read "accuracy=1,auc=1,size=-0.3". A name alone has weight 1, or -1 if it is a cost."""
    weights: dict[str, float] = {}
    for term in filter(str.strip, text.split(",")):
        name, equals, number = (part.strip() for part in term.partition("="))
        name = name.casefold().replace("-", "_").replace("²", "2")
        if name in weights:
            raise EvosiftError(f"The fitness {text!r} names {name!r} twice. Give it one weight.")
        try:
            weights[name] = float(number) if equals else -1.0 if name in _COSTS else 1.0
        except ValueError:
            raise EvosiftError(
                f"Cannot read {term.strip()!r} in the fitness. Write each term as name=number, "
                "with commas between terms, as in accuracy=1,auc=1,size=-0.3."
            ) from None
    return weights


def net_fitness(wanted: Any, task: Task) -> tuple[Fitness, dict[str, Metric]]:
    """Read a user's or strategy's fitness, and return it with the scorers that it needs.

    ``wanted`` is weights by name, text for ``parse_fitness``, a scikit-learn scorer, or None.
    """
    if wanted is None:
        return Fitness(DEFAULT_WEIGHTS), {}
    if callable(wanted):
        return Fitness({"score": 1.0}), {"score": _scikit_learn_metric(wanted, task)}
    weights = parse_fitness(wanted) if isinstance(wanted, str) else wanted
    if not isinstance(weights, Mapping):
        raise EvosiftError(
            "The fitness must be a metric's name, a dict of weights by name, or a scikit-learn "
            f"scorer, not {wanted!r}."
        )
    scorers = {name: _metric(name, task) for name in weights if name not in _ALWAYS_KNOWN}
    for name, weight in weights.items():
        _check_weight(name, weight)
    fitness = Fitness({name: float(weight) for name, weight in weights.items() if weight})
    if not fitness.metrics:
        raise EvosiftError(
            f"The fitness {wanted!r} gives no weight to prediction. Add a term such as skill=1."
        )
    return fitness, scorers


def _check_weight(name: str, weight: Any) -> None:
    if not isinstance(weight, Real) or not math.isfinite(weight):
        raise EvosiftError(f"The fitness weight of {name!r} must be a number, not {weight!r}.")
    if weight and (weight < 0) != (name in _COSTS):
        raise EvosiftError(
            f"Fitness is maximised, so {name}={weight} would seek worse models. "
            f"Write {name}={-weight}."
        )


def _metric(name: str, task: Task) -> Metric:
    own = task.fitness_terms
    if name in own:
        return own[name]
    choices = [*own, *_ALWAYS_KNOWN]
    if any(name in kind("", (0, 1)).fitness_terms for kind in TASKS.values()):
        kind = f"{'has' if task.classes else 'is'} {task.description}"
        raise EvosiftError(
            f"The fitness cannot use {name!r}, because the target {task.name!r} {kind}. "
            f"Choose from: {listing(choices)}."
        )
    from sklearn.metrics import get_scorer_names

    if name not in get_scorer_names():
        raise EvosiftError(
            f"Unknown fitness term {name!r}.{did_you_mean(name, choices + get_scorer_names())} "
            f"Choose from: {listing(choices)}, or the name of a scikit-learn scorer."
        )
    return _scikit_learn_metric(name, task)


def _scikit_learn_metric(scoring: Any, task: Task) -> Metric:
    from evosift.search.scorers import ScorerMetric  # scikit-learn is slow to import

    return ScorerMetric(scoring, task)
