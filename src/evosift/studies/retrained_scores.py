"""What the retrained networks say: the test of each ranking, the size curve, a dominant input."""

from collections import Counter
from functools import cache
from typing import Any

import pandas as pd

from evosift.evidence.retraining import Design, Pick, Retrained
from evosift.studies.levels import Scoring

_AS_GOOD = 0.01
_NEARLY_EVERYTHING, _MOST_FOLDS = 0.9, 0.8
_FIGURES = ["value", "low", "high"]


class RetrainedScores:
    """Scores each set of inputs over the folds, as the headline is scored."""

    def __init__(self, scoring: Scoring, design: Design, folds: list[Retrained]) -> None:
        self._design, self._folds, self._names = design, folds, scoring.data.schema.names

        @cache
        def figures(pick: Pick) -> tuple[float, float, float]:
            score = scoring.headline([fold.predictions[pick] for fold in folds])
            return score.value, *score.interval

        self._figures = figures

    def retraining(self) -> pd.DataFrame:
        """Return a row for each measure, size and side. Random draws are averaged."""
        keys = ["measure", "k", "set"]
        rows = [(*pick[:3], *self._figures(pick)) for pick in self._design.tested]
        table = pd.DataFrame(rows, columns=[*keys, *_FIGURES])
        return table.groupby(keys, sort=False, as_index=False).mean()

    def size_curve(self) -> pd.DataFrame:
        """Return the score of the consensus's top inputs at each size."""
        rows = [(pick.k, *self._figures(pick)) for pick in self._design.curve]
        return pd.DataFrame(rows, columns=["inputs", *_FIGURES])

    def smallest_set(self, consensus: list[str], headline: dict[str, Any]) -> dict[str, Any] | None:
        """Return the fewest leading inputs that score as well as any number of them."""
        curve = self.size_curve().set_index("inputs")["value"]
        if not (headline["better_than_chance"] and curve.max() > headline["chance"]):
            return None
        size = int(curve.index[curve >= curve.max() - _AS_GOOD][0])
        return {"size": size, "inputs": consensus[:size], "value": curve[size]}

    def dominant_input(self, summary: dict[str, Any]) -> dict[str, Any] | None:
        """Find the one input, if there is one, that gives nearly all of the score by itself."""
        headline, known = summary["score"], summary["baseline"]
        if len(self._names) == 1 or not headline["better_than_chance"]:
            return None
        suspects = []
        if known and len(known["inputs"]) == 1:  # it has had whole searches of its own
            suspects.append((*known["inputs"], known["alone"]["value"], known["without"]["value"]))
        leader, count = Counter(fold.best_input for fold in self._folds).most_common(1)[0]
        if count > _MOST_FOLDS * len(self._folds):
            picks = self._design.curve[0], self._design.all_but_the_best
            suspects.append((self._names[leader], *(self._figures(pick)[0] for pick in picks)))
        chance = headline["chance"]
        for name, alone, without in suspects:
            if alone - chance >= _NEARLY_EVERYTHING * (headline["value"] - chance):
                return {"input": name, "alone": alone, "without": without}
        return None
