"""Tables for judging predictive quality: scikit-learn's bundled sets, and generated ones."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold

TASKS = Path(__file__).resolve().parents[2] / "shared" / "data" / "tasks"


@dataclass
class Task:
    X: pd.DataFrame
    y: np.ndarray
    classify: bool
    folds: list
    groups: np.ndarray | None = None
    peers: dict | None = None


def real_tasks(suite="tasks"):
    """The real tables beside the checkout, on their fixed folds, with their peers' scores."""
    tasks, folder = {}, TASKS.parent / suite
    for name, about in json.loads((folder / "tasks.json").read_text()).items():
        frame = pd.read_parquet(folder / f"{name}.parquet")
        fold, y = frame.pop("fold").to_numpy(), frame.pop(about["target"]).to_numpy()
        groups = pd.factorize(frame.pop(about["group"]))[0] if about["group"] else None
        folds = [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(5)]
        classify = about["kind"] == "classification"
        y = np.unique(y, return_inverse=True)[1] if classify else y.astype(float)
        tasks[name] = Task(frame, y, classify, folds, groups, about["peers"])
    return tasks


def cross_validated(X, y, classify, groups=None):
    splitter = GroupKFold if groups is not None else StratifiedKFold if classify else KFold
    folds = list(splitter(5, shuffle=True, random_state=0).split(X, y, groups))
    return Task(pd.DataFrame(X).rename(columns=str), np.asarray(y), classify, folds, groups)


def generated(make, n, classify, repeats=3):
    """Train on `n` rows at a time and test on 2,000 new ones, which is cheaper and less noisy."""
    X, y, *groups = make(np.random.default_rng(0), repeats * (n + 2000))
    starts = range(0, len(y), n + 2000)
    folds = [(np.arange(at, at + n), np.arange(at + n, at + n + 2000)) for at in starts]
    return Task(pd.DataFrame(X).rename(columns=str), np.asarray(y), classify, folds, *groups)


def coin(rng, logits):
    return (rng.logistic(size=len(logits)) < logits).astype(int)


def correlated(rng, n, d, rho=0.6):
    return rng.normal(size=(n, d)) @ np.linalg.cholesky(rho ** abs(np.arange(d) - np.c_[:d])).T


def dense_weak(rng, n):
    X = correlated(rng, n, 60)
    return X, coin(rng, X @ rng.normal(0.05, 0.22, 60))


def dense_regression(rng, n):
    X = correlated(rng, n, 40)
    return X, X @ rng.normal(0, 0.2, 40) + rng.normal(size=n)


def sparse_linear(rng, n):
    X = rng.normal(size=(n, 100))
    return X, coin(rng, X[:, :4] @ [1.5, -1.2, 1.0, 0.7])


def tiny(rng, n):
    X = correlated(rng, n, 12)
    return X, coin(rng, X[:, :6] @ [0.8, 0.3, -0.6, 0.4, 0.3, 0.3])


def wide(rng, n):
    factors = rng.normal(size=(n, 8))
    X = factors @ (rng.normal(size=(8, 1000)) * (rng.random((8, 1000)) < 0.08))
    return X + rng.normal(size=(n, 1000)), coin(rng, factors[:, :3] @ [1.5, 1.0, 1.0])


def grouped(rng, n):
    groups = np.arange(n) // 20
    label = rng.integers(0, 2, groups.max() + 1)
    person = correlated(rng, len(label), 40) + np.outer(label, np.arange(40) < 10) * 0.9
    return np.exp(0.6 * (person[groups] + rng.normal(size=(n, 40)))), label[groups], groups


def imbalanced(rng, n):
    X = correlated(rng, n, 25)
    return X, coin(rng, -3.8 + X[:, 0] + 0.8 * abs(X[:, 5]) - 0.7 * X[:, 9] + 0.5 * X[:, 14])


def categorical(rng, n):
    codes = rng.integers(0, [2, 3, 4, 6, 12, 25, 3, 5], (n, 8))
    X = pd.DataFrame(codes).astype(str).add_prefix("kind").map("level {}".format)
    X["income"], X["age"] = rng.lognormal(0, 1.2, n), rng.uniform(20, 70, n)
    y = sum(rng.normal(0, 0.6, 25)[codes[:, j]] for j in range(1, 6)) + np.log(X["income"]) / 2
    y = y + (codes[:, 0] == 1) * (X["age"] > 50) * 1.5 + rng.normal(0, 0.7, n)
    return X.mask(rng.random(X.shape) < 0.05), y


def thresholds(rng, n):
    X = rng.standard_t(3, (n, 15))
    rules = (
        (X[:, 0] > 0.5) * 2.0 + ((X[:, 1] < 0) & (X[:, 2] > -0.5)) * 2.0 - (abs(X[:, 3]) > 1) * 1.5
    )
    return X, coin(rng, 1.5 * (rules - 0.8))


def multiclass(rng, n):
    return datasets.make_classification(n, 30, n_informative=6, n_classes=4, random_state=0)


def friedman(rng, n):
    return datasets.make_friedman1(n, 30, noise=1.0, random_state=0)


def wider_tasks():
    """Sets that share nothing with the real tables."""
    digits, labels = datasets.load_digits(return_X_y=True)
    return {
        "breast_cancer": cross_validated(*datasets.load_breast_cancer(return_X_y=True), True),
        "diabetes": cross_validated(*datasets.load_diabetes(return_X_y=True), False),
        "wine": cross_validated(*datasets.load_wine(return_X_y=True), True),
        "digit_parity": cross_validated(digits[::6], labels[::6] % 2, True),
        "dense_weak": generated(dense_weak, 160, True),
        "dense_regression": generated(dense_regression, 120, False),
        "sparse_linear": generated(sparse_linear, 200, True),
        "tiny": generated(tiny, 50, True, repeats=6),
        "wide": generated(wide, 80, True),
        "grouped": generated(grouped, 600, True),
        "imbalanced": generated(imbalanced, 600, True),
        "categorical": generated(categorical, 500, False),
        "thresholds": generated(thresholds, 400, True),
        "multiclass": generated(multiclass, 400, True),
        "friedman": generated(friedman, 200, False),
    }
