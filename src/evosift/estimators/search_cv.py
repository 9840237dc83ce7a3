"""Evolve the settings of any scikit-learn estimator."""

import time
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Self

import numpy as np
from scipy.stats import rankdata
from sklearn.base import MetaEstimatorMixin
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from evosift.config import TuningConfig, documented
from evosift.errors import EvosiftError, listing
from evosift.estimators import inputs
from evosift.estimators.model_search import (
    ModelSearch,
    evaluator_for,
    model_history,
    objects,
    settings_of,
)
from evosift.estimators.searching import SHARED_PARAMETERS, Searching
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


_ABOUT = f"""Evolve an estimator's settings, by cross-validated score.

Parameters
----------
estimator : Any scikit-learn estimator or pipeline. A ``random_state`` left at None is seeded.
scoring : A scorer or its name, or a list or dict of them. By default, the estimator's own.
refit : Whether to fit the best settings on all rows. Of several scorers, the one to maximise.
{{options}}
{SHARED_PARAMETERS}

Attributes
----------
best_estimator_, best_params_, best_index_ : The winner, and its row in ``cv_results_``.
best_score_ : The winner's mean score in the search. It was chosen for being the highest, so it
    is optimistic: for an honest score, cross-validate this whole estimator.
cv_results_ : As in scikit-learn. A candidate that failed, or was dropped as hopeless after the
    first folds, has a mean of NaN and ranks last.
history_ : A row for each candidate.
n_candidates_ : The candidates tried. As ``n_candidates``, it repeats a fit under ``max_time``.
"""


@dataclass(eq=False, repr=False)
class _Wrapper:
    estimator: Any


@dataclass(eq=False, repr=False)
class EvolvedSearchCV(MetaEstimatorMixin, Searching, _Wrapper):
    __doc__ = documented(TuningConfig, _ABOUT)

    space: Any = field()  # declared again, so that it is required and follows the estimator
    _: KW_ONLY
    scoring: Any = None
    refit: bool | str = True

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), deepcopy(get_tags(self.estimator))
        tags.estimator_type = inner.estimator_type
        for kind in ("input", "target", "classifier", "regressor", "transformer"):
            setattr(tags, f"{kind}_tags", getattr(inner, f"{kind}_tags"))
        return tags

    def fit(self, X: Any, y: Any = None, groups: Any = None, sample_weight: Any = None) -> Self:
        """Search, then fit the best settings. Rows that share a group are never split apart."""
        (config, deadline), seed = self._start(), inputs.seed_from(self.random_state)
        evaluator = evaluator_for(
            self.estimator, X, y, groups, sample_weight, scoring=self.scoring, cv=self.cv, seed=seed
        )
        goal = self._goal(list(evaluator.scorers))
        search = ModelSearch(evaluator, config, Fitness({goal: 1.0}), None).run(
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
        self.history_ = model_history(search.evaluations)
        self.n_candidates_ = len(search.evaluations)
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
