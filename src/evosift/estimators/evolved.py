"""Evolved networks as scikit-learn estimators, on raw frames."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from evosift.estimators import inputs
from evosift.estimators.folds import search_folds
from evosift.estimators.mixins import Classifier, Regressor
from evosift.estimators.searching import Selecting
from evosift.search.evolution import Evolution
from evosift.workers import Workers


class _Evolved(Selecting):
    """Evolve networks' inputs and settings together, and let the best networks vote.

    ``X`` may hold text, dates and missing values. The search's own scores chose the model, so they
    overstate it: score it on other rows, or use ``evosift.study``.

    Parameters
    ----------
    n_candidates : candidates to try. By default this follows from the table's shape.
    max_features : the most inputs that the model may use.
    always_keep : inputs, by name or position, that every candidate uses.
    feature_groups : lists of inputs that are kept or dropped together, or a dict of such lists.
    strategy : the name of a search strategy.
    space : settings to search in place of the defaults. Each is a list, a SciPy distribution or
        one value.
    fitness : weights for metrics and size, or a scikit-learn scorer.
    starts : candidates to try first. Each is a dict of settings, perhaps with a "features" list.
    cv : the search's folds: a number, a splitter, or a list of (train, test).
    max_time : seconds for the fit. Without ``n_candidates``, the search uses them all.
    patience : stop after this many generations without a better candidate.
    callback : called after each generation with the history so far. Return True to stop.
    random_state : the same seed gives the same model, for any ``n_jobs``.
    n_jobs : threads. None is one, and -1 is every core.

    Attributes
    ----------
    selected_features_ : names of the inputs that the model uses.
    ranking_ : each input's rank, from 1. ``top_features(k)`` names the best.
    best_params_ : settings of the leading network.
    history_ : a row for each candidate.
    allele_frequencies_ : the share of each generation that carries each input.
    n_candidates_ : candidates tried. As ``n_candidates``, it repeats a fit under ``max_time``.
    """

    def __init__(
        self,
        *,
        n_candidates: int | None = None,
        max_features: int | None = None,
        always_keep: Sequence[str | int] | None = None,
        feature_groups: Any = None,
        strategy: str = "guided",
        space: Mapping[str, Any] | None = None,
        fitness: Any = None,
        starts: Sequence[Mapping[str, Any]] | None = None,
        cv: Any = None,
        max_time: float | None = None,
        patience: int | None = None,
        callback: Callable[[pd.DataFrame], bool | None] | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_candidates = n_candidates
        self.max_features = max_features
        self.always_keep = always_keep
        self.feature_groups = feature_groups
        self.strategy = strategy
        self.space = space
        self.fitness = fitness
        self.starts = starts
        self.cv = cv
        self.max_time = max_time
        self.patience = patience
        self.callback = callback
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Search, then train on all rows. Rows that share a group are never split apart."""
        deadline, plan, seed = self._deadline(), self._plan(), inputs.seed_from(self.random_state)
        frame, named = inputs.as_frame(X)
        data, classes, kept = inputs.read_dataset(
            frame, y, groups, sample_weight, is_classifier(self)
        )
        folds = None
        if self.cv is not None:
            folds = search_folds(self.cv, data, kept, (X, y, groups), np.random.default_rng(seed))
        with Workers(self.n_jobs) as workers:
            evolution = Evolution(data, plan, seed, workers, folds=folds)
            evolution.run(deadline, self._callback())
            self.model_ = evolution.model(evolution.committee)
        inputs.record_inputs(self, frame, named)
        if len(classes):
            self.classes_ = classes
        self.best_params_ = dict(evolution.committee.members[0].candidate.settings)
        self._record_history(evolution.search)
        self._record_selection(evolution.search, self.model_.support)
        return self

    def _predictions(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.model_.predict_frame(inputs.frame_like_training(self, X))


class EvolvedClassifier(Classifier, _Evolved):
    __doc__ = _Evolved.__doc__


class EvolvedRegressor(Regressor, _Evolved):
    __doc__ = _Evolved.__doc__
