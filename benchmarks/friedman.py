"""Friedman's first problem: 500 rows, 100 inputs of which 5 matter, R² on 2,000 new rows.

With --peer, sklearn-genetic-opt selects inputs for scikit-learn's MLP on the same cores.
"""

import argparse
import time
import warnings

import machine
import numpy as np
from sklearn.datasets import make_friedman1
from sklearn.metrics import r2_score
from sklearn.neural_network import MLPRegressor

from evosift import EvolvedRegressor


def problem(seed):
    X, y = make_friedman1(2500, 100, noise=1.0, random_state=seed)
    X, y = ((values - values[:500].mean(axis=0)) / values[:500].std(axis=0) for values in (X, y))
    return X.astype(np.float32), y.astype(np.float32)


def timed(name, model, X, y, support):
    started = time.perf_counter()
    model.fit(X[:500], y[:500])
    seconds, kept = time.perf_counter() - started, support(model)
    score = r2_score(y[500:], model.predict(X[500:]))
    found = f"{kept[:5].sum()} true inputs, {kept[5:].sum()} others"
    print(f"{name}: {seconds:.1f} s, {found}, R² {score:.3f}")
    return seconds


def genetic_selection():
    from sklearn_genetic import GAFeatureSelectionCV

    network = MLPRegressor(hidden_layer_sizes=(32,), learning_rate_init=0.01, random_state=0)
    options = {"population_size": 20, "generations": 30, "verbose": False}  # 1,220 candidates
    return GAFeatureSelectionCV(network, cv=3, scoring="r2", n_jobs=-1, **options)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", action="store_true")
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    machine.describe()
    EvolvedRegressor(n_candidates=1).fit(*problem(0))
    ours = [
        timed(f"seed {s}", EvolvedRegressor(random_state=s), *problem(s), lambda m: m.get_support())
        for s in range(options.seeds)
    ]
    if options.peer:
        theirs = timed(
            "sklearn-genetic-opt", genetic_selection(), *problem(0), lambda m: m.support_
        )
        print(f"A default fit, on one core, is {theirs / np.mean(ours):.0f}x as fast.")


if __name__ == "__main__":
    main()
