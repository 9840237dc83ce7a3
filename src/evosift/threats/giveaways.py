"""Single inputs that give the target away."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import gammaln

from evosift.errors import listing
from evosift.measures.request import blocks
from evosift.tables.dataset import Dataset
from evosift.tables.splits import sample_of
from evosift.threats.finding import Finding

_MIN_ROWS = 12
"""In fewer, one of some inputs follows the target by chance."""
_NEAR_PERFECT = 0.98
"""Of the variance in ranks: a rank correlation of 0.99, or an AUC of 0.995."""
_MISTAKE_SHARE = 0.05
"""A few mislabelled rows must not hide a giveaway."""
_HOW = {
    "recodes": "is a copy or a recoding of {target}",
    "tracks": "gives away {target} almost perfectly",
    "gaps": "gives away {target} by whether it is missing",
    "fixes": "gives away {target}, which is nearly constant within each of its values",
}


def giveaways(data: Dataset) -> Iterator[Finding]:
    """A recoding stops the study. A measurement that separates the classes may be real."""
    rows = sample_of(len(data), 5000, 0)
    outcomes = np.unique(data.truth[rows], return_inverse=True)[1]
    if len(rows) < _MIN_ROWS or not outcomes.any():
        return
    commonest = np.argsort(-np.bincount(outcomes), kind="stable")[:20]
    classes = (outcomes[:, None] == commonest).astype(np.float64)
    log_chance = np.log(1e-4 / len(data.schema.inputs))
    found: dict[str, list[str]] = {how: [] for how in _HOW}
    for block in blocks(len(data.schema.inputs), len(rows), 10**6):
        values, is_text = data.values[rows, block].T, data.schema.is_category[block]
        ranks = pd.DataFrame(values.T).rank().to_numpy().T
        tracks = _correlates(ranks, outcomes) & (outcomes.max() > 1)
        if 0 < len(data.task.classes) <= 20:
            tracks |= _separates(ranks, classes, log_chance)
        by_gaps = _gaps_mark_a_class(np.isnan(values), classes, log_chance)
        has_ties = (np.diff(np.sort(values, axis=1), axis=1) == 0).sum(axis=1) >= len(rows) / 4
        for at in np.flatnonzero(tracks | by_gaps | has_ties):
            fixes = has_ties[at] and _fixes(values[at], outcomes, data.groups[rows], log_chance)
            ways = {"tracks": tracks[at] and not is_text[at], "gaps": by_gaps[at], "fixes": fixes}
            if how := next((how for how, holds in ways.items() if holds), None):
                how = "recodes" if _recodes(values[at], outcomes, is_text[at]) else how
                found[how].append(data.schema.names[block.start + at])
    # Each recoding is a stop of its own, so that to allow one does not allow the others.
    each_alone = [("recodes", [name]) for name in found.pop("recodes")]
    for how, names in [*each_alone, *found.items()]:
        if names:
            who = (
                f"Input {names[0]!r}" if len(names) == 1 else f"Each of {listing(map(repr, names))}"
            )
            remedy = "If it would not be known before the outcome is, leave it out with --ignore."
            if how == "fixes" and not data.has_subjects:
                remedy += " If it describes people who have several rows each, pass --group."
            text = f"{who} {_HOW[how].format(target=repr(data.task.name))}."
            yield Finding("giveaway", names, text, remedy, how == "recodes")


def _recodes(values: np.ndarray, outcomes: np.ndarray, is_text: bool) -> bool:
    """Does each value mean one outcome? A number must also have just one value for each."""
    known = ~np.isnan(values) & ~(is_text & (values < 0))
    levels, outcomes = np.unique(values[known], return_inverse=True)[1], outcomes[known]
    n_pairs = len(np.unique(levels * (outcomes.max(initial=0) + 1) + outcomes))
    if not 1 < n_pairs == levels.max() + 1 or not np.ptp(outcomes):
        return False
    if n_pairs > len(levels) / 2:  # values that hardly repeat match one to one in any order
        order = np.diff(outcomes[np.argsort(levels)])
        return n_pairs == len(np.unique(outcomes)) and bool(
            (order >= 0).all() or (order <= 0).all()
        )
    return is_text or n_pairs == len(np.unique(outcomes))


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
