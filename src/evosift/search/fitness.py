"""How a candidate's metrics and size become one number."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from evosift import metrics
from evosift.errors import EvosiftError, did_you_mean, listing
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


def _auc(truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float:
    """A fold of one class has no AUC. It counts the mean probability given to that class."""
    if truth.min() == truth.max():
        return metrics.mean(predicted[:, truth[0]], weights)
    return metrics.auc(truth, predicted, weights)


def _false_positives(truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float:
    return metrics.mean(predicted.argmax(axis=1) > truth, weights)


def _false_negatives(truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float:
    return metrics.mean(predicted.argmax(axis=1) < truth, weights)


_FOR_VALUES: dict[str, Metric] = {"r2": metrics.r2, "loss": metrics.loss}
_FOR_CLASSES: dict[str, Metric] = {"accuracy": metrics.accuracy, "auc": _auc, "loss": metrics.loss}
_FOR_TWO_CLASSES: dict[str, Metric] = {
    **_FOR_CLASSES,
    "false_positives": _false_positives,
    "false_negatives": _false_negatives,
}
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


def net_fitness(wanted: Any, target: Target) -> tuple[Fitness, dict[str, Metric]]:
    """Read a user's or strategy's fitness, and return it with the scorers that it needs.

    ``wanted`` is weights by name, text for ``parse_fitness``, a scikit-learn scorer, or None.
    """
    if wanted is None:
        return Fitness(DEFAULT_WEIGHTS), {}
    if callable(wanted):
        return Fitness({"score": 1.0}), {"score": _scikit_learn_metric(wanted, target)}
    weights = parse_fitness(wanted) if isinstance(wanted, str) else wanted
    if not isinstance(weights, Mapping):
        raise EvosiftError(
            "The fitness must be a metric's name, a dict of weights by name, or a scikit-learn "
            f"scorer, not {wanted!r}."
        )
    scorers = {name: _metric(name, target) for name in weights if name not in _ALWAYS_KNOWN}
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


def _metric(name: str, target: Target) -> Metric:
    own = {0: _FOR_VALUES, 2: _FOR_TWO_CLASSES}.get(len(target.classes), _FOR_CLASSES)
    if name in own:
        return own[name]
    choices = [*own, *_ALWAYS_KNOWN]
    if name in _FOR_VALUES | _FOR_TWO_CLASSES:
        kind = f"has {len(target.classes)} classes" if target.classes else "is a number"
        raise EvosiftError(
            f"The fitness cannot use {name!r}, because the target {target.name!r} {kind}. "
            f"Choose from: {listing(choices)}."
        )
    from sklearn.metrics import get_scorer_names

    if name not in get_scorer_names():
        raise EvosiftError(
            f"Unknown fitness term {name!r}.{did_you_mean(name, choices + get_scorer_names())} "
            f"Choose from: {listing(choices)}, or the name of a scikit-learn scorer."
        )
    return _scikit_learn_metric(name, target)


def _scikit_learn_metric(scoring: Any, target: Target) -> Metric:
    from evosift.search.scorers import ScorerMetric  # scikit-learn is slow to import

    return ScorerMetric(scoring, target)
