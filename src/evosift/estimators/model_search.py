"""One whole search around a user's scikit-learn estimator."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Number
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import check_scoring
from sklearn.utils import indexable
from sklearn.utils.parallel import Parallel, delayed

from evosift.config import SearchConfig
from evosift.errors import EvosiftError, EvosiftWarning, check_choice, counted
from evosift.estimators import folds, inputs
from evosift.search.contracts import Candidate, Evaluation
from evosift.search.fitness import Fitness
from evosift.search.genes import Choice, Gene, as_genes
from evosift.search.history import history_table
from evosift.search.loop import Budget, Callback, Search
from evosift.search.model_evaluator import TIMES, Boxed, ModelEvaluator, takes_weights, unboxed
from evosift.search.space import space_for
from evosift.search.strategies import strategy_named
from evosift.workers import Workers

DEFAULT_CANDIDATES = 60
"""As many random draws hit the best 5% of a space with a chance of 95%."""
_HOPELESS = 50
"""If this many candidates have all failed, the fault lies with the data or the estimator."""


class _Processes(Workers):
    """joblib's workers. On threads, other models would queue for the GIL, and libsvm and liblinear
    would share one random generator."""

    def map(self, function: Any, *columns: Any) -> list[Any]:
        calls = zip(*columns, strict=True)
        return Parallel(self.count)(delayed(function)(*arguments) for arguments in calls)


def evaluator_for(
    estimator: Any,
    X: Any,
    y: Any,
    groups: Any,
    sample_weight: Any,
    *,
    scoring: Any,
    cv: Any,
    seed: int,
) -> ModelEvaluator:
    """Check a user's arguments, and split the rows."""
    X, y, groups = indexable(X, y, groups)
    weights = inputs.read_weights(sample_weight, X.shape[0] if hasattr(X, "shape") else len(X))
    scorers = _scorers(estimator, scoring)
    if sample_weight is not None and not all(map(takes_weights, scorers.values())):
        message = "The scorer takes no sample_weight, so rows are weighed in fitting alone."
        warnings.warn(message, EvosiftWarning, stacklevel=3)
    splits = folds.model_folds(estimator, cv, X, y, groups, weights, np.random.default_rng(seed))
    given_weights = None if sample_weight is None else weights
    return ModelEvaluator(estimator, X, y, splits, scorers, given_weights, groups, seed)


def _scorers(estimator: Any, scoring: Any) -> dict[str, Any]:
    if isinstance(scoring, list | tuple | set):
        scoring = {name: name for name in sorted(scoring)}
    named = scoring if isinstance(scoring, Mapping) else {"score": scoring}
    return {name: check_scoring(estimator, each) for name, each in named.items()}


class ModelSearch:
    """A search of the estimator's settings and, if there are ``names``, of its inputs."""

    def __init__(
        self,
        evaluator: ModelEvaluator,
        config: SearchConfig,
        fitness: Fitness,
        names: list[str] | None,
        rankings: Sequence[np.ndarray] = (),
    ) -> None:
        genes = {name: _boxed(gene) for name, gene in as_genes(config.space).items()}
        _check_names(evaluator.estimator, genes)
        given = config.starts
        if given == "defaults":
            given = [_own_settings(evaluator.estimator, genes)]
        starts = [{n: _boxed_value(v, genes.get(n)) for n, v in s.items()} for s in given]
        self._space = space_for(
            replace(config, starts=starts),
            names or ["X"],
            genes=genes,
            selects=names is not None,
            rankings=rankings,
        )
        self._strategy = strategy_named(config.strategy)(
            self._space, np.random.default_rng([evaluator.seed, 1])
        )
        self.evaluator = replace(evaluator, permutes=self._strategy.needs_reliance)
        self._config, self._fitness = config, fitness

    def run(self, n_jobs: int | None, deadline: float | None, callback: Callback | None) -> Search:
        """Search, and return what came of it. At least one candidate has a score."""
        usual = self._strategy.default_candidates or DEFAULT_CANDIDATES
        budget = Budget.of(self._config, usual, deadline)

        def should_stop(evaluations: Sequence[Evaluation]) -> bool:
            hopeless = len(evaluations) >= _HOPELESS and not any(o.is_complete for o in evaluations)
            return bool(callback and callback(evaluations)) or hopeless

        with _Processes(n_jobs) as workers:
            search = Search(self._space, self._strategy, self.evaluator, self._fitness, workers)
            search.run(budget, should_stop)
        self._report_failures(search.evaluations)
        return search

    def _report_failures(self, evaluations: Sequence[Evaluation]) -> None:
        needed = self._fitness.metrics
        failed = [o for o in evaluations if not np.isfinite([o.metrics[n] for n in needed]).all()]
        if not failed:
            return
        error = self.evaluator.first_error(failed[0].candidate)
        cause = f"{type(error).__name__}: {error}" if error else "a score that is not a number."
        if any(evaluation.is_complete for evaluation in evaluations):
            message = f"{len(failed):,} of {len(evaluations):,} candidates failed, and rank last."
            warnings.warn(f"{message} The first gave {cause}", FitFailedWarning, stacklevel=4)
            return
        message = f"No candidate could be scored, of {counted(len(evaluations), 'attempt')}."
        kind = TypeError if isinstance(error, TypeError) else EvosiftError
        raise kind(f"{message} The first gave {cause}") from error


def settings_of(candidate: Candidate) -> dict[str, Any]:
    """Return a candidate's settings as the user gave them."""
    return {name: unboxed(value) for name, value in candidate.settings.items()}


def model_history(evaluations: Sequence[Evaluation]) -> pd.DataFrame:
    """Like ``history_table``, without the times, so that the same seed gives the same table."""
    table = history_table(evaluations).drop(columns=list(TIMES))
    for name, value in evaluations[0].candidate.settings.items():
        if isinstance(value, Boxed):
            table[name] = objects([unboxed(each) for each in table[name]])
    return table


def objects(values: Sequence[Any]) -> np.ndarray:
    """Return a flat array, even of tuples or pipelines."""
    return np.fromiter(values, object, len(values))


def _check_names(estimator: Any, genes: Mapping[str, Gene]) -> None:
    known = estimator.get_params()
    for name in genes:
        # If a step is itself searched, its settings depend on which one is chosen.
        if not any(name.startswith(f"{other}__") for other in genes):
            check_choice(f"{type(estimator).__name__} setting", name, known)


def _own_settings(estimator: Any, genes: Mapping[str, Gene]) -> dict[str, Any]:
    """Return the estimator's present settings. A range cannot start from None or "auto"."""
    return {
        name: value
        for name, value in estimator.get_params().items()
        if name in genes and (isinstance(genes[name], Choice) or isinstance(value, Number))
    }


def _boxed(gene: Gene) -> Gene:
    if not isinstance(gene, Choice) or all(isinstance(v, Number | str | None) for v in gene.values):
        return gene
    return Choice([Boxed(place, value) for place, value in enumerate(gene.values)])


def _boxed_value(value: Any, gene: Gene | None) -> Any:
    """Return a starting value in its gene's form: the box that holds it, or else a new one."""
    if not (isinstance(gene, Choice) and isinstance(gene.values[0], Boxed)):
        return value
    wanted = joblib.hash(value)
    same = (box for box in gene.values if joblib.hash(box.value) == wanted)
    return next(same, Boxed(int(wanted, 16), value))
