"""Evolve the settings of any scikit-learn estimator."""

import time
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.base import MetaEstimatorMixin
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from evosift.errors import EvosiftError, listing
from evosift.estimators import inputs
from evosift.estimators.model_search import (
    ModelSearch,
    evaluator_for,
    model_history,
    objects,
    settings_of,
)
from evosift.estimators.searching import Searching
from evosift.search.contracts import Evaluation
from evosift.search.fitness import Fitness
from evosift.search.model_evaluator import TIMES, ModelEvaluator, score_arguments


def _delegated(name: str) -> Any:
    """Return a method that calls the best estimator's, and exists only where that one does."""

    def exists(self: Any) -> bool:
        return bool(self.refit) and hasattr(getattr(self, "best_estimator_", self.estimator), name)

    def method(self: Any, X: Any) -> Any:
        check_is_fitted(self)
        return getattr(self.best_estimator_, name)(X)

    method.__name__, method.__doc__ = name, f"Call ``{name}`` on the best estimator."
    return available_if(exists)(method)


class EvolvedSearchCV(MetaEstimatorMixin, Searching):
    """Evolve an estimator's settings, by cross-validated score.

    Parameters
    ----------
    estimator : any scikit-learn estimator or pipeline. A ``random_state`` left at None is seeded.
    space : for each setting a list of values, a SciPy distribution, or one fixed value.
    scoring : a scorer or its name, or a list or dict of them. By default, the estimator's own.
    refit : whether to fit the best settings on all rows. Of several scorers, the one to maximise.
    n_candidates : settings to try: 60 by default, or fewer if the space runs out.
    strategy : the name of a search strategy.
    starts : dicts of settings to try first.
    cv : a number, a splitter, or a list of (train, test). By default 5 shuffled, stratified folds.
    max_time : seconds for the fit. Without ``n_candidates``, the search uses them all.
    patience : stop after this many generations without a better candidate.
    callback : called after each generation with the history so far. Return True to stop.
    random_state : the same seed gives the same result, for any ``n_jobs``.
    n_jobs : processes. None is one, and -1 is every core.

    Attributes
    ----------
    best_estimator_, best_params_, best_index_ : the winner, and its row in ``cv_results_``.
    best_score_ : the winner's mean score in the search. It was chosen for being the highest, so it
        is optimistic: for an honest score, cross-validate this whole estimator.
    cv_results_ : as in scikit-learn. A candidate that failed, or was dropped as hopeless after the
        first folds, has a mean of NaN and ranks last.
    history_ : a row for each candidate.
    n_candidates_ : candidates tried. As ``n_candidates``, it repeats a fit under ``max_time``.
    """

    def __init__(
        self,
        estimator: Any,
        space: Mapping[str, Any],
        *,
        scoring: Any = None,
        refit: bool | str = True,
        n_candidates: int | None = None,
        strategy: str = "guided",
        starts: Sequence[Mapping[str, Any]] | None = None,
        cv: Any = None,
        max_time: float | None = None,
        patience: int | None = None,
        callback: Callable[[pd.DataFrame], bool | None] | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.space = space
        self.scoring = scoring
        self.refit = refit
        self.n_candidates = n_candidates
        self.strategy = strategy
        self.starts = starts
        self.cv = cv
        self.max_time = max_time
        self.patience = patience
        self.callback = callback
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), deepcopy(get_tags(self.estimator))
        tags.estimator_type = inner.estimator_type
        for kind in ("input", "target", "classifier", "regressor", "transformer"):
            setattr(tags, f"{kind}_tags", getattr(inner, f"{kind}_tags"))
        return tags

    def fit(self, X: Any, y: Any = None, groups: Any = None, sample_weight: Any = None) -> Self:
        """Search, then fit the best settings. Rows that share a group are never split apart."""
        deadline, plan, seed = self._deadline(), self._plan(), inputs.seed_from(self.random_state)
        evaluator = evaluator_for(
            self.estimator, X, y, groups, sample_weight, scoring=self.scoring, cv=self.cv, seed=seed
        )
        goal = self._goal(list(evaluator.scorers))
        search = ModelSearch(evaluator, plan, Fitness({goal: 1.0}), None).run(
            self.n_jobs, deadline, self._callback(model_history)
        )
        best = search.ranked()[0]
        if self.refit:
            started = time.perf_counter()
            self.best_estimator_ = evaluator.fit(best.candidate)
            self.refit_time_ = time.perf_counter() - started
        elif hasattr(self, "best_estimator_"):
            del self.best_estimator_
        self.best_params_, self.best_score_ = settings_of(best.candidate), best.metrics[goal]
        self.best_index_ = search.evaluations.index(best)
        self.cv_results_ = _cv_results(search.evaluations, evaluator)
        self.scorer_, self.n_splits_ = evaluator.scorers[goal], evaluator.n_folds
        self._record_history(search, model_history)
        return self

    def _goal(self, names: list[str]) -> str:
        if not isinstance(self.refit, bool | np.bool_ | str):
            raise EvosiftError(f"refit must be True, False or a scorer's name, not {self.refit!r}.")
        if len(names) == 1:
            return names[0]
        if self.refit not in names:
            raise EvosiftError(f"Say with refit= which score to maximise: {listing(names)}.")
        return str(self.refit)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Score the best estimator as the search scored its candidates."""
        check_is_fitted(self)
        if not self.refit:
            raise EvosiftError("With refit=False there is no model to score. Set refit=True.")
        weighing = score_arguments(self.scorer_, sample_weight)
        return self.scorer_(self.best_estimator_, X, y, **weighing)

    predict = _delegated("predict")
    predict_proba = _delegated("predict_proba")
    predict_log_proba = _delegated("predict_log_proba")
    decision_function = _delegated("decision_function")
    score_samples = _delegated("score_samples")
    transform = _delegated("transform")
    inverse_transform = _delegated("inverse_transform")

    @available_if(lambda self: hasattr(self, "transform"))
    def fit_transform(
        self, X: Any, y: Any = None, groups: Any = None, sample_weight: Any = None
    ) -> Any:
        """Search, then transform ``X`` with the best estimator."""
        return self.fit(X, y, groups, sample_weight).transform(X)

    @available_if(lambda self: hasattr(self, "transform"))
    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the best estimator's output."""
        check_is_fitted(self)
        return self.best_estimator_.get_feature_names_out(input_features)

    @available_if(lambda self: hasattr(self.estimator, "set_output"))
    def set_output(self, *, transform: str | None = None) -> Self:
        """Choose the kind of table that the estimator's transforms return."""
        for estimator in (self.estimator, getattr(self, "best_estimator_", self.estimator)):
            estimator.set_output(transform=transform)
        return self

    classes_ = property(lambda self: self.best_estimator_.classes_)
    n_features_in_ = property(lambda self: self.best_estimator_.n_features_in_)
    feature_names_in_ = property(lambda self: self.best_estimator_.feature_names_in_)


def _cv_results(evaluations: Sequence[Evaluation], evaluator: ModelEvaluator) -> dict[str, Any]:
    def by_fold(name: str) -> np.ndarray:
        values = np.full((len(evaluations), evaluator.n_folds), np.nan)
        for row, evaluation in zip(values, evaluations, strict=True):
            for fold in evaluation.fold_scores.keys() & range(evaluator.n_folds):
                row[fold] = evaluation.fold_scores[fold].metrics[name]
        return values

    params = [settings_of(evaluation.candidate) for evaluation in evaluations]
    results: dict[str, Any] = {"generation": np.array([o.generation for o in evaluations])}
    for name in TIMES:
        times = np.ma.masked_invalid(by_fold(name))
        results[f"mean_{name}"] = times.mean(axis=1).filled(np.nan)
        results[f"std_{name}"] = times.std(axis=1).filled(np.nan)
    for name in params[0]:
        values = [each[name] for each in params]
        all_numbers = {type(value) for value in values} in ({int}, {float})
        results[f"param_{name}"] = np.array(values) if all_numbers else objects(values)
    results["params"] = params
    for name in evaluator.scorers:
        scores = by_fold(name)
        means = sum(scores.T) / evaluator.n_folds  # in the search's order, so that near ties agree
        results |= {f"split{fold}_test_{name}": each for fold, each in enumerate(scores.T)}
        results[f"mean_test_{name}"], results[f"std_test_{name}"] = means, scores.std(axis=1)
        places = rankdata(np.where(np.isfinite(means), -means, np.inf), "min")
        results[f"rank_test_{name}"] = places.astype(np.int32)
    return results
