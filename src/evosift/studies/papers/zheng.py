"""Zheng's procedure: a baseline, joint evolution, a consensus, and the best of ten retrainings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from evosift.errors import EvosiftError
from evosift.evidence.nested import Runner
from evosift.evidence.records import Tables
from evosift.measures import score_inputs
from evosift.nets.network import Network
from evosift.search.contracts import Candidate
from evosift.search.history import History
from evosift.search.loop import Search
from evosift.search.net_evaluator import NetEvaluator
from evosift.search.strategies.zheng import EARLIER_NETWORK
from evosift.studies.papers import common, listing, published
from evosift.tables.dataset import Dataset
from evosift.tables.encoding import Encoding
from evosift.tables.splits import group_folds

FOLDS, TEST_SHARE = 10, 0.2
"""His Table 4 has ten folds. He names no test rows, so we keep the usual fifth."""
MEASURES = ("magnitude", "sensitivity_sd", "sensitivity_mean", "weight_angle")
WIDTHS = (*range(1, 16), 20, 24, 28, 32, 48, 64)
_EPOCHS_BETWEEN_ROWS = 40
"""As in his Table 4."""
_COST = 15
"""For progress, in a study's fits."""


def upper_bound(name: str, values: np.ndarray, is_his: bool) -> float:
    """Return the bound in his Table 1 for his own columns, unless a value is larger still."""
    stated = listing.UPPER_BOUNDS.get(name, 0) if is_his else 0
    return float(np.nanmax(np.abs(values), initial=stated)) or 1.0


def bounded_encoding(data: Dataset, is_his: bool) -> Encoding:
    """Section 2.1: a number over its upper bound, and a level's number over the count of levels.

    A missing number counts as 0, and a missing level as the commonest.
    """
    origin, spread, fill = np.zeros((3, len(data.schema.inputs)))
    for at, (each, values) in enumerate(zip(data.schema.inputs, data.values.T, strict=True)):
        if each.levels:
            mode = np.bincount(values[values >= 0].astype(int), minlength=1).argmax()
            origin[at], spread[at], fill[at] = -1, len(each.levels), (mode + 1) / len(each.levels)
        else:
            spread[at] = upper_bound(each.name, values, is_his)
    return Encoding.linear(origin, spread, fill)


def _r2(rows: Dataset, predicted: np.ndarray) -> float:
    """Return the share of chance's loss that is removed. For classes, that is McFadden's R²."""
    chance = rows.task.chance_loss(rows.truth)
    return 1 - rows.task.loss(rows.truth, predicted) / chance if chance else np.nan


class _FoldAtOnce(NetEvaluator):
    """His networks train in about a millisecond, so a task for each would cost as much again."""

    def batches(self, candidates: Sequence[Candidate], fold: int) -> list[list[int]]:
        return [list(range(len(candidates)))] if candidates else []


@dataclass(frozen=True, eq=False)
class TenFolds:
    """Section 3.3: a network for each fold, of which the best is kept."""

    table: pd.DataFrame
    """R² on each fold's training rows every 40 epochs, and last on its held-out rows."""
    network: Network
    summary: dict[str, float]


class ZhengStudy:
    """Sections 2 to 4.2. ``generations`` replaces his 100."""

    def __init__(self, data: Dataset, runner: Runner, generations: int | None = None) -> None:
        self.is_his = data.schema.names == list(listing.COLUMNS[1:-1])
        self.data, seed = data, runner.seed
        encoding = bounded_encoding(data, self.is_his)
        scaled = replace(data, weights=np.ones(len(data)))
        if not data.task.classes:
            bound = upper_bound(data.task.name, data.truth, self.is_his)
            scaled = replace(scaled, truth=data.truth / bound)
        self._train, self._test = map(scaled.take, common.split_groups(data, [TEST_SHARE], seed))
        folds = group_folds(self._train, FOLDS, np.random.default_rng([seed, 1]))
        self.evaluator = _FoldAtOnce(
            self._train, encoding, folds, seed, standardise_target=False, with_reliance=False
        )
        self._runner, self._generations = runner, generations
        runner.expected += _COST

    def run(self) -> tuple[dict[str, Any], Tables]:
        """Do the whole procedure."""
        self._runner.begin("Following Zheng")
        self.search = search = common.run_search(
            "zheng", self.evaluator, self._train, self._runner, self._generations, _COST
        )
        best = search.ranked()[0].candidate
        consensus = search.strategy.choose(search.ranked()) or best
        holds = search.evaluate(consensus).is_complete
        winner = consensus if holds else best
        earlier = self._earlier_network(search, winner)
        widths = self._widths(search, winner)
        baseline, final = self._ten_folds(earlier), self._ten_folds(winner)
        names = self.data.schema.names
        history = History.of(search, names, winner.mask)
        chosen = {name: winner.settings[name] for name in EARLIER_NETWORK}
        inputs = pd.DataFrame({"number": range(1, len(names) + 1), "input": names})
        tables = {
            "table_1": self._table_1(inputs),
            "table_3": inputs[winner.mask].assign(**chosen),
            "table_4": final.table,
            "table_5": self._table_5(baseline.network, inputs),
            "baseline_folds": baseline.table,
            "hidden_units": widths,
            "history": history.candidates,
            "alleles": history.alleles_by_input,
        }
        summary = {
            "split": {"train": {"rows": len(self._train)}, "test": {"rows": len(self._test)}},
            "is_his_format": self.is_his,
            "selected": list(tables["table_3"]["input"]),
            "settings": chosen,
            "consensus_diverged": not holds,
            "baseline": {n: earlier.settings[n] for n in EARLIER_NETWORK} | baseline.summary,
            "final": final.summary,
            "published": published.ZHENG,
            "networks_trained": search.n_trained + 2 * self.evaluator.n_folds,
        }
        return summary, tables

    @staticmethod
    def _earlier_network(search: Search, like: Candidate) -> Candidate:
        """Return his 10-unit network of every input. A wide table may need a lower rate."""
        candidate = Candidate(search.space.full_mask, {**like.settings, **EARLIER_NETWORK})
        for _ in range(12):
            if search.evaluate(candidate).is_complete:
                return candidate
            rate = candidate.settings["learning_rate"] / 2
            candidate = common.with_settings(candidate, learning_rate=rate)
        raise EvosiftError("The 10-unit baseline diverges at every rate. Use fewer inputs.")

    def _widths(self, search: Search, winner: Candidate) -> pd.DataFrame:
        """Section 4.2's open question: does the score go on rising with the hidden units?"""
        rows = []
        for hidden in WIDTHS:
            fold_scores = search.evaluate(
                common.with_settings(winner, hidden=hidden)
            ).fold_scores.values()
            scores = pd.Series([fold_score.metrics["skill"] for fold_score in fold_scores])
            error = scores.sem(skipna=False)
            rows.append(
                {"hidden": hidden, "r2": scores.mean(skipna=False), "standard_error": error}
            )
        return pd.DataFrame(rows)

    def _r2(self, network: Network, rows: np.ndarray) -> float:
        return _r2(self._train.take(rows), common.predict(self.evaluator, network, rows))

    def _ten_folds(self, candidate: Candidate) -> TenFolds:
        last = candidate.settings["epochs"]
        epochs = [*range(_EPOCHS_BETWEEN_ROWS, last, _EPOCHS_BETWEEN_ROWS), last]
        snapshots = [common.with_settings(candidate, epochs=each) for each in epochs]
        table = pd.DataFrame({"epoch": [*map(str, epochs), "held out"]})
        networks = []
        for number, fold in enumerate(self.evaluator.folds):
            trained = self.evaluator.train(snapshots, number)
            learning = [self._r2(network, fold.train) for network in trained]
            table[f"fold_{number + 1}"] = [*learning, self._r2(trained[-1], fold.test)]
            networks.append(trained[-1])
        held_out = table.iloc[-1, 1:].astype(float)
        best = int(held_out.fillna(-np.inf).argmax())
        model = self.evaluator.model([networks[best]])
        summary = {
            "fold_selected": best + 1,
            "best_fold_r2": held_out.iloc[best],
            "mean_fold_r2": held_out.mean(),
            "test_r2": _r2(self._test, model.predict(self._test.values)),
        }
        return TenFolds(table, networks[best], summary)

    def _table_1(self, inputs: pd.DataFrame) -> pd.DataFrame:
        values = pd.DataFrame(self.data.values)
        numbers = values.loc[:, ~self.data.schema.is_category]
        return inputs.assign(
            kind=[each.kind for each in self.data.schema.inputs],
            levels=[len(each.levels) or None for each in self.data.schema.inputs],
            lowest=numbers.min(),
            highest=numbers.max(),
            validity=values.notna().mean(),
            unknown=values.isna().sum(),
        ).astype({"levels": "Int64"})

    def _table_5(self, network: Network, inputs: pd.DataFrame) -> pd.DataFrame:
        model, rows = self.evaluator.model([network]), self._train
        scores = {
            name: score_inputs(name, model, rows, rows, seed=self._runner.seed) for name in MEASURES
        }
        return inputs.assign(**scores)
