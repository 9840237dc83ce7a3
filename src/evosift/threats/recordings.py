"""Does the way in which the recordings were made predict the outcome?

Each recording is one row here. Its measures, such as hum and length, are scored on the study's
own folds, alone and together, against shuffles of the outcome.
"""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from evosift import metrics
from evosift.eeg.columns import parse_columns
from evosift.errors import listing
from evosift.tables.dataset import Dataset, equal_weights, is_constant_within
from evosift.tables.provenance import MEASURE_PREFIX, read_provenance
from evosift.tables.roles import Roles
from evosift.tables.splits import Fold, Split, members_of, sample_of
from evosift.threats.blocks import numbered
from evosift.threats.finding import Finding
from evosift.threats.quick_model import MOST_ROWS

_LEVEL = 0.02
"""The chance of this threat where the measures have nothing to do with the outcome."""
_SHUFFLES = 999
_PENALTIES = (0.03, 0.3, 3.0)
"""For kernels whose diagonal averages 1."""
_WORDS = {
    "hum": "mains hum",
    "muscle": "muscle activity",
    "common": "the signal common to all channels",
    "dead": "dead channels",
    "rejected": "the share of windows rejected",
    "rate": "sampling rate",
    "highpass": "the high-pass filter",
    "lowpass": "the low-pass filter",
}
_REMEDIES = {
    "hum": ("notch", ""),
    "blinks": ("remove", " eyes"),
    "muscle": ("lowpass", " 30"),
    "common": ("reference", " average"),
    "reference": ("reference", " average"),
    "length": ("crop", ""),
}
"""The option of `eeg features` that keeps a measure out of the inputs, and its value."""


@dataclass(frozen=True)
class _Recordings:
    rows: list[np.ndarray]
    """The study's rows of each."""
    truth: np.ndarray
    outcome: np.ndarray
    groups: np.ndarray
    folds: list[Fold]
    has_classes: bool

    def score(self, predicted: np.ndarray) -> str:
        """Score held-out predictions. Each person counts alike."""
        held = np.unique(np.concatenate([fold.test for fold in self.folds]))
        weights = equal_weights(np.unique(self.groups[held], return_inverse=True)[1])
        outcome, predicted = self.outcome[held], predicted[held]
        if not self.has_classes:
            return f"R² {metrics.r2(outcome[:, 0], predicted[:, 0], weights):.2f}"
        areas = [
            metrics.auc((is_class > 0).astype(int), np.column_stack([-own, own]), weights)
            for is_class, own in zip(outcome.T, predicted.T, strict=True)
            if np.ptp(is_class)
        ]
        return f"AUC {np.mean(areas):.2f}"


def recording_differences(
    frame: pd.DataFrame, roles: Roles, data: Dataset, split: Split
) -> Iterator[Finding]:
    """Yield a finding if the recordings' measures predict the outcome."""
    provenance = read_provenance(frame)
    names = [n for n in provenance.measures if n in frame and n != roles.target]
    if not names or (recordings := _recordings(numbered(frame), data, split)) is None:
        return
    measures = frame[names].iloc[[rows[0] for rows in recordings.rows]]
    kernels = {n: _kernel(_as_numbers(measures[n])) for n in names if measures[n].nunique() > 1}
    if not kernels:
        return
    together = sum(kernels.values(), np.zeros(())) / len(kernels)
    smoothers = [_smoother(kernel, recordings.folds) for kernel in (*kernels.values(), together)]
    chances = _chances(smoothers, recordings)
    if chances.min() > _LEVEL:
        return
    leading = [at for at in np.argsort(chances[:-1], kind="stable") if chances[at] <= 5 * _LEVEL]
    columns = [list(kernels)[at] for at in leading]
    kinds = [name.removeprefix(MEASURE_PREFIX) for name in columns]
    singly = listing(
        f"{_WORDS.get(kind, kind)} ({recordings.score(_predict([kernels[name]], recordings))})"
        for kind, name in zip(kinds, columns, strict=True)
    )
    own, families = [together, *kernels.values()], _family_kernels(data, recordings)
    joined = [*own, *((together + family) / 2 for family in families)]
    alone, inputs, both = (
        recordings.score(_predict(choices, recordings)) for choices in (own, families, joined)
    )
    remedies = dict(_REMEDIES[kind] for kind in kinds if kind in _REMEDIES)
    recipe = provenance.recipe or {}
    options = listing(f"--{flag}{value}" for flag, value in remedies.items() if flag not in recipe)
    yield Finding(
        "recordings",
        columns,
        f"How the recordings were made predicts the outcome{f', through {singly}' * bool(singly)}. "
        f"A quick model scores {alone} on these measures alone, {inputs} on the inputs alone, and "
        f"{both} on both. Only the gain over the measures cannot be put down to them.",
        "Check whether the equipment, the room or behaviour differed with the outcome, as cleaning "
        "may not remove every trace."
        + f" See also whether the result survives a table made with {options}."
        * bool(options),
    )


def _recordings(numbers: np.ndarray, data: Dataset, split: Split) -> _Recordings | None:
    """Return those with one outcome, if some can be held out from others."""
    every = [rows for rows in members_of(numbers) if not np.ptp(data.truth[rows])]
    chosen = [every[at] for at in sample_of(len(every), MOST_ROWS, 0)]
    firsts = np.array([rows[0] for rows in chosen], int)
    folds = []
    for fold in split.folds:
        learnt, held = (np.isin(numbers[firsts], numbers[rows]) for rows in fold)
        if (learnt & ~held).sum() > 2 and held.any():
            folds.append(Fold(np.flatnonzero(learnt & ~held), np.flatnonzero(held)))
    truth = data.truth[firsts]
    if not folds or not np.ptp(truth[np.concatenate([fold.test for fold in folds])]):
        return None
    groups = np.unique(data.groups[firsts], return_inverse=True)[1]
    outcome = data.task.as_numbers(truth)
    return _Recordings(chosen, truth, outcome, groups, folds, bool(data.task.classes))


def _as_numbers(column: pd.Series) -> pd.DataFrame:
    return column.to_frame() if column.dtype.kind in "iuf" else pd.get_dummies(column, dtype=float)


def _kernel(table: pd.DataFrame) -> np.ndarray:
    """The linear kernel of ranks, so that no odd recording decides. A gap counts as average."""
    ranks = table.rank()
    values = ((ranks - ranks.mean()) / ranks.std()).fillna(0).to_numpy()
    return values @ values.T / ((values**2).sum(axis=1).mean() or 1)


def _family_kernels(data: Dataset, recordings: _Recordings) -> list[np.ndarray]:
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a dead channel
        means = pd.DataFrame([np.nanmean(data.values[rows], axis=0) for rows in recordings.rows])
    family = parse_columns(data.schema.names)["family"].reindex(data.schema.names, fill_value="")
    return [_kernel(means.iloc[:, inputs]) for inputs in members_of(pd.factorize(family)[0])]


def _centred(kernel: np.ndarray, fold: Fold) -> tuple[np.ndarray, np.ndarray]:
    """Return the training and held-out rows of the kernel, about the training rows' mean."""
    known = kernel[:, fold.train] - kernel[np.ix_(fold.train, fold.train)].mean(axis=0)
    known -= known.mean(axis=1, keepdims=True)
    return known[fold.train], known[fold.test]


def _times_held_out(folds: list[Fold], size: int) -> np.ndarray:
    return np.bincount(np.concatenate([fold.test for fold in folds]), minlength=size).clip(1)


def _smoother(kernel: np.ndarray, folds: list[Fold]) -> np.ndarray:
    """Return the matrix that turns outcomes into held-out predictions, without their mean."""
    matrix = np.zeros_like(kernel)
    for fold in folds:
        known, new = _centred(kernel, fold)
        matrix[np.ix_(fold.test, fold.train)] += np.linalg.solve(
            known + np.eye(len(known)), new.T
        ).T
    return matrix / _times_held_out(folds, len(kernel))[:, None]


def _chances(smoothers: list[np.ndarray], recordings: _Recordings) -> np.ndarray:
    """Return for each how often the best of all does as well on a shuffled outcome."""
    outcome = pd.DataFrame(recordings.outcome).rank().to_numpy()
    outcomes = (outcome - outcome.mean(axis=0))[_shuffles(recordings).T]
    flat = outcomes.reshape(len(outcomes), -1)
    agreement = np.array(
        [((each @ flat) * flat).reshape(outcomes.shape).sum(axis=(0, 2)) for each in smoothers]
    )
    spread = agreement.std(axis=1, keepdims=True).clip(1e-6 * (flat[:, 0] ** 2).sum())
    scores = ((agreement - agreement.mean(axis=1, keepdims=True)) / spread).round(9)
    return (scores.max(axis=0) >= scores[:, :1]).mean(axis=1)


def _shuffles(recordings: _Recordings) -> np.ndarray:
    """Return orders of the outcomes, the true one first.

    People trade outcomes, unless each has several, which are then shuffled within the person.
    """
    rng, groups = np.random.default_rng(0), recordings.groups
    people = members_of(groups)
    orders = np.tile(np.arange(len(groups)), (_SHUFFLES + 1, 1))
    if is_constant_within(recordings.truth, groups):
        firsts = np.tile([own[0] for own in people], (_SHUFFLES, 1))
        orders[1:] = rng.permuted(firsts, axis=1)[:, groups]
    else:
        for own in people:
            orders[1:, own] = rng.permuted(orders[1:, own], axis=1)
    return orders


def _predict(kernels: list[np.ndarray], recordings: _Recordings) -> np.ndarray:
    """Ridge regression, whose kernel and penalty each fold chooses by leaving one out."""
    total = np.zeros_like(recordings.outcome, float)
    for fold in recordings.folds:
        outcome = recordings.outcome[fold.train]
        centred, tried = outcome - outcome.mean(axis=0), []
        for kernel in kernels:
            known, new = _centred(kernel, fold)
            sizes, axes = np.linalg.eigh(known)
            for penalty in _PENALTIES:
                inverse = (axes / (sizes + penalty)) @ axes.T - 1 / (penalty * len(known))
                weights = inverse @ centred
                tried.append((((weights / inverse.diagonal()[:, None]) ** 2).sum(), new @ weights))
        # A class's share differs a little among the folds, which alone would rank them.
        level = recordings.outcome if recordings.has_classes else outcome
        total[fold.test] += min(tried, key=lambda each: each[0])[1] + level.mean(axis=0)
    return total / _times_held_out(recordings.folds, len(total))[:, None]
