"""The levels at which a study's predictions are scored: groups, recordings and rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from evosift.evidence.diagnostics import other_metrics
from evosift.evidence.held_out import HeldOut
from evosift.evidence.scores import Score, score
from evosift.studies.outer_folds import OuterFolds
from evosift.studies.preparation import Prepared
from evosift.tables.dataset import Dataset, is_constant_within

_STRETCHES_OF_TIME = 30


class Scoring:
    """Scores any model's predictions on one set of outer folds."""

    def __init__(self, prepared: Prepared, data: Dataset, outer: OuterFolds) -> None:
        self.data, self.outer, self._prepared = data, outer, prepared
        self.unit = "group" if prepared.has_one_outcome_per_group else "row"

    def rows(self, predictions: list[np.ndarray]) -> HeldOut:
        """Gather the predictions of each fold, or of the first repeat's folds."""
        held_out = HeldOut.of(self.data, self.outer.folds[: len(predictions)], predictions)
        if self.data.order is None or self._prepared.subjects is not None:
            return held_out
        # Neighbours in time are not independent, so intervals count stretches of time.
        time = np.unique(self.data.order[held_out.rows], return_inverse=True)[1]
        return replace(held_out, groups=time * _STRETCHES_OF_TIME // (time.max() + 1))

    def at_headline_level(self, predictions: list[np.ndarray]) -> HeldOut:
        """Gather predictions, and average each group's if it has one outcome."""
        held_out = self.rows(predictions)
        return held_out.pooled(self.data.groups) if self.unit == "group" else held_out

    def headline(self, predictions: list[np.ndarray]) -> Score:
        """Score predictions as the headline does."""
        return self._score(self.at_headline_level(predictions))

    def every_level(self, predictions: list[np.ndarray]) -> dict[str, dict[str, Any]]:
        """Return the score and other metrics at each level that the study has, headline first."""
        rows, units, groups = self.rows(predictions), self._prepared.units, self.data.groups
        levels = {self.unit: self.at_headline_level(predictions), "row": rows}
        if units is not None and is_constant_within(self.data.truth, units):
            repeats_the_headline = self.unit == "group" and is_constant_within(units, groups)
            levels |= {} if repeats_the_headline else {"unit": rows.pooled(units)}
        found = {
            name: {"unit": name, **self._score(held_out).as_dict(), **other_metrics(held_out)}
            for name, held_out in levels.items()
        }
        if self._prepared.subjects is not None and self.unit == "row":
            within = self._score(rows.within(groups))
            found["within_group"] = {"unit": "within_group", **within.as_dict()}
        return found

    def _score(self, held_out: HeldOut) -> Score:
        return score(held_out, cross_validated=self.outer.is_cross_validation)
