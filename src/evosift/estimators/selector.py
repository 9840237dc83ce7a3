"""Evolve a choice of inputs, for our networks or for any scikit-learn model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import MetaEstimatorMixin, is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import _safe_indexing, check_array, column_or_1d, get_tags
from sklearn.utils._set_output import _get_output_config
from sklearn.utils.validation import check_is_fitted

from evosift.errors import EvosiftError, check_choice
from evosift.estimators import inputs
from evosift.estimators.evolved import EvolvedClassifier, EvolvedRegressor
from evosift.estimators.model_search import ModelSearch, evaluator_for, model_history, settings_of
from evosift.estimators.ranking import merits
from evosift.estimators.searching import Selecting
from evosift.search.contracts import Candidate
from evosift.search.fitness import SIZE_COST, SIZE_TERMS, Fitness
from evosift.search.loop import Search
from evosift.search.model_evaluator import ModelEvaluator
from evosift.search.model_reliance import RESPONSES
from evosift.tables.names import match_columns
from evosift.tables.target import infer_task
from evosift.tasks import TASKS

_ROUNDING = 1e-14


class EvolvedSelector(SelectorMixin, MetaEstimatorMixin, Selecting):
    """Keep the inputs with which a model cross-validates best.

    Parameters
    ----------
    estimator : any scikit-learn model or pipeline, which is given the columns as they are. With
        None, our networks, which take text, dates and missing values.
    scoring : a scorer or its name. By default the estimator's own, or the networks' loss.
    task : "classification" or "regression", for our networks. By default it follows from ``y``.
    space : the model's settings, to search along with the inputs.
    fitness : weights for the metrics (with an estimator, "score") and for "size" or "log_size".

    The other parameters are those of ``EvolvedClassifier``.

    Attributes
    ----------
    selected_features_, support_ : the inputs that are kept, by name and as a mask.
    ranking_ : each input's rank, from 1. ``top_features(k)`` names the best.
    estimator_ : the model, fitted on all rows of the selected inputs.
    best_params_, history_, allele_frequencies_, n_candidates_ : as in ``EvolvedClassifier``.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        scoring: Any = None,
        task: str | None = None,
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
        self.estimator, self.scoring, self.task = estimator, scoring, task
        self.n_candidates, self.max_time, self.patience = n_candidates, max_time, patience
        self.max_features, self.always_keep = max_features, always_keep
        self.feature_groups, self.space, self.starts = feature_groups, space, starts
        self.strategy, self.fitness, self.cv, self.callback = strategy, fitness, cv, callback
        self.random_state, self.n_jobs = random_state, n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inner = get_tags(EvolvedRegressor() if self.estimator is None else self.estimator)
        tags.input_tags = replace(inner.input_tags)
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Search. Rows that share a group are never split apart."""
        inputs.require_target(y)
        if self.estimator is None:
            self._fit_networks(X, y, groups, sample_weight)
        else:
            self._fit_model(X, y, groups, sample_weight)
        return self

    def _fit_networks(self, X: Any, y: Any, groups: Any, sample_weight: Any) -> None:
        if self.scoring is not None and self.fitness is not None:
            raise EvosiftError("Our networks take scoring or fitness, not both. Leave one out.")
        task = self.task or _task_of(y, sample_weight)
        check_choice("task", task, TASKS)
        networks = EvolvedClassifier() if task == "classification" else EvolvedRegressor()
        shared = {name: getattr(self, name) for name in networks.get_params()}
        networks.set_params(**shared | {"fitness": self.fitness or self.scoring})
        self.estimator_ = networks.fit(X, y, groups, sample_weight)
        self.__dict__.pop("feature_names_in_", None)
        learnt = {n: v for n, v in vars(networks).items() if n.endswith("_")}
        self.__dict__.update({n: v for n, v in learnt.items() if n not in ("model_", "classes_")})

    def _fit_model(self, X: Any, y: Any, groups: Any, sample_weight: Any) -> None:
        deadline, seed = self._deadline(), inputs.seed_from(self.random_state)
        self._check_estimator()
        table, named = _as_table(X)
        names = list(table.columns) if named else inputs.unnamed(table.shape[1])
        evaluator = evaluator_for(
            self.estimator,
            table,
            y,
            groups,
            sample_weight,
            scoring=self.scoring,
            cv=self.cv,
            seed=seed,
        )
        search = ModelSearch(evaluator, self._plan(), self._fitness(evaluator), names).run(
            self.n_jobs, deadline, self._callback(model_history)
        )
        winner = _winner(search)
        self.estimator_ = evaluator.fit(winner)
        inputs.record_inputs(self, table, named)
        self.best_params_ = settings_of(winner)
        self._record_history(search, model_history)
        self._record_selection(search, winner.mask)

    def _check_estimator(self) -> None:
        name = type(self.estimator).__name__
        if not any(hasattr(self.estimator, method) for method in RESPONSES):
            raise EvosiftError(f"{name} makes no predictions. Give a classifier or a regressor.")
        if get_tags(self.estimator).input_tags.pairwise:
            raise EvosiftError(f"This {name} takes a precomputed kernel, which has no inputs.")

    def _fitness(self, evaluator: ModelEvaluator) -> Fitness:
        if isinstance(self.fitness, Mapping):
            return _weighted(self.fitness, list(evaluator.scorers))
        if self.fitness is not None or len(evaluator.scorers) > 1:
            raise EvosiftError(
                "With an estimator, give one scorer as scoring, or weigh scores and size in "
                'fitness, such as {"score": 1, "log_size": -0.01}.'
            )
        (name,) = evaluator.scorers
        return Fitness({name: 1.0, "log_size": -SIZE_COST * _unit(evaluator, name)})

    def _get_support_mask(self) -> np.ndarray:
        return Selecting.get_support(self)

    def transform(self, X: Any) -> Any:
        """Keep the selected columns. Named ones may come in any order, and others may be absent."""
        check_is_fitted(self)
        table = _as_table(X)[0]
        if not isinstance(table, pd.DataFrame):
            inputs.check_width(self, table.shape[1])
            return _safe_indexing(table, self.get_support(indices=True), axis=1)
        frame = inputs.frame_like_training(self, X)
        chosen = frame[match_columns(self.selected_features_, frame.columns, role="input")]
        wants_frame = _get_output_config("transform", self)["dense"] != "default"
        return chosen if wants_frame else chosen.to_numpy()


def _as_table(X: Any) -> tuple[Any, bool]:
    """Return a pandas frame or a matrix, and whether its columns had names."""
    if sparse.issparse(X) or not hasattr(X, "columns"):
        return check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False), False
    return inputs.as_frame(X)


def _task_of(y: Any, sample_weight: Any) -> str:
    column = pd.Series(column_or_1d(np.asarray(y)), name=getattr(y, "name", None) or "y")
    known = column[inputs.read_weights(sample_weight, len(column)) > 0].dropna().infer_objects()
    return infer_task(known).kind if known.nunique() > 1 else "classification"


def _weighted(weights: Mapping[str, float], scores: list[str]) -> Fitness:
    for term in weights:
        check_choice("fitness term", term, [*scores, *SIZE_TERMS])
    fitness = Fitness({term: weight for term, weight in weights.items() if weight})
    wrong_way = any(
        (weight < 0) != (term in SIZE_TERMS) for term, weight in fitness.weights.items()
    )
    if wrong_way or not fitness.metrics:
        raise EvosiftError(
            "Fitness is maximised, so give a score a positive weight and size a negative one, "
            f"not {weights!r}."
        )
    return fitness


def _unit(evaluator: ModelEvaluator, name: str) -> float:
    """Return the loss of a constant prediction if the score is a negated loss, or else 1.

    The cost of an input is a share of this, so that it means the same in any unit of the target.
    """
    dummy = DummyClassifier() if is_classifier(evaluator.estimator) else DummyRegressor()
    train = evaluator.folds[0].train
    X, y = (_safe_indexing(each, train) for each in (evaluator.X, evaluator.y))
    try:
        chance = evaluator.scorers[name](dummy.fit(X, y), X, y)
    except Exception:  # a scorer that looks inside its model, or data that the search will refuse
        return 1.0
    return -chance if chance < -_ROUNDING else 1.0


def _winner(search: Search) -> Candidate:
    if ranked := search.ranked():
        return search.strategy.choose(ranked) or ranked[0].candidate
    # A tiny budget met no candidate under the cap on inputs.
    best = max(search.evaluations, key=lambda evaluation: evaluation.fitness)
    mask = search.space.best_mask(merits(search.evaluations), search.space.cap)
    return Candidate(mask, best.candidate.settings)
