"""The part of the default study that says which inputs matter, and whether to believe it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from evosift.errors import EvosiftError, import_extra
from evosift.evidence import effects, rankings
from evosift.evidence.clusters import cluster_inputs, profiles, recodings, rows_to_compare
from evosift.evidence.confirmation import LEVEL, Confirmation
from evosift.evidence.measuring import background_size, measure_fold
from evosift.evidence.rankings import CONSENSUS, Scores
from evosift.evidence.retraining import Design, Retrained, retrain
from evosift.nets.model import Model
from evosift.search.evolution import Evolution
from evosift.search.plan import positions
from evosift.studies.explained_rows import ExplainedRows
from evosift.studies.levels import Scoring
from evosift.studies.preparation import Prepared
from evosift.studies.retrained_scores import RetrainedScores
from evosift.studies.scalp_tables import ScalpTables
from evosift.studies.settings import StudySettings
from evosift.tables.dataset import Dataset
from evosift.tables.memory import release_memory
from evosift.tables.splits import sample_of
from evosift.workers import Workers

_FULL_BUDGET, _USUAL_FOLDS = 50, 5
_LEADING, _MOST_LEADING, _MODELS_FOR_EFFECTS, _ROWS_FOR_EFFECTS = 12, 30, 15, 128
_BYTES_TO_TEST_AN_INPUT = 10_000

Tables = dict[str, pd.DataFrame]


@dataclass(frozen=True, eq=False)
class _Examined:
    scores: Scores
    design: Design
    retrained: Retrained


class InputEvidence:
    """``examine`` each outer fold while its search is at hand, then ``conclude``."""

    def __init__(self, prepared: Prepared, settings: StudySettings, scoring: Scoring) -> None:
        self._prepared, self._settings, self._scoring = prepared, settings, scoring
        self._data, self._folds = prepared.data, scoring.outer.folds
        self._first_repeat = len(self._folds) // scoring.outer.repeats
        self._seed = int(np.random.SeedSequence([settings.random_state, 3, 1]).generate_state(1)[0])
        self._examined: dict[int, _Examined] = {}
        self._selections: dict[int, np.ndarray] = {}
        if not settings.rank_inputs and (settings.ebm or settings.map_subject is not None):
            raise EvosiftError("ebm and map_subject need rankings. Leave out rank_inputs=False.")
        if settings.ebm:
            import_extra("interpret.glassbox", "ebm", "The measure 'ebm'")
        self._scalp = ScalpTables(prepared, settings.map_subject)

    @property
    def networks_trained(self) -> int:
        """The number of networks retrained so far."""
        return sum(fold.retrained.n_networks for fold in self._examined.values())

    def examine(self, fold: int, train: Dataset, evolution: Evolution, workers: Workers) -> None:
        """Note what a fold (from 0) selects. In the first repeat, also measure and retrain."""
        if not self._settings.rank_inputs:
            return
        self._selections[fold] = evolution.selection
        if fold >= self._first_repeat:
            return
        share = _share(len(evolution.search.evaluations)) * min(
            1, _USUAL_FOLDS / self._first_repeat
        )
        test, seed, ebm = (
            self._data.take(self._folds[fold].test),
            self._seed + fold,
            self._settings.ebm,
        )
        measured = measure_fold(evolution, train, test, workers, seed=seed, share=share, ebm=ebm)
        design = Design.of(self._data, list(measured.unseen), share)
        retrained = retrain(evolution, measured.unseen, design, test.values, workers, seed)
        self._examined[fold] = _Examined(measured.reported, design, retrained)

    def conclude(
        self,
        summary: dict[str, Any],
        model: Model,
        fold_models: list[Model],
        workers: Workers,
        budget: int,
    ) -> tuple[dict[str, Any], Tables]:
        """Return what joins the ``summary`` of the study's scores, and the tables."""
        if not self._settings.rank_inputs:
            return {"confirmed": None, "rankings": {}}, {}
        names, headline = self._data.schema.names, summary["score"]
        folds = [self._examined[fold] for fold in range(self._first_repeat)]
        sizes = [len(fold.test) for fold in self._folds[: len(folds)]]
        scores = {
            name: np.average([fold.scores[name] for fold in folds], axis=0, weights=sizes)
            for name in folds[0].scores
        }
        orders = rankings.orders_of(scores)
        ranked = {name: [names[at] for at in order] for name, order in orders.items()}
        clusters = self._clusters(fold_models, orders[CONSENSUS], headline, workers, budget)
        release_memory(_BYTES_TO_TEST_AN_INPUT * len(names))
        confirmed = clusters[clusters["confirmed"]]
        shapes = self._effects(orders[CONSENSUS], confirmed["members"], fold_models)
        # A shorter search retrains on just some of a longer one's sets, so every fold has those.
        shared = min((fold.design for fold in folds), key=lambda d: len(d.sizes) + len(d.tested))
        retrained = RetrainedScores(self._scoring, shared, [fold.retrained for fold in folds])
        masks = np.array([self._selections[fold] for fold in range(len(fold_models))])
        found = {
            "rankings": ranked,
            "confirmed": [
                {"inputs": [names[at] for at in members], "p_adjusted": p}
                for members, p in zip(confirmed["members"], confirmed["p_adjusted"], strict=True)
            ],
            "support": _support(len(confirmed), headline),
            "stability": {"value": rankings.stability(masks), "searches": len(masks)},
            "smallest_set": retrained.smallest_set(ranked[CONSENSUS], headline),
            "dominant_input": retrained.dominant_input(summary),
            "eeg": None if self._scalp.columns.empty else {"unplaced": self._scalp.unplaced},
        }
        tables = {
            "importance": _importance(model, masks, scores, orders[CONSENSUS], clusters, shapes),
            "agreement": rankings.agreement(scores),
            "retraining": retrained.retraining(),
            "size_curve": retrained.size_curve(),
            "clusters": clusters.drop(columns="members"),
            **self._explanations(model, scores["shap"], workers, budget),
        }
        if shapes:
            tables["effects"] = pd.concat([shape.table for shape in shapes.values()])
        return found, {name: table for name, table in tables.items() if len(table)}

    def _clusters(
        self,
        models: list[Model],
        consensus: np.ndarray,
        headline: dict[str, Any],
        workers: Workers,
        budget: int,
    ) -> pd.DataFrame:
        """Cluster the inputs and test each cluster. Clusters and their members come best first."""
        data, names, rank = self._data, self._data.schema.names, np.argsort(consensus)
        rows = rows_to_compare(data, np.random.default_rng(self._seed))
        vectors = profiles(data, rows)
        ties = [positions(tie, names) for tie in self._prepared.plan.feature_groups if len(tie)]
        ties += recodings(data, rows, vectors)
        clusters = [sorted(c, key=rank.__getitem__) for c in cluster_inputs(vectors, ties)]
        held_out = self._scoring.rows([np.zeros(len(fold.test)) for fold in self._folds])
        groups = np.split(held_out.groups, np.cumsum([len(f.test) for f in self._folds[:-1]]))
        test = Confirmation(data, self._folds, models, groups, self._seed, _share(budget))
        verdicts = test.test(clusters, vectors, workers)
        table = pd.DataFrame(
            {
                "size": [len(cluster) for cluster in clusters],
                "inputs": [", ".join(names[at] for at in cluster) for cluster in clusters],
                "loss_rise": verdicts.loss_rise,
                "p_adjusted": verdicts.p_adjusted,
                "confirmed": (verdicts.p_adjusted <= LEVEL) & headline["better_than_chance"],
                "members": clusters,
            }
        )
        leaders = rank[[cluster[0] for cluster in clusters]]
        table = table.iloc[np.lexsort((leaders, -verdicts.loss_rise, ~table["confirmed"]))]
        table.insert(0, "cluster", np.arange(1, len(table) + 1))
        return table

    def _effects(
        self, consensus: np.ndarray, confirmed: pd.Series, models: list[Model]
    ) -> dict[int, effects.Effect]:
        leading = {*consensus[:_LEADING], *(members[0] for members in confirmed)}
        inputs = [at for at in consensus.tolist() if at in leading][:_MOST_LEADING]
        count = min(_ROWS_FOR_EFFECTS, background_size(self._data))
        samples = (
            self._data.take(fold.train[sample_of(len(fold.train), count, self._seed)])
            for fold in self._folds[:_MODELS_FOR_EFFECTS]
        )
        target = self._prepared.roles.target
        return effects.effects(self._data, inputs, models[:_MODELS_FOR_EFFECTS], samples, target)

    def _explanations(
        self, model: Model, overall: np.ndarray, workers: Workers, budget: int
    ) -> Tables:
        """Explain rows of the saved model and, for EEG, average them into maps."""
        data, scalp = self._data, self._scalp
        trained_on = self._scoring.outer.final_rows(len(data))
        rows = ExplainedRows(self._prepared, model, trained_on, workers, self._seed, _share(budget))
        if scalp.columns.empty:
            return rows.tables()
        # Two classes share one direction, or their maps would look the same.
        is_binary, signed = len(data.task.classes) == 2, {}
        for label, name in enumerate(data.task.classes):
            members = np.flatnonzero(data.truth == label)
            signed[f"Class: {name}"] = rows.mean_shap(members, 1 if is_binary else label)
        if scalp.subject_rows is not None:
            signed[f"Subject: {scalp.subject}"] = rows.mean_shap(scalp.subject_rows)
        return rows.tables() | scalp.tables(overall, signed)


def _share(budget: int) -> float:
    """Return the share of the usual effort that goes with a search of ``budget`` candidates."""
    return min(1.0, budget / _FULL_BUDGET)


def _support(n_confirmed: int, headline: dict[str, Any]) -> str:
    if n_confirmed:
        return "confirmed"
    return "exploratory" if headline["better_than_chance"] else "none"


def _importance(
    model: Model,
    masks: np.ndarray,
    scores: Scores,
    consensus: np.ndarray,
    clusters: pd.DataFrame,
    shapes: dict[int, effects.Effect],
) -> pd.DataFrame:
    by_input = clusters.explode("members").sort_values("members")
    columns = {
        "input": model.schema.names,
        "consensus_rank": np.argsort(consensus) + 1,
        "selected": model.support,
        "selection_frequency": masks.mean(axis=0),
        "confirmed": by_input["confirmed"].to_numpy(),
        "cluster": by_input["cluster"].to_numpy(),
        "direction": [shapes[at].direction if at in shapes else "" for at in range(len(consensus))],
    }
    for name, ranks in rankings.ranks_of(scores).items():
        columns |= {name: scores[name], f"{name}_rank": ranks}
    return pd.DataFrame(columns).iloc[consensus]
