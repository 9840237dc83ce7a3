"""Warnings about data that would make a score look better than it is."""

import numpy as np
import pandas as pd
from scipy.special import gammaln

from evosift.errors import counted, listing
from evosift.tables.roles import Roles, group_labels
from evosift.tables.scan import blocks, name_rows, repeated_rows, text_columns_of

_SAMPLE_ROWS = 5_000
_MIN_ROWS = 12
_MAX_CLASSES = 20
_NEAR_PERFECT = 0.98  # of the variance in ranks: a rank correlation of 0.99, or an AUC of 0.995
_MISTAKE_SHARE = 0.05
_LOG_CHANCE = np.log(1e-4)

_TRACKS = "gives away {target} almost perfectly"
_FIXES = "gives away {target}, which is nearly constant within each of its values"
_GAPS = "gives away {target} by whether it is missing"


def find_hazards(frame: pd.DataFrame, roles: Roles) -> list[str]:
    """Return a sentence for each thing that the user should know before the search starts."""
    target = frame[roles.target]
    known = target.notna().to_numpy()
    repeats = repeated_rows(frame, [*roles.inputs, roles.target]) & known
    hazards = []
    for how, names in _giveaways(frame, roles, known, repeats).items():
        who = f"Input {names[0]!r}" if len(names) == 1 else f"Each of {listing(map(repr, names))}"
        hazards.append(
            f"{who} {how.format(target=repr(roles.target))}. If it would not be known before the "
            "outcome is, the score is too good: leave it out with --ignore."
        )
        if how == _FIXES and roles.group is None:
            hazards[-1] += " If it describes people who have several rows each, pass --group."
    if repeats.any():
        hazards.append(
            f"The table has {counted(int(repeats.sum()), 'repeated row')}, with the same inputs "
            f"and target as an earlier one ({name_rows(frame, repeats)}). "
            "Delete any that were copied by accident."
        )
    if target.dtype.kind == "O" and (n_marked := int((target == "NA").sum())):
        hazards.append(
            f"'NA' is taken as a class of {roles.target!r}, in {counted(n_marked, 'row')}. "
            "If it means that the outcome is missing, empty those cells."
        )
    return hazards


def _giveaways(
    frame: pd.DataFrame, roles: Roles, known: np.ndarray, repeats: np.ndarray
) -> dict[str, list[str]]:
    """Return the inputs that betray the target, under the way in which they do."""
    rows = np.flatnonzero(known)
    if len(rows) > _SAMPLE_ROWS:
        rows = np.sort(np.random.default_rng(0).choice(rows, _SAMPLE_ROWS, replace=False))
    outcomes = pd.factorize(frame[roles.target].iloc[rows], sort=True)[0]
    if len(rows) < _MIN_ROWS or not outcomes.any():
        return {}
    groups = pd.factorize(group_labels(frame, roles).iloc[rows])[0]
    commonest = np.argsort(-np.bincount(outcomes), kind="stable")[:_MAX_CLASSES]
    classes = (outcomes[:, None] == commonest).astype(np.float64)
    log_chance = _LOG_CHANCE - np.log(len(roles.inputs))
    texts = text_columns_of(frame)
    found: dict[str, list[str]] = {_TRACKS: [], _FIXES: [], _GAPS: []}
    for names, values in blocks(
        frame.iloc[rows] if len(rows) < len(frame) else frame, roles.inputs
    ):
        ranks = pd.DataFrame(values.T).rank().to_numpy().T
        tracks = _correlates(ranks, outcomes) & (outcomes.max() > 1)
        if outcomes.max() < _MAX_CLASSES:
            tracks |= _separates(ranks, classes, log_chance)
        by_gaps = _gaps_mark_a_class(np.isnan(values), classes, log_chance)
        n_ties = (np.diff(np.sort(values, axis=1), axis=1) == 0).sum(axis=1)
        for i, name in enumerate(names):
            if tracks[i] and name not in texts:
                found[_TRACKS].append(name)
            elif by_gaps[i]:
                found[_GAPS].append(name)
            elif n_ties[i] >= len(rows) / 4:
                # With few inputs, rows repeat by chance, and then the repeats are the evidence.
                fresh = ~repeats[rows] if repeats[rows].mean() < 0.5 else slice(None)
                if _fixes(values[i, fresh], outcomes[fresh], groups[fresh], log_chance):
                    found[_FIXES].append(name)
    return {how: names for how, names in found.items() if names}


def _separates(ranks: np.ndarray, classes: np.ndarray, log_chance: float) -> np.ndarray:
    """Does each input put the classes one after another, in any order?

    The ranks' variance between classes is compared with the most that those class sizes allow.
    """
    sizes = ~np.isnan(ranks) @ classes
    n_rows = sizes.sum(axis=1)
    sums = np.nan_to_num(ranks - (n_rows[:, None] + 1) / 2) @ classes
    between = (sums**2 / np.maximum(sizes, 1)).sum(axis=1)
    most = (n_rows**3 - (sizes**3).sum(axis=1)) / 12
    log_orders = gammaln(n_rows + 1) - gammaln(sizes + 1).sum(axis=1)
    # Overlap between two neighbours costs less of the whole when there are many classes.
    slack = (1 - _NEAR_PERFECT) * 3 / (classes.shape[1] ** 2 - 1)
    return (between >= (1 - slack) * most) & (-log_orders < log_chance)


def _correlates(ranks: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    """Is each input a nearly monotone function of the target, where it is present?"""
    present = ~np.isnan(ranks)
    n_rows = np.maximum(present.sum(axis=1, keepdims=True), 1)
    target = pd.Series(outcomes).rank().to_numpy() * present
    target = (target - target.sum(axis=1, keepdims=True) / n_rows) * present
    ranks = np.nan_to_num(ranks - (n_rows + 1) / 2)
    scale = (ranks**2).sum(axis=1) * (target**2).sum(axis=1)
    return ((ranks * target).sum(axis=1) ** 2 > _NEAR_PERFECT * scale) & (n_rows[:, 0] >= _MIN_ROWS)


def _gaps_mark_a_class(gaps: np.ndarray, classes: np.ndarray, log_chance: float) -> np.ndarray:
    """Is each input missing, or present, in most of one class and almost nowhere else?"""
    sizes = classes.sum(axis=0)
    marks = np.zeros(len(gaps), dtype=bool)
    for side in (gaps, ~gaps):
        inside = side @ classes
        outside = side.sum(axis=1, keepdims=True) - inside
        is_pure = outside <= _MISTAKE_SHARE * np.minimum(inside, len(classes) - sizes)
        is_unlikely = (inside - outside) * np.log(sizes / len(classes)) < log_chance
        marks |= (is_pure & is_unlikely & (inside >= sizes / 2)).any(axis=1)
    return marks


def _fixes(values: np.ndarray, outcomes: np.ndarray, groups: np.ndarray, log_chance: float) -> bool:
    """Do rows that share a value, in different groups, nearly always share the outcome?"""
    levels = np.unique(values, return_inverse=True)[1]
    n_outcomes = outcomes.max() + 1
    pairs = levels * n_outcomes + outcomes
    pairs = pairs[np.unique(pairs * (groups.max() + 1) + groups, return_index=True)[1]]
    shares = np.bincount(pairs % n_outcomes) / len(pairs)
    cells, counts = np.unique(pairs, return_counts=True)
    best = np.zeros(levels.max() + 1, dtype=counts.dtype)
    np.maximum.at(best, cells // n_outcomes, counts)
    n_trials, n_mistakes = len(pairs) - len(best), len(pairs) - best.sum()
    return bool(
        n_trials >= len(pairs) / 4
        and n_mistakes <= _MISTAKE_SHARE * n_trials * (1 - shares.max())
        and n_trials * np.log((shares**2).sum()) < log_chance
    )
