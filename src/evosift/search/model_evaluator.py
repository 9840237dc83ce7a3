"""The evaluator that fits any scikit-learn estimator or pipeline."""

import inspect
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
from sklearn import clone, config_context, get_config
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils._indexing import _get_column_indices
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter
from threadpoolctl import ThreadpoolController

from evosift.errors import EvosiftError
from evosift.search.contracts import ALL_ROWS, Candidate, FoldScore
from evosift.search.model_reliance import reliance_by_permutation, stated_reliance
from evosift.tables.splits import Fold

TIMES = ("fit_time", "score_time")
"""Seconds, which a fold score's metrics hold beside its scores."""

_thread_pools = cache(ThreadpoolController)


@dataclass(frozen=True)
class Boxed:
    """A setting that is an object. Its place in the space names it, as its ``repr`` may not."""

    place: int
    value: Any = field(compare=False, repr=False)


def unboxed(value: Any) -> Any:
    """Return a setting as the user gave it."""
    return value.value if isinstance(value, Boxed) else value


@dataclass(eq=False)
class ModelEvaluator:
    """Fits copies of ``estimator`` on ``X`` as given: a frame, an array, or whatever it accepts.

    A full mask leaves ``X`` whole, so a search of settings alone needs just one "input". Rows of
    weight zero are in no fold. A fit that raises earns NaN, and ``first_error`` says why.
    """

    estimator: Any
    X: Any
    y: Any
    folds: Sequence[Fold]
    scorers: Mapping[str, Callable[..., float]]
    """Each is called as ``scorer(model, X, y)``, and higher is better."""
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    seed: int = 0
    permutes: bool = True
    """Whether to measure reliance, at some cost, where a model does not state it."""
    _config: dict[str, Any] = field(default_factory=get_config)  # each thread has its own

    def __post_init__(self) -> None:
        self.n_folds = len(self.folds)

    def batches(self, candidates: Sequence[Candidate], fold: int) -> list[list[int]]:
        """Make each candidate a task of its own."""
        return [[index] for index in range(len(candidates))]

    def evaluate(self, candidates: Sequence[Candidate], fold: int) -> list[FoldScore]:
        """Return a fold score for each candidate."""
        # Sums differ with the number of BLAS threads, which would otherwise follow n_jobs.
        with config_context(**self._config), _thread_pools().limit(limits=1):
            return [self._fold_score_or_failure(candidate, fold) for candidate in candidates]

    def first_error(self, candidate: Candidate) -> Exception | None:
        """Try a failed candidate again, and return what it raises."""
        try:
            for fold in range(self.n_folds):
                self._fold_score(candidate, fold)
        except Exception as error:
            return error
        return None

    def fit(self, candidate: Candidate, fold: int = ALL_ROWS) -> Any:
        """Return a model fitted on a fold's training rows."""
        settings = {name: unboxed(value) for name, value in candidate.settings.items()}
        model = clone(self.estimator).set_params(**clone(settings, safe=False))
        unseeded = [
            name
            for name, value in model.get_params().items()
            if value is None and name.rpartition("__")[2] == "random_state"
        ]
        model.set_params(**dict.fromkeys(unseeded, self.seed))
        _narrow_column_lists(model, self.X, candidate.mask_for(fold))
        rows = self._training_rows(fold)
        extras = _fit_arguments(model, _take(self.weights, rows), _take(self.groups, rows))
        model.fit(self._inputs(candidate, fold, rows), _take(self.y, rows), **extras)
        return model

    def _fold_score_or_failure(self, candidate: Candidate, fold: int) -> FoldScore:
        try:
            return self._fold_score(candidate, fold)
        except Exception:
            names = () if fold == ALL_ROWS else (*self.scorers, *TIMES)
            return FoldScore(
                dict.fromkeys(names, np.nan), np.zeros(len(candidate.mask), np.float32)
            )

    def _fold_score(self, candidate: Candidate, fold: int) -> FoldScore:
        if fold == ALL_ROWS:
            model = self.fit(candidate) if candidate.size > 1 else None
            return FoldScore({}, self._reliance(model, candidate, fold))
        started = time.perf_counter()
        model = self.fit(candidate, fold)
        fitted = time.perf_counter()
        rows = self.folds[fold].test
        held_out = self._inputs(candidate, fold, rows), _take(self.y, rows)
        scores = {
            name: float(scorer(model, *held_out, **score_arguments(scorer, self.weights, rows)))
            for name, scorer in self.scorers.items()
        }
        times = dict(zip(TIMES, (fitted - started, time.perf_counter() - fitted), strict=True))
        return FoldScore(scores | times, self._reliance(model, candidate, fold))

    def _reliance(self, model: Any, candidate: Candidate, fold: int) -> np.ndarray | None:
        mask = candidate.mask_for(fold)
        reliance = mask.astype(np.float32)
        if mask.sum() == 1:
            return reliance
        seen = self._inputs(candidate, fold, self._training_rows(fold))
        values = stated_reliance(model, seen)
        if values is None:
            if not self.permutes:
                return None
            values = reliance_by_permutation(model, seen, np.random.default_rng(self.seed))
        values = np.nan_to_num(values, posinf=0)
        reliance[mask] = values / (values.max() or 1)
        return reliance

    @property
    def _is_pairwise(self) -> bool:
        """Whether ``X`` is a kernel or distances, with a column for each row."""
        return get_tags(self.estimator).input_tags.pairwise

    def _training_rows(self, fold: int) -> np.ndarray | slice:
        if fold != ALL_ROWS:
            return self.folds[fold].train
        if self.weights is None or self._is_pairwise:
            return slice(None)
        return np.flatnonzero(self.weights)

    def _inputs(self, candidate: Candidate, fold: int, rows: np.ndarray | slice) -> Any:
        inputs, mask = _take(self.X, rows), candidate.mask_for(fold)
        if self._is_pairwise and fold != ALL_ROWS:
            return _safe_indexing(inputs, self.folds[fold].train, axis=1)
        return inputs if mask.all() else _safe_indexing(inputs, np.flatnonzero(mask), axis=1)


def _narrow_column_lists(model: Any, X: Any, mask: np.ndarray) -> None:
    """Make a first step that lists its columns list only those that the mask keeps."""
    while isinstance(model, Pipeline):
        model = model[0]
    if mask.all() or not isinstance(model, ColumnTransformer):
        return
    place = np.cumsum(mask) - 1
    for at, (name, step, columns) in enumerate(model.transformers):
        if not callable(columns):
            kept = [int(place[each]) for each in _get_column_indices(X, columns) if mask[each]]
            is_one = np.isscalar(columns) and kept  # a step that takes a vector, not a table
            model.transformers[at] = name, step, kept[0] if is_one else kept


def _take(values: Any, rows: np.ndarray | slice) -> Any:
    return values if values is None or isinstance(rows, slice) else _safe_indexing(values, rows)


def takes_weights(scorer: Callable[..., float]) -> bool:
    """Can this scorer weigh rows?"""
    if hasattr(scorer, "_accept_sample_weight"):  # scikit-learn's own all have the parameter
        return scorer._accept_sample_weight()
    return "sample_weight" in inspect.signature(scorer).parameters


def score_arguments(
    scorer: Callable[..., float], weights: Any, rows: np.ndarray | slice = slice(None)
) -> dict[str, Any]:
    """Return the keywords that make a scorer weigh these rows, if it can."""
    if weights is None or not takes_weights(scorer):
        return {}
    return {"sample_weight": _take(weights, rows)}


def _fit_arguments(model: Any, weights: Any, groups: Any) -> dict[str, Any]:
    """Send weights to the final model, and groups to every step that splits rows by them."""
    is_pipeline = isinstance(model, Pipeline)
    if is_pipeline and not get_config()["enable_metadata_routing"]:
        return {
            f"{name}__{key}": value
            for name, step in model.steps
            if hasattr(step, "fit")
            for key, value in _fit_arguments(
                step, weights if step is model[-1] or _searches(step) else None, groups
            ).items()
        }
    arguments = {"groups": groups} if groups is not None and _wants_groups(model) else {}
    if weights is not None:
        takes_any = inspect.getfullargspec(inspect.unwrap(model.fit)).varkw is not None
        if not (takes_any or has_fit_parameter(model, "sample_weight")):
            raise EvosiftError(
                f"{type(model).__name__} cannot weigh rows. Leave out sample_weight, or choose "
                "another model."
            )
        arguments["sample_weight"] = weights
    return arguments


def _searches(step: Any) -> bool:
    return has_fit_parameter(step, "groups") and has_fit_parameter(step, "sample_weight")


def _wants_groups(model: Any) -> bool:
    try:
        routing = get_routing_for_object(model)
    except NotImplementedError:  # AdaBoost, for one
        return False
    return has_fit_parameter(model, "groups") or bool(routing.consumes("fit", ["groups"]))
