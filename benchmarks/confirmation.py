"""How often does a default study confirm planted inputs, and how often a cluster with none?

    python benchmarks/confirmation.py [SCENARIO...] --runs 60

Each planted term has the standard deviation of the noise.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.datasets import make_friedman1

import evosift

OUTCOMES = {
    "linear": (lambda X: X[:, 0] - X[:, 4] + X[:, 8], [0, 4, 8]),
    "interaction": (lambda X: X[:, 0] * X[:, 4], [0, 4]),
    "null": (lambda X: 0 * X[:, 0], []),
}


def planted(outcome, groups, *, rows=1, inputs=20, alike=0.0, classes=False):
    """Inputs come in blocks of four that correlate by ``alike``. Half of a row is its group's."""
    signal, true = OUTCOMES[outcome]

    def make(rng):
        subject = np.repeat(np.arange(groups), rows)

        def draw(width):
            shared, own = rng.normal(size=(groups, width)), rng.normal(size=(len(subject), width))
            return (shared[subject] + own) / 2**0.5

        X = alike**0.5 * draw(inputs // 4).repeat(4, axis=1) + (1 - alike) ** 0.5 * draw(inputs)
        y = signal(X) + draw(1)[:, 0]
        return X, y > 0 if classes else y, subject if rows > 1 else None, true

    return make


def friedman(rng):
    return *make_friedman1(500, 100, noise=1.0, random_state=rng.integers(2**31)), None, range(5)


SCENARIOS = {
    "linear-100": planted("linear", 100),
    "linear-100x5": planted("linear", 100, rows=5),
    "classes-100x5": planted("linear", 100, rows=5, classes=True),
    "interaction-100": planted("interaction", 100),
    "interaction-200": planted("interaction", 200),
    "interaction-100x5": planted("interaction", 100, rows=5),
    "twins-500": planted("linear", 500, inputs=40, alike=0.85),
    "twins-interaction-500": planted("interaction", 500, inputs=40, alike=0.85),
    "cousins-500": planted("linear", 500, inputs=40, alike=0.55),
    "linear-30x5": planted("linear", 30, rows=5),
    "null-20": planted("null", 20),
    "null-alike-30x5": planted("null", 30, rows=5, alike=0.55),
    "cousins-50": planted("linear", 50, inputs=40, alike=0.55),
    "wide-50": planted("linear", 50, inputs=400, alike=0.85),
    "null-100": planted("null", 100),
    "friedman": friedman,
}


def one_study(scenario, seed, candidates):
    warnings.simplefilter("ignore", evosift.EvosiftWarning)
    X, y, subject, true = SCENARIOS[scenario](np.random.default_rng(seed))
    frame = pd.DataFrame(X).add_prefix("x").assign(y=y)
    options = {"random_state": seed, "n_jobs": 1, "n_candidates": candidates}
    if subject is not None:
        frame["subject"], options["group"] = subject, "subject"
    result = evosift.study(frame, "y", **options)
    clusters, true = [{*each["inputs"]} for each in result.confirmed], {f"x{at}" for at in true}
    # Without the rule that the model must score above chance, which would hide false confirmations.
    tested = result.tables["clusters"]
    passed = tested[tested["p_adjusted"] <= 0.05]["inputs"].str.split(", ")
    return {
        "better than chance": result.score["better_than_chance"],
        "planted confirmed": len(true & set().union(*clusters)) / len(true) if true else np.nan,
        "all planted": bool(true) and true <= set().union(*clusters),
        "any false cluster": any(true.isdisjoint(cluster) for cluster in passed),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", default=list(SCENARIOS))
    parser.add_argument("--runs", type=int, default=60)
    parser.add_argument("--candidates", type=int)
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    for scenario in options.scenarios:
        jobs = (
            delayed(one_study)(scenario, seed, options.candidates) for seed in range(options.runs)
        )
        means = pd.DataFrame(Parallel(options.jobs)(jobs)).mean()
        print(f"{scenario:22}", *(f"{k} {mean:.3f} " for k, mean in means.items()), flush=True)


if __name__ == "__main__":
    main()
