"""Every measure of one search's models, for every input."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from evosift.evidence.rankings import Scores
from evosift.measures import DEFAULT_MEASURES, score_inputs
from evosift.nets.model import Model
from evosift.search.evolution import Evolution
from evosift.tables.dataset import Dataset
from evosift.tables.splits import sample_of
from evosift.workers import Workers

_AMONG_ALL_INPUTS = ("input_angle", "weight_angle")
_POPULATION = 20
_LEAST_SKILL, _LEAST_SAY = 0.02, 0.02
_FEWEST_ROWS, _FEWEST_EXPLAINED, _MOST_EXPLAINED = 100, 8, 100
_CELLS_TO_SHUFFLE, _CELLS_TO_EXPLAIN, _MOST_ROWS = 4e5, 2e4, 2000
_FEWEST_BACKGROUND, _BACKGROUND_CELLS = 64, 1e6
_FEWEST_SAMPLES, _MOST_SAMPLES, _CELLS_TO_SAMPLE = 400, 2000, 4e6


@dataclass(frozen=True, eq=False)
class Measured:
    """``unseen`` comes from the training rows alone. ``reported`` permutes held-out rows."""

    unseen: Scores
    reported: Scores


def measure_fold(
    evolution: Evolution,
    train: Dataset,
    test: Dataset,
    workers: Workers,
    *,
    seed: int,
    share: float,
    ebm: bool,
) -> Measured:
    """Score the inputs by the selected model and the all-input one, which ranks the rest."""
    jury, full = _jury(evolution), evolution.model(evolution.full_committee)
    typical = sample_rows(train, background_size(train), seed)

    def score(name: str, rows: Dataset) -> np.ndarray:
        models = {full: 1.0} if name in (*_AMONG_ALL_INPUTS, "ebm") else jury
        background = train if name == "ebm" else typical
        by_model = [
            score_inputs(
                name,
                model,
                sample_rows(rows, _affordable_rows(name, model, share), seed),
                background,
                seed=seed,
                **_quick_options(name, model),
            )
            for model in models
        ]
        return np.average(by_model, axis=0, weights=[*models.values()])

    names = [*DEFAULT_MEASURES, *["ebm"] * ebm]
    *scores, held_out = workers.map(score, [*names, "permutation"], [train] * len(names) + [test])
    population = [
        evaluation.candidate.mask for evaluation in evolution.search.evaluations[-_POPULATION:]
    ]
    unseen = dict(zip(names, scores, strict=True), allele_frequency=np.mean(population, axis=0))
    return Measured(unseen, unseen | {"permutation": held_out})


def background_size(data: Dataset) -> int:
    """Return how many rows are enough to show how the inputs vary, in bounded memory."""
    return int(np.clip(_BACKGROUND_CELLS / data.values.shape[1], _FEWEST_BACKGROUND, _MOST_ROWS))


def sample_rows(data: Dataset, count: int, seed: int) -> Dataset:
    """Keep at most ``count`` rows, chosen at random."""
    return data if len(data) <= count else data.take(sample_of(len(data), count, seed))


def _quick_options(measure: str, model: Model) -> dict[str, Any]:
    if measure == "lime":
        samples = np.clip(_CELLS_TO_SAMPLE / model.support.sum(), _FEWEST_SAMPLES, _MOST_SAMPLES)
        return {"n_samples": int(samples)}
    return {"n_background": 32, "n_permutations": 1} if measure == "shap" else {}


def _affordable_rows(measure: str, model: Model, share: float) -> int:
    inputs = model.support.sum()
    if measure in ("lime", "shap"):
        most = min(_CELLS_TO_EXPLAIN / inputs, _MOST_EXPLAINED)
        return max(int(share * most), _FEWEST_EXPLAINED)
    return max(int(share * min(_CELLS_TO_SHUFFLE / inputs, _MOST_ROWS)), _FEWEST_ROWS)


def _jury(evolution: Evolution) -> dict[Model, float]:
    """Give each model a say by the square of its skill on the search's own folds."""
    chosen, full = evolution.committee, evolution.full_committee
    if chosen is full:
        return {evolution.model(full): 1.0}
    ours, theirs = (max(evolution.election.skill(c), _LEAST_SKILL) ** 2 for c in (chosen, full))
    say = float(np.clip(theirs / (ours + theirs), _LEAST_SAY, 0.5))
    return {evolution.model(chosen): 1 - say, evolution.model(full): say}
