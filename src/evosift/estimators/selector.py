"""Evolve a choice of inputs, for our networks or for any scikit-learn model."""

import warnings
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, replace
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

from evosift.config import SHORT_LIST, SearchConfig, documented
from evosift.errors import EvosiftError, check_choice
from evosift.estimators import inputs
from evosift.estimators.evolved import EvolvedClassifier, EvolvedRegressor
from evosift.estimators.model_search import ModelSearch, evaluator_for, model_history, settings_of
from evosift.estimators.searching import SHARED_PARAMETERS, Selecting
from evosift.search.contracts import Candidate
from evosift.search.fitness import SIZE_COST, SIZE_TERMS, Fitness
from evosift.search.history import History, mean_reliance
from evosift.search.loop import Search
from evosift.search.model_evaluator import ModelEvaluator
from evosift.search.model_reliance import RESPONSES
from evosift.search.starting_lists import starting_rankings
from evosift.tables.encoding import Encoding
from evosift.tables.names import match_columns
from evosift.tables.target import infer_task
from evosift.tasks import TASKS
from evosift.workers import Workers

_ABOUT = f"""Keep the inputs with which a model cross-validates best.

Unless ``max_features`` says otherwise, it keeps at most ten, or one for every ten groups. With
kept or tied inputs, or another strategy, there is no such cap.

Parameters
----------
estimator : Any scikit-learn model or pipeline, which is given the columns as they are. With
    None, our networks, which take text, dates and missing values. With an estimator, ``fitness``
    weighs "score" and "size" or "log_size".
scoring : A scorer or its name. By default the estimator's own, or the networks' loss.
task : "classification" or "regression", for our networks. By default it follows from ``y``.
{{options}}
{SHARED_PARAMETERS}

Attributes
----------
selected_features_, support_ : The inputs that are kept, by name and as a mask.
estimator_ : The model, fitted on all rows of the selected inputs.
best_score_ : Its mean score in the search, which is optimistic.
ranking_, feature_importances_, best_params_, history_, allele_frequencies_, n_candidates_ :
    As in ``EvolvedClassifier``.
"""


@dataclass(eq=False, repr=False)
class EvolvedSelector(SelectorMixin, MetaEstimatorMixin, Selecting):
    __doc__ = documented(SearchConfig, _ABOUT)

    estimator: Any = None
    _: KW_ONLY
    scoring: Any = None
    task: str | None = None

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

    def _cap(self, y: Any, groups: Any) -> int | None:
        """By default, allow an input for every ten groups, the usual rule for a regression."""
        if self.max_features is not None or self.strategy != "guided":
            return self.max_features
        if np.size(self.always_keep) or len(self.feature_groups or ()):  # they may need more room
            return None
        count = len(np.asarray(y)) if groups is None else len(pd.unique(np.ravel(groups)))
        return max(SHORT_LIST, count // 10)

    def _fit_networks(self, X: Any, y: Any, groups: Any, sample_weight: Any) -> None:
        if self.scoring is not None and self.fitness is not None:
            raise EvosiftError("Our networks take scoring or fitness, not both. Leave one out.")
        task = self.task or _task_of(y, sample_weight)
        check_choice("task", task, TASKS)
        networks = EvolvedClassifier() if task == "classification" else EvolvedRegressor()
        shared = {name: getattr(self, name) for name in networks.get_params()}
        shared |= {"fitness": self.fitness or self.scoring, "max_features": self._cap(y, groups)}
        networks.set_params(**shared)
        self.estimator_ = networks.fit(X, y, groups, sample_weight)
        self.__dict__.pop("feature_names_in_", None)
        learnt = {n: v for n, v in vars(networks).items() if n.endswith("_")}
        self.__dict__.update({n: v for n, v in learnt.items() if n not in ("model_", "classes_")})

    def _fit_model(self, X: Any, y: Any, groups: Any, sample_weight: Any) -> None:
        (config, deadline), seed = self._start(), inputs.seed_from(self.random_state)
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
        config = replace(config, max_features=self._cap(y, groups))
        rankings = _rankings(evaluator, config.max_features or SHORT_LIST, seed)
        search = ModelSearch(evaluator, config, self._fitness(evaluator), names, rankings).run(
            self.n_jobs, deadline, self._callback(model_history)
        )
        winner = _winner(search)
        self.estimator_ = evaluator.fit(winner)
        inputs.record_inputs(self, table, named)
        self.best_params_ = settings_of(winner)
        self._record(History.of(search, names, winner.mask, model_history), winner.mask)
        best = max(search.ranked() or search.evaluations, key=lambda each: each.fitness)
        self.best_score_ = best.metrics[search.fitness.metrics[0]]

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


def _rankings(evaluator: ModelEvaluator, size: int, seed: int) -> list[np.ndarray]:
    """Rank the inputs on the model's own folds, if our networks could read these rows."""
    try:
        frame, classify = inputs.as_frame(evaluator.X)[0], is_classifier(evaluator.estimator)
        with warnings.catch_warnings(action="ignore"):
            data = inputs.read_dataset(frame, evaluator.y, evaluator.groups, None, classify)[0]
    except ValueError, TypeError:  # such as sparse rows, or several targets
        return []
    if len(data) != len(frame):
        return []
    with Workers(1) as workers:
        encoding = Encoding.fit(data.values, data.schema.is_category)
        return starting_rankings(data, encoding, evaluator.folds, size, seed, workers)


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
    return -chance if chance < -1e-14 else 1.0  # a perfect R² or accuracy may round below 0


def _winner(search: Search) -> Candidate:
    if ranked := search.ranked():
        return search.strategy.choose(ranked) or ranked[0].candidate
    # A tiny budget met no candidate under the cap on inputs.
    best = max(search.evaluations, key=lambda evaluation: evaluation.fitness)
    mask = search.space.best_mask(mean_reliance(search.evaluations), search.space.cap)
    return Candidate(mask, best.candidate.settings)
