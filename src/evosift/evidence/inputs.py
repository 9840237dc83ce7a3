"""Which inputs carry the outcome? Rankings, their tests, and what is confirmed."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from evosift.config import StudyConfig
from evosift.evidence import rankings
from evosift.evidence.confirmation import confirm
from evosift.evidence.effects import Effect, effects
from evosift.evidence.explanations import explanations, unplaced_channels
from evosift.evidence.nested import FoldResult, Runner
from evosift.evidence.rankings import CONSENSUS, Scores
from evosift.evidence.records import Inputs, Prediction, Tables
from evosift.evidence.retraining import retraining
from evosift.evidence.short_lists import list_of
from evosift.nets.model import Model
from evosift.search.space import positions
from evosift.tables.dataset import Dataset
from evosift.tables.splits import Split


def input_evidence(
    config: StudyConfig,
    data: Dataset,
    split: Split,
    results: Sequence[FoldResult],
    final: FoldResult,
    scores: Prediction,
    runner: Runner,
) -> tuple[Inputs, Tables]:
    """Rank the inputs in the first repeat's folds, and test them in all."""
    if not config.rank_inputs:
        return Inputs(confirmed=None, rankings={}), {}
    names, seed, first = data.schema.names, runner.seed_for(3, 1), results[: split.n_folds]
    # A study that was given few candidates is meant to be quick, so the rest of its work shrinks.
    effort = min(1.0, min(len(each.fit.history.candidates) for each in (*results, final)) / 50)
    for_each_fold = effort * min(1, 5 / len(first))
    unseen, measured = rankings.measure(data, first, runner, seed, for_each_fold, config.ebm)
    orders = rankings.orders_of(measured)
    consensus, is_real = orders[CONSENSUS], scores["score"]["better_than_chance"]
    has_skill = scores["score"]["value"] > data.task.chance
    ties = [positions(tie, names) for tie in config.feature_groups if len(tie)]
    clusters = confirm(data, results, consensus, ties, has_skill, runner.workers, seed, effort)
    confirmed = clusters[clusters["confirmed"]]
    shapes = effects(data, results, final, consensus, [m[0] for m in confirmed["members"]], seed)
    retrained = retraining(config, data, first, unseen, runner, seed, for_each_fold)
    masks = np.array([list_of(each).model.support for each in results])
    ranked = {name: [names[at] for at in order] for name, order in orders.items()}
    record = Inputs(
        rankings=ranked,
        confirmed=[
            {"inputs": [names[at] for at in members], "size": len(members), "p_adjusted": p}
            for members, p in zip(confirmed["members"], confirmed["p_adjusted"], strict=True)
        ],
        support="confirmed" if len(confirmed) else "exploratory" if is_real else "none",
        stability={"value": rankings.stability(masks), "searches": len(masks)},
        eeg=unplaced_channels(names),
    )
    tables = {
        "importance": _importance(final.fit.model, masks, measured, consensus, clusters, shapes),
        "agreement": rankings.agreement(measured),
        "retraining": retrained,
        "clusters": clusters.drop(columns="members"),
        **explanations(data, final, measured["shap"], config.map_subject, runner, seed, effort),
    }
    if shapes:
        tables["effects"] = pd.concat([shape.table for shape in shapes.values()])
    return record, {name: table for name, table in tables.items() if len(table)}


def _importance(
    model: Model,
    masks: np.ndarray,
    scores: Scores,
    consensus: np.ndarray,
    clusters: pd.DataFrame,
    shapes: dict[int, Effect],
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
