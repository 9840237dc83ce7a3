"""Do the 95% intervals cover the truth, and how often is chance wrongly said to be beaten?

    python benchmarks/intervals.py linear --runs 1000     ridge regression stands in for the search
    python benchmarks/intervals.py search --runs 60       the whole default study

The truth is the score, on 4,000 new subjects, of the model that was fitted to the whole study.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import special

import evosift
from evosift import metrics
from evosift.config import StudyConfig
from evosift.evidence.prediction import headline
from evosift.studies.outer_split import outer_split
from evosift.tables.dataset import Dataset
from evosift.tables.schema import Schema
from evosift.tasks import task_of


def table(values, outcome, subjects=None):
    frame = pd.DataFrame(values).add_prefix("input_").assign(outcome=outcome)
    return frame if subjects is None else frame.assign(subject=subjects)


def trait(shift, rows=4, inputs=10):
    """Each subject has one class, a personal fingerprint, and a few noisy rows."""

    def make(rng, n):
        label = rng.permutation(n) % 2
        person = rng.normal(size=(n, inputs)) + shift / 3**0.5 * np.outer(
            label, np.arange(inputs) < 3
        )
        subject = np.repeat(np.arange(n), rows)
        return table(person[subject] + rng.normal(size=(n * rows, inputs)), label[subject], subject)

    return make


def quantity(strength):
    """Each subject has one number, of which the inputs explain up to a given share."""

    def make(rng, n):
        person, subject = rng.normal(size=(n, 10)), np.repeat(np.arange(n), 4)
        outcome = (strength / 3) ** 0.5 * person[:, :3].sum(axis=1)
        outcome += (1 - strength) ** 0.5 * rng.normal(size=n)
        return table(
            person[subject] + 0.5 * rng.normal(size=(4 * n, 10)), outcome[subject], subject
        )

    return make


def state(shift):
    """Each subject has a recording of each class, and reacts in a way of their own."""

    def make(rng, n):
        recording = np.repeat(np.arange(2 * n), 5)
        subject, label = np.divmod(recording, 2)
        reaction = shift / 3**0.5 * (np.arange(10) < 3) + 0.5 * rng.normal(size=(n, 10))
        values = rng.normal(size=(n, 10))[subject] + reaction[subject] * (label[:, None] - 0.5)
        return table(values + rng.normal(size=values.shape), label, subject)

    return make


def noise(rng, n):
    return table(rng.normal(size=(n, 200)), rng.permutation(n) % 2)


# name: (generator, subjects). The shift of 1.5 gives a fitted model an AUC near 0.8 at 100.
SCENARIOS = {
    "noise-120": (noise, 120),
    "fingerprint-60": (trait(0.0, rows=8, inputs=20), 60),
    **{
        f"{name}-{n}": (make, n)
        for name, make in {
            "auc": trait(1.5),
            "auc-null": trait(0.0),
            "auc-strong": trait(3.0),
            "r2": quantity(0.5),
            "r2-null": quantity(0.0),
            "r2-strong": quantity(0.9),
            "state": state(1.5),
            "state-null": state(0.0),
        }.items()
        for n in (20, 100)
    },
}


def ridge(values, truth):
    centre, mean = values.mean(axis=0), truth.mean()
    centred = values - centre
    penalty = 0.3 * len(values) * np.eye(values.shape[1])
    slopes = np.linalg.solve(centred.T @ centred + penalty, centred.T @ (truth - mean))
    if truth.dtype.kind == "f":
        return lambda new: (new - centre) @ slopes + mean
    return lambda new: special.expit(np.outer((new - centre) @ slopes + mean - 0.5, [-4, 4]))


def dataset(frame):
    """Skip the reading and screening of a study, which would take most of the time."""
    schema, truth = Schema.of(frame.filter(like="input_")), frame["outcome"].to_numpy()
    task = task_of("outcome", () if truth.dtype.kind == "f" else (0, 1))
    groups = frame["subject"].to_numpy() if "subject" in frame else np.arange(len(frame))
    subjects = groups.astype(str) if "subject" in frame else None
    values = frame[schema.names].to_numpy()
    return Dataset(schema, task, values, truth, groups, np.ones(len(frame)), subjects=subjects)


def with_ridge(frame, group, new, seed):
    data = dataset(frame)
    outer = outer_split(data, StudyConfig(target="outcome", random_state=seed), None, None)
    held_out = [ridge(data.values[tr], data.truth[tr])(data.values[te]) for tr, te in outer.folds]
    score = headline(data, outer.folds, held_out).record()
    return score, ridge(data.values, data.truth)(new[data.schema.names].to_numpy())


def with_search(frame, group, new, seed):
    result = evosift.study(
        frame, "outcome", group=group, random_state=seed, n_jobs=1, rank_inputs=False
    )
    return result.score, result.model_.predict_frame(new)


def one_study(scenario, method, seed):
    warnings.simplefilter("ignore", evosift.EvosiftWarning)
    make, n = SCENARIOS[scenario]
    rng = np.random.default_rng([seed, n])
    frame, new = make(rng, n), make(rng, 4000 if "subject" in make(rng, 2) else 500)
    group = "subject" if "subject" in frame else None
    score, predicted = method(frame, group, new, seed)
    truth = new["outcome"].to_numpy()
    if group and not scenario.startswith("state"):
        predicted = metrics.pool_means(predicted, new[group].to_numpy(), np.ones(len(new)))
        truth = new.groupby(group)["outcome"].first().to_numpy()
    true_score = (metrics.auc if score["metric"] == "auc" else metrics.r2)(truth, predicted)
    low, high = score["interval"]
    return {
        "true score": true_score,
        "estimate": score["value"],
        "covered": low <= true_score <= high,
        "width": high - low,
        "better than chance": score["better_than_chance"],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("method", choices=["linear", "search"])
    parser.add_argument("scenarios", nargs="*", default=list(SCENARIOS))
    parser.add_argument("--runs", type=int, default=60)
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    method = with_ridge if options.method == "linear" else with_search
    for scenario in options.scenarios:
        jobs = (delayed(one_study)(scenario, method, seed) for seed in range(options.runs))
        means = pd.DataFrame(Parallel(options.jobs)(jobs)).mean()
        print(
            f"{scenario:16}", *(f"{name} {mean:.3f} " for name, mean in means.items()), flush=True
        )


if __name__ == "__main__":
    main()
