"""How soon does evosift reach the held-out score that two other searches end with?

    python benchmarks/time_to_score.py [TABLE...] [--seconds 30]

Each peer searches scikit-learn's MLP on every core, in float32, for the given time. evosift then
gets ever more candidates until it scores as well. All use a real table's first fixed fold.
"""

import argparse
import time
import warnings

import machine
import numpy as np
import optuna
from joblib import Parallel, cpu_count, delayed
from peers import preparation
from sklearn.metrics import get_scorer
from sklearn.model_selection import GroupKFold, check_cv, cross_val_score
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn_genetic import GAFeatureSelectionCV
from sklearn_genetic.callbacks import TimerStopping
from suite import real_tasks

import evosift

BUDGETS = (1, 2, 4, 10, 20, 40, None)


class Problem:
    """One fold. ``values`` are the table as the peers need it."""

    def __init__(self, task):
        self.task, (self.train, self.test) = task, task.folds[0]
        self.metric = "roc_auc" if task.classify else "r2"
        self.groups = None if task.groups is None else task.groups[self.train]
        self.values = np.float32(preparation().fit(task.X.iloc[self.train]).transform(task.X))
        known = task.y[self.train]
        self.y = task.y if task.classify else np.float32((task.y - known.mean()) / known.std())
        self.X_train, self.y_train = self.values[self.train], self.y[self.train]
        splitter = check_cv(3, known, classifier=task.classify)
        splitter = splitter if self.groups is None else GroupKFold(3)
        self.folds = list(splitter.split(self.X_train, known, self.groups))

    def network(self, hidden=32, rate=0.01, alpha=1e-4):
        kind = MLPClassifier if self.task.classify else MLPRegressor
        return kind(
            hidden_layer_sizes=(hidden,), learning_rate_init=rate, alpha=alpha, random_state=0
        )

    def score(self, model, rows):
        return get_scorer(self.metric)(model, rows, self.y[self.test])


def genetic(problem, seconds):
    options = {"population_size": 20, "generations": 1000, "verbose": False, "n_jobs": -1}
    search = GAFeatureSelectionCV(problem.network(), problem.folds, problem.metric, **options)
    search.fit(problem.X_train, problem.y_train, callbacks=TimerStopping(seconds))
    return problem.score(search.best_estimator_, problem.values[problem.test][:, search.support_])


def _cross_validate(problem, network, mask):
    warnings.simplefilter("ignore")
    rows = problem.X_train[:, mask], problem.y_train
    return cross_val_score(network, *rows, cv=problem.folds, scoring=problem.metric).mean()


def tpe(problem, seconds):
    def decode(trial):
        inputs = range(problem.values.shape[1])
        mask = np.array([trial.suggest_categorical(f"x{at}", [True, False]) for at in inputs])
        network = problem.network(
            trial.suggest_int("hidden", 4, 64),
            trial.suggest_float("rate", 1e-3, 5e-2, log=True),
            trial.suggest_float("alpha", 1e-5, 10, log=True),
        )
        return network, mask if mask.any() else ~mask

    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    end = time.perf_counter() + seconds
    with Parallel(-1) as parallel:
        while time.perf_counter() < end:
            trials = [study.ask() for _ in range(cpu_count())]
            scores = parallel(delayed(_cross_validate)(problem, *decode(each)) for each in trials)
            for trial, score in zip(trials, scores, strict=True):
                study.tell(trial, score)
    network, mask = decode(optuna.trial.FixedTrial(study.best_params))
    network.fit(problem.X_train[:, mask], problem.y_train)
    return problem.score(network, problem.values[problem.test][:, mask])


def ours(problem, candidates):
    X, classify = problem.task.X, problem.task.classify
    kind = evosift.EvolvedClassifier if classify else evosift.EvolvedRegressor
    model = kind(n_candidates=candidates, random_state=0, n_jobs=-1)
    model.fit(X.iloc[problem.train], problem.y_train, groups=problem.groups)
    return problem.score(model, X.iloc[problem.test])


def timed(search, *arguments):
    started = time.perf_counter()
    return search(*arguments), time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*")
    parser.add_argument("--seconds", type=float, default=30)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    machine.describe()
    tasks = real_tasks()
    for name in options.tables or tasks:
        problem = Problem(tasks[name])
        ours(problem, 1)
        ladder = [timed(ours, problem, budget) for budget in BUDGETS]
        print(f"{name}: by default {ladder[-1][0]:.3f} in {ladder[-1][1]:.1f} s")
        for peer, search in {"sklearn-genetic-opt": genetic, "Optuna": tpe}.items():
            goal, theirs = timed(search, problem, options.seconds)
            reached = next((seconds for score, seconds in ladder if score >= goal), None)
            verdict = (
                f"reached in {reached:.2f} s, {theirs / reached:.0f}x" if reached else "missed"
            )
            print(f"  {peer} {goal:.3f} in {theirs:.0f} s: {verdict}", flush=True)


if __name__ == "__main__":
    main()
