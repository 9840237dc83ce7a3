"""Hill's procedure: tune three ways, rank and select the inputs five ways, and retrain."""

import warnings
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from evosift import metrics
from evosift.errors import EvosiftError, EvosiftWarning
from evosift.evidence.nested import Runner
from evosift.evidence.records import Tables
from evosift.measures import score_inputs
from evosift.measures.request import mean_and_sd
from evosift.nets.network import Network
from evosift.search.contracts import Candidate
from evosift.search.fitness import net_fitness
from evosift.search.history import History
from evosift.search.loop import Search
from evosift.search.net_evaluator import NetEvaluator
from evosift.search.space import Settings
from evosift.studies.papers import common, published
from evosift.tables.dataset import Dataset
from evosift.tables.encoding import Encoding
from evosift.tables.splits import Fold

TUNINGS, SELECTIONS = ("Grid", "EA1", "EA2"), ("GA1", "GA2")
RETRAININGS = 10
"""As in the paper."""
_COST_OF_A_SEARCH = 5
"""For progress, in a study's fits."""
_SCORES = ["accuracy", "auc"]


def min_max_encoding(values: np.ndarray) -> Encoding:
    """Equation 1 as it was meant: each input on [0, 1]. A missing value counts as the mean."""
    low, high = (np.nan_to_num(edge.reduce(values)) for edge in (np.fmin, np.fmax))
    spread = np.where(high > low, high - low, 1)
    return Encoding.linear(low, spread, (mean_and_sd(values)[0] - low) / spread)


def set_sizes(n_inputs: int) -> dict[str, int]:
    """Return his 16 and 64 inputs or, where 64 would be over half of them, his shares of 192."""
    scale = 1 if n_inputs >= 128 else n_inputs / 192
    return {"small": max(1, round(16 * scale)), "large": max(1, round(64 * scale))}


@dataclass(frozen=True, eq=False)
class Retrained:
    """One candidate, trained several times on the training and validation rows."""

    candidate: Candidate
    networks: list[Network]
    scores: pd.DataFrame
    """Each training's accuracy and AUC on the test rows. NaN if it diverged."""


class HillStudy:
    """Sections 2.2 to 2.4. ``generations`` replaces his 200."""

    def __init__(self, data: Dataset, runner: Runner, generations: int | None = None) -> None:
        if not data.task.classes:
            raise EvosiftError(
                f"Hill's study tells classes apart, but {data.task.name!r} is a number. Name "
                "another --target, or try `evosift reproduce zheng`."
            )
        seed, self._runner, self._workers = runner.seed, runner, runner.workers
        runner.expected += _COST_OF_A_SEARCH * len(TUNINGS + SELECTIONS)
        self.data = data = replace(data, weights=np.ones(len(data)))
        self.train, self.validation, self.test = common.split_groups(data, (0.15, 0.15), seed)
        self._seen = np.sort(np.append(self.train, self.validation))
        self._seed, self._generations = seed, generations
        self.searches: dict[str, Search] = {}
        evaluator = partial(
            NetEvaluator,
            data,
            min_max_encoding(data.values),
            seed=seed,
            with_reliance=False,
            scorers=net_fitness(dict.fromkeys(_SCORES, 1), data.task)[1],
            softmax=True,
        )
        self._tuner = evaluator([Fold(self.train, self.validation)])
        self._tester = evaluator([Fold(self._seen, self.test)])

    def run(self) -> tuple[dict[str, Any], Tables]:
        """Do the whole procedure."""
        self._runner.begin("Following Hill")
        tuned = {name: self._retrain(best) for name, best in self._search(TUNINGS).items()}
        chosen = self._best_on_test(tuned)
        settings = tuned[chosen].candidate.settings
        evolved = self._search(SELECTIONS, settings)
        scores = self._score_inputs(tuned[chosen])
        masks = self._ranked_sets(scores) | {(n, "", "top"): c.mask for n, c in evolved.items()}
        reduced = {("Full", "", "top"): tuned[chosen]}
        reduced |= {key: self._retrain(Candidate(mask, settings)) for key, mask in masks.items()}
        scores = scores.assign(**{name: best.mask for name, best in evolved.items()})
        return self._record(tuned, chosen, reduced, scores)

    def _search(
        self, names: tuple[str, ...], settings: Settings | None = None
    ) -> dict[str, Candidate]:
        """A generation has only a few new candidates, so searches run side by side."""

        def run(name: str) -> Search:
            shared = self._tuner, self.data, self._runner, self._generations
            return common.run_search(name.lower(), *shared, _COST_OF_A_SEARCH, settings)

        self.searches |= zip(names, self._runner.side_by_side.map(run, names), strict=True)
        return {name: self.searches[name].ranked()[0].candidate for name in names}

    def _retrain(self, candidate: Candidate) -> Retrained:
        def train(repeat: int) -> Network:
            return self._tester.train([candidate], 0, repeat)[0]

        networks, truth = self._workers.map(train, range(RETRAININGS)), self.data.truth[self.test]
        scores = pd.DataFrame(np.nan, range(RETRAININGS), _SCORES)
        for at, network in enumerate(networks):
            if np.isfinite(predicted := common.predict(self._tester, network, self.test)).all():
                scores.loc[at] = metrics.accuracy(truth, predicted), metrics.auc(truth, predicted)
        return Retrained(candidate, networks, scores)

    @staticmethod
    def _best_on_test(tuned: dict[str, Retrained]) -> str:
        means = pd.DataFrame({name: each.scores.mean() for name, each in tuned.items()}).T.dropna()
        if means.empty:
            raise EvosiftError("Every tuned network diverged on retraining. Try another --seed.")
        return str(means.sort_values(_SCORES, ascending=False, kind="stable").index[0])

    def _score_inputs(self, full: Retrained) -> pd.DataFrame:
        network = full.networks[full.scores.dropna().index[0]]
        measure = partial(
            score_inputs,
            model=self._tester.model([network]),
            rows=self.data.take(self.test),
            background=self.data.take(self._seen),
            seed=self._seed,
            workers=self._workers,
        )
        scores = {"Q": measure("magnitude"), "Arctan": measure("input_angle")}
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", EvosiftWarning)
            scores["LIME"] = measure("lime", bins=False)
        # Only the finding: the advice that follows it is about options that the paper fixes.
        self._lime_notes = [
            str(each.message).partition(" Use ")[0]
            for each in caught
            if each.category is EvosiftWarning
        ]
        return pd.DataFrame(scores, pd.Index(self.data.schema.names, name="input"))

    def _ranked_sets(self, scores: pd.DataFrame) -> dict[tuple[str, str, str], np.ndarray]:
        """Return masks by (measure, size, end of the ranking)."""
        masks = {}
        for method, column in scores.items():
            place = column.rank(ascending=False, method="first").to_numpy()
            for label, size in set_sizes(len(scores)).items():
                masks[method, label, "top"] = place <= size
                masks[method, label, "contra"] = place > len(scores) - size
        return masks

    def _record(
        self,
        tuned: dict[str, Retrained],
        chosen: str,
        reduced: dict[tuple[str, str, str], Retrained],
        scores: pd.DataFrame,
    ) -> tuple[dict[str, Any], Tables]:
        data, names = self.data, self.data.schema.names
        runs = pd.concat(
            {key: r.scores.assign(inputs=r.candidate.size) for key, r in reduced.items()},
            names=["method", "set", "end", "run"],
        ).reset_index()
        example = np.random.default_rng(self._seed).choice(np.flatnonzero(data.truth == 1))
        tables = {
            "table_3": self._table_3(tuned),
            "table_4": _table_4(runs),
            "retrainings": runs,
            "input_scores": scores.assign(example=self._tester.table[example]).reset_index(),
        }
        for name, search in self.searches.items():
            history = History.of(search, names, search.ranked()[0].candidate.mask)
            tables[f"history_{name.lower()}"] = history.candidates
            if name in SELECTIONS:
                tables[f"alleles_{name.lower()}"] = history.alleles_by_input
        parts = {"train": self.train, "validation": self.validation, "test": self.test}
        commonest = np.bincount(data.truth[self._seen]).argmax()
        summary = {
            "split": {
                name: {"rows": len(rows), "groups": len(np.unique(data.groups[rows]))}
                for name, rows in parts.items()
            },
            "lime_notes": self._lime_notes,
            "chosen": chosen,
            "settings": dict(tuned[chosen].candidate.settings),
            **tuned[chosen].scores.mean().to_dict(),
            "majority_accuracy": (data.truth[self.test] == commonest).mean(),
            "example_class": data.task.classes[1],
            "networks_trained": sum(search.n_trained for search in self.searches.values())
            + RETRAININGS * (len(tuned) + len(reduced) - 1),
        }
        return summary, tables

    def _table_3(self, tuned: dict[str, Retrained]) -> pd.DataFrame:
        rows = [
            {"approach": name, **each.candidate.settings, **each.scores.mean()}
            for name, each in tuned.items()
        ]
        table = pd.DataFrame(rows).astype({"batch_size": "Int64"})
        return table.merge(published.HILL_TABLE_3, on="approach")


def _table_4(runs: pd.DataFrame) -> pd.DataFrame:
    means = runs.groupby(["end", "method", "set"], sort=False)[["inputs", *_SCORES]].mean()
    table = means.loc["top"].join(means.loc["contra", _SCORES].add_prefix("contra_"))
    table = table.assign(improvement=table["accuracy"] - table["contra_accuracy"])
    return table.astype({"inputs": int}).reset_index().merge(published.HILL_TABLE_4)
