"""The measures by name, and the one door through which they are called."""

import inspect
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from evosift.errors import EvosiftError, check_choice, check_count, did_you_mean, listing
from evosift.measures.angles import input_angle, weight_angle
from evosift.measures.ebm import ebm
from evosift.measures.lime import explain_lime, lime
from evosift.measures.permutation import permutation
from evosift.measures.request import AnyModel, Explanation, Request, Ties, flatten, singly
from evosift.measures.sensitivity import sensitivity_mean, sensitivity_sd
from evosift.measures.shapley import explain_shap, shap
from evosift.measures.weights import magnitude, olden
from evosift.tables.dataset import Dataset
from evosift.workers import Workers

_SCORERS: dict[str, Callable[..., np.ndarray]] = {
    "magnitude": magnitude,
    "olden": olden,
    "input_angle": input_angle,
    "weight_angle": weight_angle,
    "sensitivity_mean": sensitivity_mean,
    "sensitivity_sd": sensitivity_sd,
    "lime": lime,
    "shap": shap,
    "permutation": permutation,
    "ebm": ebm,
}
_EXPLAINERS: dict[str, Callable[..., Explanation]] = {"lime": explain_lime, "shap": explain_shap}
# Fewer samples fit nothing, and an input that is among the others needs one besides itself.
_LEAST_COUNTS = {"n_samples": 10, "n_interactions": 0, "max_others": 2}

MEASURES = tuple(_SCORERS)
DEFAULT_MEASURES = tuple(name for name in MEASURES if name != "ebm")
"""Those that are quick, and need no optional library."""


def score_inputs(
    measure: str,
    model: AnyModel,
    rows: Dataset,
    background: Dataset,
    *,
    seed: int,
    ties: Ties | None = None,
    workers: Workers | None = None,
    **options: Any,
) -> np.ndarray:
    """Return a finite score for each input of the model's schema, or for each of ``ties``.

    Every one of ``rows`` is explained or scored on, so the caller bounds the work by their number.
    ``background`` is the training rows. Ties share no input, and need not cover them all.
    """
    check_choice("measure", measure, MEASURES)
    _check_options(measure, options)
    request = Request(model, rows, background, seed, _complete(ties, model), workers)
    return _SCORERS[measure](request, **options)[: None if ties is None else len(ties)]


def explain_rows(*arguments: Any, **options: Any) -> np.ndarray:
    """Like ``explain_in_full``, but return just the values, (rows, inputs or ties)."""
    return explain_in_full(*arguments, **options)[0]


def explain_in_full(
    measure: str,
    model: AnyModel,
    values: np.ndarray,
    background: Dataset | np.ndarray,
    *,
    seed: int,
    label: int | None = None,
    ties: Ties | None = None,
    workers: Workers | None = None,
    **options: Any,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the explanations, and each row's base value and explained class number.

    ``label`` is a class number: by default the second of two, or each row's likeliest of more.
    """
    check_choice("measure for single rows", measure, _EXPLAINERS)
    _check_options(measure, options)
    if not isinstance(background, Dataset):
        background = unlabelled(model, background)
    rows = unlabelled(model, values)
    request = Request(model, rows, background, seed, _complete(ties, model), workers)
    parts, base = _EXPLAINERS[measure](request, **options)
    parts, n_classes = parts[:, : None if ties is None else len(ties)], len(model.task.classes)
    labels = np.full(len(values), 1 if label is None else label)
    if n_classes > 2:
        labels = model.predict(values).argmax(axis=1) if label is None else labels
        each = np.arange(len(values))
        return parts[each, :, labels], base[each, labels], labels
    if label == 0:  # the first of two classes mirrors the second
        return 0 - parts[..., 0], model.predict(values[:1]).sum() - base[:, 0], labels
    return parts[..., 0], base[:, 0], labels


def rank_key(measure: str, scores: np.ndarray) -> np.ndarray:
    """Return values that are larger for inputs that matter more."""
    return np.abs(scores) if measure == "olden" else np.asarray(scores)


def unlabelled(model: AnyModel, values: np.ndarray) -> Dataset:
    """Return rows whose outcome is unknown, as a data set."""
    count = len(values)
    return Dataset(
        model.schema, model.task, values, np.zeros(count), np.arange(count), np.ones(count)
    )


def _complete(ties: Ties | None, model: AnyModel) -> Ties:
    """Add a tie for each input that is in none."""
    ties = [] if ties is None else ties
    counts = np.bincount(flatten(ties)[0], minlength=len(model.support))
    if not all(map(len, ties)):
        raise EvosiftError("A group of inputs is empty. Leave it out.")
    if shared := [model.schema.names[position] for position in np.flatnonzero(counts > 1)]:
        raise EvosiftError(
            f"An input can be in only one group, once: {listing(map(repr, shared))}."
        )
    return [*ties, *singly(np.flatnonzero(counts == 0).tolist())]


def _check_options(measure: str, options: Mapping[str, Any]) -> None:
    known = dict(list(inspect.signature(_SCORERS[measure]).parameters.items())[1:])
    for name, value in options.items():
        if name not in known:
            raise EvosiftError(
                f"The measure {measure!r} has no option {name!r}.{did_you_mean(name, known)} "
                f"Its options are: {listing(known) or 'none'}."
            )
        if value is None and isinstance(None, known[name].annotation):
            continue
        if name.startswith(("n_", "max_")):
            check_count(name, value, _LEAST_COUNTS.get(name, 1))
        elif name == "bins":
            check_choice("value of bins", value, (True, False))
        elif name != "scoring" and not (isinstance(value, Real) and 1e-9 < float(value) < 1e9):
            raise EvosiftError(f"{name} must be a number above 0, not {value!r}.")
