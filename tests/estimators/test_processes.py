import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from sklearn.linear_model import Ridge

import evosift


def test_fits_in_a_spawned_process_equal_those_here():
    X = np.random.default_rng(0).normal(size=(60, 5))
    y, options = X[:, 0] - X[:, 3], {"n_candidates": 12, "random_state": 0}
    models = [
        evosift.EvolvedRegressor(n_jobs=2, **options),
        evosift.EvolvedSearchCV(Ridge(), {"alpha": [0.1, 10, 1000]}, **options),
    ]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        for model in models:
            theirs = pool.submit(model.fit, X, y).result()
            assert np.array_equal(theirs.predict(X), model.fit(X, y).predict(X))
