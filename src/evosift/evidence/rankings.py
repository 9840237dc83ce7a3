"""Every measure of every input, their consensus and agreement, and the stability of a selection."""

from collections.abc import Sequence
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata, trim_mean

from evosift.evidence.nested import FoldResult, Runner
from evosift.measures import DEFAULT_MEASURES, rank_key, score_inputs
from evosift.measures.angles import directions
from evosift.nets.model import Model
from evosift.search.fitting import Fit
from evosift.tables.dataset import Dataset
from evosift.tables.splits import sample_of

type Scores = dict[str, np.ndarray]
"""For each measure, a score for each input."""

CONSENSUS = "consensus"
_ANGLES = ("input_angle", "weight_angle")
"""They say how distinct an input is, not how much it matters, so the consensus leaves them out."""


def measure(
    data: Dataset,
    results: Sequence[FoldResult],
    runner: Runner,
    seed: int,
    effort: float,
    ebm: bool,
) -> tuple[list[Scores], Scores]:
    """Return each fold's scores from its training rows alone, and the mean scores to report.

    Those that are reported take ``permutation`` from the held-out rows.
    """
    names = [*DEFAULT_MEASURES, *["ebm"] * ebm]

    def one_fold(at: int) -> tuple[Scores, np.ndarray]:
        (train, test), fit = results[at].fold, results[at].fit
        full, typical = (
            (fit.all_inputs or fit.chosen).model,
            background_rows(data, train, seed + at),
        )

        def score(name: str, rows: np.ndarray) -> np.ndarray:
            models = {full: 1.0} if name in (*_ANGLES, "ebm") else _model_weights(fit)
            background = data.take(train) if name == "ebm" else typical
            by_model = []
            for model in models:
                count, options = _affordable(name, int(model.support.sum()), effort)
                sample = data.take(rows[sample_of(len(rows), count, seed + at)])
                by_model.append(
                    score_inputs(name, model, sample, background, seed=seed + at, **options)
                )
            return np.average(by_model, axis=0, weights=[*models.values()])

        rows = [train] * len(names) + [test]
        *scores, held_out = runner.workers.map(score, [*names, "permutation"], rows)
        alleles = fit.history.allele_frequencies.tail(2).mean().to_numpy()
        return dict(zip(names, scores, strict=True), allele_frequency=alleles), held_out

    folds = runner.map(one_fold, range(len(results)), data)
    sizes = [len(each.fold.test) for each in results]
    reported = [unseen | {"permutation": held_out} for unseen, held_out in folds]
    means = {n: np.average([f[n] for f in reported], axis=0, weights=sizes) for n in reported[0]}
    return [unseen for unseen, _ in folds], means


def background_rows(data: Dataset, rows: np.ndarray, seed: int, most: int = 2000) -> Dataset:
    """Return enough of some rows to show how the inputs vary, in about a million cells."""
    count = min(most, max(64, 10**6 // data.values.shape[1]))
    return data.take(rows[sample_of(len(rows), count, seed)])


def _affordable(name: str, n_inputs: int, effort: float) -> tuple[int, dict[str, Any]]:
    """Return the rows and options that keep a measure's time small beside the search's."""
    explained = max(int(effort * min(2e4 / n_inputs, 100)), 8)
    if name == "lime":
        return explained, {"n_samples": int(np.clip(4e6 / n_inputs, 400, 2000))}
    if name == "shap":
        return explained, {"n_background": 32, "n_permutations": 1}
    return max(int(effort * min(4e5 / n_inputs, 2000)), 100), {}


def _model_weights(fit: Fit) -> dict[Model, float]:
    """Weigh the chosen model and the all-input one by the squares of their skills.

    The second always counts a little, so that the inputs that were dropped are ranked too.
    """
    if fit.all_inputs is None or fit.all_inputs is fit.chosen:
        return {fit.model: 1.0}
    ours, theirs = (max(blend.skill, 0.02) ** 2 for blend in (fit.chosen, fit.all_inputs))
    share = float(np.clip(theirs / (ours + theirs), 0.02, 0.5))
    return {fit.model: 1 - share, fit.all_inputs.model: share}


def ranks_of(scores: Scores) -> Scores:
    """Rank the inputs from 1, the best, by each measure. Equal scores share their mean rank."""
    return {name: rankdata(-rank_key(name, values)) for name, values in scores.items()}


def orders_of(scores: Scores, tie_break: np.ndarray | None = None) -> Scores:
    """Return the inputs best first, by the consensus and by each measure.

    The consensus is the geometric mean of ranks without the highest and lowest fifth. It breaks
    ties, unless ``tie_break`` does.
    """
    ranks = ranks_of(scores)
    logs = np.log([rank for name, rank in ranks.items() if name not in _ANGLES])
    ranks = {CONSENSUS: trim_mean(logs, 0.2), **ranks}
    keys = (logs.mean(axis=0), ranks[CONSENSUS]) if tie_break is None else (tie_break,)
    return {name: np.lexsort((*keys, rank)) for name, rank in ranks.items()}


def agreement(scores: Scores) -> pd.DataFrame:
    """Compare each ordered pair of measures: over all inputs, and by their leading few."""
    ranks = ranks_of(scores)
    table = np.array(list(ranks.values()))
    centred = dict(zip(ranks, directions(table - table.mean(axis=1)[:, None]), strict=True))
    count = int(np.clip(table.shape[1] // 4, 1, 10))
    places = {name: _places_among_the_top(rank, count) for name, rank in ranks.items()}
    rows = [
        (
            one,
            other,
            centred[one] @ centred[other]
            if centred[one].any() and centred[other].any()
            else np.nan,
            places[one] @ places[other] / count,
        )
        for one, other in permutations(ranks, 2)
    ]
    return pd.DataFrame(rows, columns=["measure", "other", "spearman", "top_overlap"])


def _places_among_the_top(ranks: np.ndarray, count: int) -> np.ndarray:
    """Give ``count`` places to the best inputs. Those that tie for the last share what is left."""
    last = np.sort(ranks)[count - 1]
    sure, tied = ranks < last, ranks == last
    return sure + tied * (count - sure.sum()) / tied.sum()


def stability(masks: np.ndarray) -> float | None:
    """Return the index of Nogueira et al. (2018) for masks (searches, inputs), if it is defined."""
    share = masks.mean()
    if len(masks) < 2 or share == 1:
        return None
    return float(1 - masks.var(axis=0, ddof=1).mean() / (share * (1 - share)))
