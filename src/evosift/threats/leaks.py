"""Leaks: rows that resemble each other, in inputs and outcome, on both sides of a split.

Each suspect is tried with a quick model that does not read its column, once with the study's own
groups held out and once with the suspect's. Holding out any real predictor's levels costs some
skill, so only many small levels that account for most of it stop a study.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import special

from evosift.tables.splits import Fold, Split, joined_labels, members_of
from evosift.threats.finding import Finding
from evosift.threats.names import named_like_person, subject_remedy
from evosift.threats.quick_model import MOST_ROWS, QuickModel
from evosift.threats.suspects import STRETCHES, Sample, Suspect

_MANY_LEVELS = 12
"""Fewer are as likely to be sites or kinds, and too few to hold out in five folds."""
_MOST_TRIED = 3
"""Of each kind of suspect: those whose rows are most alike."""
_LEVEL = 0.01
"""The chance of any false finding in a table. ``benchmarks/leaks.py`` checks it."""


@dataclass(frozen=True)
class _Drop:
    """The quick model's skill, before and after a suspect is held out."""

    before: float
    after: float
    p: float

    @property
    def share(self) -> float:
        return 1 - max(self.after, 0) / self.before if self.before > 0.05 else 0.0

    def __str__(self) -> str:
        return f"a quick model's R² falls from {self.before:.2f} to {max(self.after, 0):.2f}"


def find_leaks(
    found: Iterable[Suspect], sample: Sample, split: Split
) -> Iterator[tuple[Suspect, Finding]]:
    """Try the likeliest suspects that the split divides, and yield those that flatter the score."""
    kinds: dict[str, list[Suspect]] = {"levels": [], "clusters": [], "order": [], "site": []}
    for each in found:
        if each.kind == "order":
            kinds["order"] += [each] * (split.kind != "forward")
        elif _is_many_and_small(each, sample):
            kinds[each.kind] += [each] * _is_divided(each, sample, split)
        elif each.kind == "levels" and each.outcome_likeness > 0:
            kinds["site"].append(each)
    # Many measurements with a few values, such as genotypes, are no list of possible sites.
    if len(kinds["site"]) > 30:
        kinds["site"] = [each for each in kinds["site"] if not each.is_number]
    tried = [(kind, each) for kind, some in kinds.items() for each in _likeliest(some)]
    explained = False
    for kind, each in tried:
        if explained and kind != "site":
            continue
        in_order = _forward if each.column else _by_stretches
        drop = {"site": _within_levels, "order": in_order}.get(kind, _by_levels)(each, sample)
        level, share = (5 * _LEVEL, 0.5) if kind == "site" else (_LEVEL, 0.25)  # no site stops
        if drop.p < level / len(tried) and drop.share > share:
            explained = explained or drop.share > 0.5
            yield each, _finding(kind, each, drop)


def _likeliest(some: list[Suspect]) -> list[Suspect]:
    """Prefer a name that suits, then a column to the rows' bare order, then the most alike."""

    def priority(each: Suspect) -> tuple[bool, bool, float]:
        return named_like_person(each.column or ""), each.column is not None, each.likeness

    return sorted(some, key=priority, reverse=True)[:_MOST_TRIED]


def _with_groups(suspect: Suspect, sample: Sample) -> np.ndarray:
    return joined_labels(sample.groups, suspect.values)


def _is_many_and_small(suspect: Suspect, sample: Sample) -> bool:
    sizes = np.bincount(_with_groups(suspect, sample)[suspect.values >= 0])
    return bool(
        sizes.sum() ** 2 / (sizes**2).sum() >= 0.75 * _MANY_LEVELS
        and (sizes > 0).sum() >= _MANY_LEVELS
    )


def _is_divided(suspect: Suspect, sample: Sample, split: Split) -> bool:
    """Does the first fold learn from the levels of a tenth of the rows that it scores?"""
    train, test = (suspect.values[np.isin(sample.rows, rows)] for rows in split.folds[0])
    return bool(np.isin(test[test >= 0], train).sum() > 0.1 * (test >= 0).sum())


def _model(suspect: Suspect, sample: Sample, rows: np.ndarray) -> QuickModel:
    return QuickModel(
        sample.table[np.ix_(rows, sample.owners != suspect.column)], sample.outcome[rows]
    )


def _whole_levels(levels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return as many rows as a quick model takes, with several groups of each level."""
    if len(levels) <= MOST_ROWS:
        return np.arange(len(levels))
    rng = np.random.default_rng(0)
    sets = [rows for rows in members_of(levels) if levels[rows[0]] >= 0]
    sets = [sets[at] for at in rng.permutation(len(sets))]
    sets.sort(key=lambda rows: np.ptp(groups[rows]) == 0)
    each = max(10, MOST_ROWS // len(sets))
    return np.concatenate([rng.permutation(rows)[:each] for rows in sets[:MOST_ROWS]])[:MOST_ROWS]


def _compare(
    outcome: np.ndarray, before: np.ndarray, after: np.ndarray, units: np.ndarray
) -> _Drop:
    """Test the rise in squared error over independent ``units``."""
    total, (first, second) = (
        (outcome**2).sum() or 1,
        ((each**2).sum(axis=1) for each in (before, after)),
    )
    # Roots, so that a few large errors do not decide the test.
    rises = np.bincount(np.unique(units, return_inverse=True)[1], np.sqrt(second) - np.sqrt(first))
    t = rises.mean() * np.sqrt(len(rises) - 1) / (rises.std() or np.inf)
    return _Drop(
        1 - first.sum() / total, 1 - second.sum() / total, special.stdtr(len(rises) - 1, -t)
    )


def _by_levels(suspect: Suspect, sample: Sample) -> _Drop:
    rows = _whole_levels(suspect.values, sample.groups)
    model, labels = _model(suspect, sample, rows), _with_groups(suspect, sample)[rows]
    before, after = model.errors_without(sample.groups[rows], labels)
    return _compare(model.outcome, before, after, labels)


def _stretches(suspect: Suspect) -> tuple[np.ndarray, np.ndarray]:
    """Return rows in order, from each stretch, and where each stretch ends among them."""
    whole = np.array_split(np.argsort(suspect.values), STRETCHES)
    stretches = [rows[: MOST_ROWS // STRETCHES] for rows in whole]
    return np.concatenate(stretches), np.cumsum([len(each) for each in stretches])


def _by_stretches(suspect: Suspect, sample: Sample) -> _Drop:
    """A table's bare order may be no more than sorting, so rows on both sides are learnt from."""
    rows, edges = _stretches(suspect)
    model, groups = _model(suspect, sample, rows), sample.groups[rows]
    units = np.searchsorted(edges, np.arange(len(rows)), side="right")
    # In a table sorted by its outcome, stretches take outcomes away. So must the comparison.
    like_outcomes = np.argsort(
        model.outcome @ np.arange(1, model.outcome.shape[1] + 1), kind="stable"
    )
    scattered, rng = np.empty_like(units), np.random.default_rng(0)
    for some in np.array_split(like_outcomes, 3):
        scattered[some] = rng.permutation(units[some])
    before, after = model.errors_without(
        *(joined_labels(groups, u // 3) for u in (scattered, units))
    )
    return _compare(model.outcome, before, after, units)


def _forward(suspect: Suspect, sample: Sample) -> _Drop:
    rows, edges = _stretches(suspect)
    model, groups = _model(suspect, sample, rows), sample.groups[rows]
    folds = [
        Fold(np.flatnonzero(~np.isin(groups[:start], groups[start:stop])), np.arange(start, stop))
        for start, stop in pairwise(edges[9::4])
    ]
    if not all(len(fold.train) for fold in folds):
        return _Drop(0, 0, 1)
    later = np.arange(edges[9], len(rows))
    before = model.errors_without(groups)[0][later]
    units = np.searchsorted(edges, later, side="right")
    # To carry the latest outcomes forward takes no inputs, so that is no skill.
    outcome = model.outcome
    changes = np.vstack(
        [outcome[test] - outcome[train[-10:]].mean(axis=0) for train, test in folds]
    )
    to_explain = min(outcome[later], changes, key=lambda each: (each**2).sum())
    return _compare(to_explain, before, model.errors_of(folds), units)


def _within_levels(suspect: Suspect, sample: Sample) -> _Drop:
    """Compare how predictions go with the outcome over all rows, and within the levels."""
    rows = _whole_levels(suspect.values, sample.groups)
    model, groups = _model(suspect, sample, rows), sample.groups[rows]
    both = np.stack([model.outcome, model.outcome - model.errors_without(groups)[0]])
    within = both.copy()
    for members in members_of(suspect.values[rows]):
        within[:, members] -= both[:, members].mean(axis=1, keepdims=True)
    before, after = (
        (truth * predicted).sum() / (np.linalg.norm(truth) * np.linalg.norm(predicted) or np.inf)
        for truth, predicted in (both, within)
    )
    after, error = max(after, 0), len(np.unique(groups)) ** -0.5
    # Correlations, since an AUC's lead over chance is about proportional to one.
    return _Drop(before, after, special.ndtr((after - before) / error))


def _finding(kind: str, suspect: Suspect, drop: _Drop) -> Finding:
    name, is_most = suspect.column, drop.share > 0.5
    columns = [] if name is None else [name]
    if kind == "site":
        found = (
            f"The other inputs and the outcome both go with {name!r}, and within its levels most "
            "of the skill vanishes. The model may be recognising those levels."
        )
        return Finding(
            "site", columns, found, f"If they are sites or batches, pass --site {name!r}."
        )
    if kind == "order":
        found = f"Rows that are neighbours in {name!r} resemble each other: going forward, {drop}."
        remedy = f"Pass --order {name!r} to score later rows by earlier ones."
        if name is None:
            found = f"Neighbouring rows resemble each other: with stretches held out, {drop}."
            remedy = "Add a column for the time or the person, and name it with --order or --group."
        return Finding("time_order", columns, found, remedy, is_most)
    if kind == "clusters":
        found = f"Many rows are near-copies of others: with those held out together, {drop}."
        remedy = "Add a column that says whose each row is, and name it with --group."
        return Finding("near_copies", [], found, remedy, is_most)
    what = f"Column {name!r}" if suspect.pattern is None else f"The start of each label in {name!r}"
    found = (
        f"{what} looks like a subject. Rows that share it resemble each other, and with those "
        f"held out together, {drop}."
    )
    return Finding("subject", columns, found, subject_remedy(str(name), suspect.pattern), is_most)
