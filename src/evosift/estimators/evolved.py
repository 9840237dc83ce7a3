"""Evolved networks as scikit-learn estimators, on raw frames."""

from typing import Any, Self

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from evosift.config import SearchConfig, documented
from evosift.estimators import inputs
from evosift.estimators.folds import search_folds
from evosift.estimators.mixins import Classifier, Regressor
from evosift.estimators.searching import SHARED_PARAMETERS, Selecting
from evosift.search.fitting import fit
from evosift.workers import Workers

_ABOUT = f"""Evolve networks' inputs and settings together, and blend the best networks.

``X`` may hold text, dates and missing values. The search's own scores chose the model, so they
overstate it: score it on other rows, or use ``evosift.study``.

Parameters
----------
{{options}}
{SHARED_PARAMETERS}

Attributes
----------
selected_features_ : The names of the inputs that the model uses.
ranking_ : Each input's rank, from 1. ``top_features(k)`` names the best.
feature_importances_ : How much the best networks relied on each selected input. They sum to 1.
best_params_ : The settings of the leading network.
best_score_ : The model's skill on the search's folds, or your own fitness. It is optimistic.
history_ : A row for each candidate.
allele_frequencies_ : The share of each generation that carries each input.
n_candidates_ : The candidates tried. As ``n_candidates``, it repeats a fit under ``max_time``.
"""


class _Evolved(Selecting):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Search, then train on all rows. Rows that share a group are never split apart."""
        (config, deadline), seed = self._start(), inputs.seed_from(self.random_state)
        frame, named = inputs.as_frame(X)
        data, classes, kept = inputs.read_dataset(
            frame, y, groups, sample_weight, is_classifier(self)
        )
        folds = None
        if self.cv is not None:
            folds = search_folds(self.cv, data, kept, (X, y, groups), np.random.default_rng(seed))
        with Workers(self.n_jobs) as workers:
            found = fit(
                config,
                data,
                seed,
                workers,
                folds=folds,
                deadline=deadline,
                callback=self._callback(),
            )
        inputs.record_inputs(self, frame, named)
        if len(classes):
            self.classes_ = classes
        self.model_, self.best_params_ = found.model, dict(found.best_params)
        self._record(found.history, found.model.support)
        self.best_score_ = self.history_["fitness"].max() if config.fitness else found.chosen.skill
        return self

    def _predictions(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.model_.predict_frame(inputs.frame_like_training(self, X))


class EvolvedClassifier(Classifier, _Evolved):
    __doc__ = documented(SearchConfig, _ABOUT)


class EvolvedRegressor(Regressor, _Evolved):
    __doc__ = documented(SearchConfig, _ABOUT)
