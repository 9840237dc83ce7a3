"""The trainer beside scikit-learn's MLP, NumPy's matrix product and, with --jax, JAX."""

import argparse
import time
import warnings
from dataclasses import replace
from functools import partial

import machine
import numpy as np
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from evosift.nets.settings import NetSettings
from evosift.nets.training import Job, TrainingSet, train, train_population
from evosift.search.strategies import STRATEGIES
from evosift.workers import Workers

SHAPES = [
    # rows, inputs, hidden, batch, epochs, networks
    (7760, 192, 14, 200, 100, 8),
    (7760, 192, 45, 200, 100, 4),
    (7760, 192, 45, None, 100, 4),
    (138, 14, 14, None, 360, 200),
]


def planted(rows, inputs):
    X = np.random.default_rng(0).standard_normal((rows, inputs), np.float32)
    return X, (X[:, 0] + X[:, 1] * X[:, 2] > 0).astype(int)


def scikit_learn(settings, X, y):
    """Fit the same network in float32, for every epoch, and return its training accuracy."""
    warnings.simplefilter("ignore")
    batch_size = settings.batch_size or len(X)
    return (
        MLPClassifier(
            (settings.hidden,),
            "logistic" if settings.activation == "sigmoid" else settings.activation,
            solver=settings.optimizer,
            alpha=settings.weight_decay * batch_size,
            batch_size=batch_size,
            shuffle=settings.batch_size is not None,
            learning_rate_init=settings.learning_rate,
            momentum=settings.momentum,
            nesterovs_momentum=False,
            max_iter=settings.epochs,
            n_iter_no_change=settings.epochs,
            random_state=0,
        )
        .fit(X, y)
        .score(X, y)
    )


def population_seconds(data, jobs, n_jobs, repeats=1):
    with Workers(n_jobs) as workers:
        return machine.best_seconds(lambda: train_population(data, jobs, workers), repeats)


def one_shape(rows, inputs, hidden, batch, epochs, count):
    X, y = planted(rows, inputs)
    settings = NetSettings(hidden, batch_size=batch, epochs=epochs, learning_rate=0.02)
    data, jobs = TrainingSet(X, y, "logistic"), [Job(settings, None, n, n) for n in range(count)]
    accuracy = ((train(data, jobs[0]).logits(X)[:, 0] > 0) == y).mean()
    one, two, theirs, seconds_a_gflop = machine.best_in_turn(
        lambda: population_seconds(data, jobs, 1) / count,
        lambda: population_seconds(data, jobs, 2) / count,
        lambda: machine.best_seconds(lambda: scikit_learn(settings, X, y), 1),
        lambda: 1 / machine.blas_gflops(),
    )
    share = 4 * rows * inputs * hidden * epochs / one / 1e9 * seconds_a_gflop
    print(
        f"{rows} x {inputs}, {hidden} units, batch {batch or 'full'}, {epochs} epochs: "
        f"{one * 1e3:.1f} ms (accuracy {accuracy:.2f}), scikit-learn {theirs * 1e3:.0f} ms "
        f"({scikit_learn(settings, X, y):.2f}), {theirs / one:.1f}x; {share:.0%} of BLAS; "
        f"two cores {one / two:.2f}x one"
    )


def variations():
    X, y = planted(7760, 192)
    plain = NetSettings(epochs=50)
    binary = TrainingSet(X, y, "logistic")
    cases = {
        "Adam": (binary, replace(plain, optimizer="adam")),
        "sigmoid": (binary, replace(plain, activation="sigmoid")),
        "5 classes": (TrainingSet(X, X[:, :5].argmax(axis=1), "softmax", n_outputs=5), plain),
        "weights decaying to nothing": (binary, replace(plain, weight_decay=20.0)),
        "subnormal inputs": (TrainingSet(X * np.float32(1e-40), y, "logistic"), plain),
    }
    pairs = [(binary, plain), *cases.values()]
    timers = [partial(population_seconds, data, [Job(settings)], 1, 2) for data, settings in pairs]
    usual, *others = machine.best_in_turn(*timers)
    for name, seconds in zip(cases, others, strict=True):
        print(f"{name}: {seconds / usual:.2f}x the plain case")


def mixed_population(count, with_jax):
    """Train networks drawn from Hill's Table 2, on two cores."""
    from joblib import Parallel, delayed

    X, y = planted(7760, 192)
    rng, genes = np.random.default_rng(0), STRATEGIES["ea2"].net_genes
    drawn = [{name: gene.sample(rng) for name, gene in genes.items()} for _ in range(count)]
    population = [NetSettings(**{k: v for k, v in d.items() if k != "encoding"}) for d in drawn]
    ours = population_seconds(TrainingSet(X, y, "logistic"), [Job(s) for s in population], 2, 1)
    with Parallel(2) as parallel:
        parallel(delayed(scikit_learn)(NetSettings(epochs=1), X, y) for _ in range(2))
        jobs = [delayed(scikit_learn)(settings, X, y) for settings in population]
        theirs = machine.best_seconds(lambda: parallel(jobs), 1)
    print(
        f"{count} mixed networks: {ours:.1f} s, scikit-learn {theirs:.1f} s, {theirs / ours:.1f}x"
    )
    if with_jax:
        from jax_peer import train_all

        started = time.perf_counter()
        train_all(population, X, y)
        theirs = time.perf_counter() - started
        print(f"JAX, compilation included: {theirs:.1f} s, {theirs / ours:.1f}x")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jax", action="store_true")
    options = parser.parse_args()
    machine.describe()
    with threadpool_limits(1):
        for shape in SHAPES:
            one_shape(*shape)
        variations()
    mixed_population(16, options.jax)


if __name__ == "__main__":
    main()
