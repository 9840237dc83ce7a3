"""Stop a run whose folds would put one subject on both sides."""

import math
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from evosift.errors import EvosiftError
from evosift.tables.names import named_like_subject, named_like_subject_or_kind

MANY_LEVELS = 8
_LOG_CHANCE = math.log(1e-5)
_MIXED_SHARE = 0.05  # a few mislabelled rows must not hide a subject column

# The part of a label that may name its subject: a tag such as sub-01, or a beginning.
_TAG = r"(?i)(?:^|[^a-z])((?:subject|subj|sub|participant|patient)[-_ ]?\d+)"
_SHORT_TAG = r"^([SsPp]\d+)[-_]"
_STEMS = (
    r"^([^-_./ ]+)[-_./ ]",
    r"^(.+)[-_./ ].+[-_./ ]",
    r"^(.+)[-_./ ]",
    r"^(.*\d)[A-Za-z]+\d*$",
)


@dataclass(frozen=True)
class SubjectCheck:
    """The rows as a split would see them. Arrays have one entry for each row."""

    target: str
    outcomes: np.ndarray
    """The target's level numbers, in its order, and -1 where it is missing."""
    has_classes: bool
    """Whether the target is text."""
    distinct: np.ndarray
    """False for a row that repeats another: such rows stay in one fold anyway."""
    group: str | None
    groups: np.ndarray

    def check_column(self, name: str, values: np.ndarray, *, is_text: bool) -> None:
        """Refuse a column, given as numbers with NaN for missing, that looks like a subject."""
        levels = np.where(np.isnan(values), -1, np.unique(values, return_inverse=True)[1])
        if names_subjects(name, levels.max() + 1) and self.divides(levels):
            self.stop(name, "is named like a subject and has repeated values")
        if self.has_classes and levels.max() == self.outcomes.max():
            return  # at most a recoding of the classes, which is reported as a giveaway
        is_code = is_text or np.array_equal(values, np.round(values), equal_nan=True)
        if is_code and self.fixes_target(levels) and (is_text or not self.is_scale(levels)):
            self.stop(
                name,
                f"looks like a subject: {self.target!r} is constant within each of its "
                f"{levels.max() + 1:,} values",
            )

    def check_stems(self, name: str, labels: pd.Series) -> None:
        """Refuse labels such as S01_1, S01_2, which are unique but have a subject inside."""
        codes, spellings = pd.factorize(labels)
        texts = [str(spelling) for spelling in spellings]
        for pattern in (_TAG, _SHORT_TAG, *_STEMS):
            stems = [extract_subject(pattern, text) for text in texts]
            stem_codes, names = pd.factorize(np.array(stems, dtype=object))
            levels = np.append(stem_codes, -1)[codes]
            if len(names) in (0, len(texts)):
                continue
            is_tag = pattern not in _STEMS and len(names) > 2 and self.divides(levels)
            if is_tag or self.fixes_target(levels):
                example = texts[np.argmax(stem_codes == 0)]
                raise EvosiftError(
                    f"Column {name!r} seems to hold a subject inside each label ({names[0]!r} in "
                    f"{example!r}; {len(names):,} in all). Testing on people who were also trained "
                    f"on would flatter the score. To keep each together, pass --group {name!r} "
                    f"--group-pattern '{pattern}'. If they are not subjects, pass "
                    + ("--group-pattern '.+'." if name == self.group else f"--ignore {name!r}.")
                )

    def divides(self, levels: np.ndarray) -> bool:
        """Could rows of one level fall in different folds?"""
        return bool((np.bincount(levels[self._separable(levels)]) > 1).any())

    def fixes_target(self, levels: np.ndarray) -> bool:
        """Is the target constant within many levels, far more often than chance would have it?"""
        rows = self._separable(levels)
        levels, outcomes = levels[rows], self.outcomes[rows]
        sizes = np.bincount(levels)
        shared = sizes > 1
        n_shared = int(shared.sum())
        if n_shared < MANY_LEVELS or sizes[shared].sum() < len(levels) / 4:
            return False
        one_outcome = np.zeros(len(sizes), dtype=outcomes.dtype)
        one_outcome[levels] = outcomes
        mixed = np.bincount(levels, outcomes != one_outcome[levels]) > 0
        n_mixed = int(mixed.sum())
        if n_mixed > _MIXED_SHARE * n_shared:
            return False
        shares = np.bincount(outcomes) / len(outcomes)
        log_chance = math.log(math.comb(n_shared, n_mixed))
        for size, count in zip(*np.unique(sizes[shared & ~mixed], return_counts=True), strict=True):
            log_chance += count * math.log(max((shares**size).sum(), 1e-300))
        return log_chance < _LOG_CHANCE

    def is_scale(self, levels: np.ndarray) -> bool:
        """Is this a measurement that the target was cut or copied from?

        Subjects numbered class by class order the target too. Unlike a measurement's values, each
        has its rows together or about as many rows as the next.
        """
        known = (levels >= 0) & (self.outcomes >= 0)
        levels, outcomes = levels[known], self.outcomes[known]
        sizes = np.bincount(levels)
        means = np.bincount(levels, outcomes)[sizes > 0] / sizes[sizes > 0]
        sizes, steps = sizes[sizes > 0], np.diff(np.round(means))
        if (steps > 0).any() and (steps < 0).any():
            return False
        together = np.count_nonzero(np.diff(levels)) < 2 * len(sizes) <= len(levels)
        return bool(steps.all() or not (together or sizes.var() < sizes.mean() / 4))

    def _separable(self, levels: np.ndarray) -> np.ndarray:
        """Return one row for each thing that a split can move: a row, or a level in a group."""
        usable = (levels >= 0) & (self.outcomes >= 0)
        if self.group is None:
            return np.flatnonzero(usable & self.distinct)
        rows = np.flatnonzero(usable)
        pairs = self.groups[rows] * (levels.max() + 1) + levels[rows]
        return rows[np.unique(pairs, return_index=True)[1]]

    def stop(self, name: str, finding: str) -> None:
        """Refuse the column, saying what was found and the ways forward."""
        divided = f", and --group {self.group!r} divides them" if self.group else ""
        raise EvosiftError(
            f"Column {name!r} {finding}{divided}. Testing on people who were also trained on would "
            f"flatter the score. Pass --group {name!r} to keep each one's rows together. If it is "
            f"no subject, pass --ignore {name!r} to leave it out or --use {name!r} to make it an "
            "input."
        )


def names_subjects(name: str, n_levels: int) -> bool:
    """Do the name and the count of levels suggest subjects? ``patient`` may be a yes or no."""
    if named_like_subject(name):
        return n_levels > 2 or bool(re.search("(?i)subj|participant|id$", name))
    return n_levels >= MANY_LEVELS and named_like_subject_or_kind(name)


def extract_subject(pattern: str, label: str) -> str | None:
    """Return what the pattern's brackets capture, or all that it matches if it has none."""
    match = re.search(pattern, label)
    if match is None:
        return None
    return "_".join(filter(None, match.groups() or [match.group()])) or None
