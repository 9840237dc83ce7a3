"""LIME and Shapley values of the saved model for some of the study's rows, and their scalp maps."""

import numpy as np
import pandas as pd

from evosift.eeg.columns import PAIRED, parse_columns
from evosift.evidence.nested import FoldResult, Runner
from evosift.evidence.rankings import background_rows
from evosift.evidence.records import Tables
from evosift.measures import explain_rows
from evosift.tables.dataset import Dataset
from evosift.tables.splits import sample_of


def explanations(
    data: Dataset,
    final: FoldResult,
    overall: np.ndarray,
    subject: str | None,
    runner: Runner,
    seed: int,
    effort: float,
) -> Tables:
    """Explain up to 200 rows at full sample counts. For EEG, average them into maps too."""
    # The model's own inputs alone, so that a wide table is not copied.
    used, model = np.flatnonzero(final.fit.model.support), final.fit.model.trimmed()
    background = background_rows(data, final.fold.train, seed).with_inputs(used)
    count = int(np.clip(effort * min(4e5 / len(used), 400), 20, 200))  # time grows with inputs

    def explain(measure: str, rows: np.ndarray, label: int | None = None) -> np.ndarray:
        parts, values = np.zeros((len(rows), len(overall))), data.values[np.ix_(rows, used)]
        parts[:, used] = explain_rows(
            measure, model, values, background, seed=seed, label=label, workers=runner.workers
        )
        return parts

    def mean_shap(among: np.ndarray, label: int | None = None) -> np.ndarray:
        rows = np.flatnonzero(among)[sample_of(int(among.sum()), count, seed)]
        return np.average(explain("shap", rows, label), axis=0, weights=data.weights[rows])

    rows, tables = sample_of(len(data), count, seed), {}
    names = ["row (yours)" if name == "row" else name for name in data.schema.names]
    for measure in ("shap", "lime"):
        values = pd.DataFrame(explain(measure, rows), columns=names)
        numbers = pd.DataFrame({"row": data.row_numbers[rows]})
        tables[f"{measure}_values"] = pd.concat([numbers, values], axis=1)
    if (columns := parse_columns(data.schema.names)).empty:
        return tables
    classes, maps = data.task.classes, {"Overall": overall}
    for label, name in enumerate(classes):
        # Two classes share one direction, or their maps would look the same.
        maps[f"Class: {name}"] = mean_shap(data.truth == label, 1 if len(classes) == 2 else label)
    if subject is not None:
        maps[f"Subject {subject}"] = mean_shap(data.groups == int(subject.lstrip("#")) - 1)
    places = pd.Index(data.schema.names).get_indexer(columns.index)
    tables["scalp"] = pd.concat(
        pd.DataFrame(
            {"map": title, "signed": at > 0, "input": columns.index, "score": scores[places]}
        )
        for at, (title, scores) in enumerate(maps.items())
    )
    ends = columns["channel"].str.split(PAIRED)  # the two ends of a pair share its score
    counts = ends.str.len().to_numpy()
    tables["electrodes"] = _ranked(
        (overall[places] / counts).repeat(counts), ends.explode(), "electrode"
    )
    tables["bands"] = _ranked(overall[places], columns["feature"], "band")
    return tables


def unplaced_channels(names: list[str]) -> dict[str, list[str]] | None:
    """Return the channels that have no position on the head, or None for an ordinary table."""
    if (columns := parse_columns(names)).empty:
        return None
    is_single = ~columns["channel"].str.contains(PAIRED)
    return {"unplaced": columns.loc[~columns["placed"] & is_single, "channel"].unique().tolist()}


def _ranked(scores: np.ndarray, labels: pd.Series, name: str) -> pd.DataFrame:
    totals = pd.Series(scores).groupby(labels.to_numpy()).sum()
    totals = totals.sort_values(ascending=False, kind="stable")
    ranks = totals.rank(ascending=False, method="min").to_numpy(int)
    return pd.DataFrame({name: totals.index, "score": totals.to_numpy(), "rank": ranks})
