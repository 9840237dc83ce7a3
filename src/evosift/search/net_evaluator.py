"""The evaluator that trains our own networks."""

from collections import defaultdict
from collections.abc import Sequence
from copy import copy
from dataclasses import replace

import numpy as np

from evosift.errors import check_choice
from evosift.metrics import Metric
from evosift.nets.closed_form import LeastSquares, RowSpace, best_held_out
from evosift.nets.ensemble import Ensemble
from evosift.nets.model import Model
from evosift.nets.network import Network
from evosift.nets.settings import NetSettings
from evosift.nets.training import Job, TrainingSet, train_population
from evosift.search.contracts import ALL_ROWS, Candidate, FoldScore
from evosift.search.least_squares import solve
from evosift.tables.dataset import Dataset
from evosift.tables.encoding import VIEWS, Encoding
from evosift.tables.splits import Fold

EXTRA_SETTINGS = ("encoding", "weight_seed")
"""What a candidate may set beside the fields of ``NetSettings``."""


class NetEvaluator:
    """Scores candidates by ``scorers``, and by ``skill``: the share of chance's loss removed.

    A regression's target is learnt in standard units: ``centre + scale × logit`` is in its own.
    """

    def __init__(
        self,
        data: Dataset,
        encoding: Encoding,
        folds: Sequence[Fold],
        seed: int,
        *,
        scorers: dict[str, Metric] | None = None,
        softmax: bool = False,
        standardise_target: bool = True,
        with_reliance: bool = True,
        in_row_space: bool = False,
    ) -> None:
        self.task = task = data.task
        self._schema = data.schema
        self.output, self.n_outputs = task.output, task.n_outputs
        if softmax:
            self.output, self.n_outputs = "softmax", len(task.classes)
        self.encoding, self.folds, self.n_folds = encoding, list(folds), len(folds)
        self.truth, self.weights, self.groups = data.truth, data.weights, data.groups
        self.table = encoding.transform(data.values)
        self.chance_loss = task.chance_loss(data.truth, data.weights) or 1.0
        self.centre, self.scale = 0.0, 1.0
        if standardise_target:
            self.centre, self.scale = task.standardisation(data.truth, data.weights)
        self._seed, self._scorers, self._n_inputs = seed, scorers or {}, data.values.shape[1]
        self._with_reliance = with_reliance
        self._owners = np.ascontiguousarray(encoding.owners)
        self._views = {name: encoding.view(name) for name in VIEWS}
        self._variances = self.table[:: 1 + len(self.table) // 4096].var(axis=0)
        # Hill's and Zheng's networks start from zero, as in their papers.
        self.chance_logits = (
            task.constant_logits(data.truth, data.weights) - self.centre
        ) / self.scale
        offset = self.chance_logits if standardise_target and not softmax else 0.0
        targets = (data.truth - self.centre) / self.scale
        self._numbers = (task.as_numbers(data.truth) - self.centre) / self.scale
        self._by_all_inputs = dict[int, np.ndarray]()
        self._rotates, self._rotations = in_row_space, dict[tuple[int, bytes], RowSpace]()
        self._sets = [
            TrainingSet(
                self.table,
                targets,
                self.output,
                n_outputs=self.n_outputs,
                rows=rows,
                weights=data.weights,
                owners=self._owners,
                offset=offset,
            )
            for rows in [*(fold.train for fold in folds), None]
        ]

    def batches(self, candidates: Sequence[Candidate], fold: int) -> list[list[int]]:
        """Keep together the candidates that differ only in epochs, which may share a training."""
        batches = defaultdict(list)
        for index, candidate in enumerate(candidates):
            others = repr({**candidate.settings, "epochs": None})
            batches[others, candidate.mask_for(fold).tobytes()].append(index)
        return list(batches.values())

    def train(self, candidates: Sequence[Candidate], fold: int, repeat: int = 0) -> list[Network]:
        """Train candidates on a fold's training rows. Each ``repeat`` has other random numbers."""
        data = self._sets[fold]
        if "method" in candidates[0].settings:
            return [self._solve(each, fold, repeat) for each in candidates]
        jobs = [self._job(each, fold, repeat) for each in candidates]
        if self._rotates and all(c.mask_for(fold).all() for c in candidates):
            return self._train_in_row_space(fold, jobs)
        return train_population(data, jobs)

    def _solve(self, candidate: Candidate, fold: int, repeat: int) -> Network:
        rows, settings = self._sets[fold].rows, candidate.settings
        columns = self._columns(candidate, fold)
        problem = self._least_squares(rows, columns)
        if settings.get("denoised") and fold not in self._by_all_inputs:
            every = np.flatnonzero(self._views[settings["encoding"]])
            self._by_all_inputs[fold] = best_held_out(self._least_squares(rows, every))
        teacher = self._by_all_inputs[fold] if settings.get("denoised") else None
        rng = np.random.default_rng([self._seed, fold + 1, repeat])
        return solve(problem, columns, settings, self.output, self.chance_logits, teacher, rng)

    def _least_squares(self, rows: np.ndarray, columns: np.ndarray) -> LeastSquares:
        table = self.table.take(columns, axis=1)[rows]
        return LeastSquares.of(table, self._numbers[rows], self.weights[rows], self.groups[rows])

    def _train_in_row_space(self, fold: int, jobs: list[Job]) -> list[Network]:
        """Train on the rows' principal components, and turn the weights back to the columns."""
        data, columns = self._sets[fold], jobs[0].columns
        assert columns is not None
        if (key := (fold, columns.tobytes())) not in self._rotations:
            self._rotations[key] = RowSpace.of(self.table.take(columns, axis=1), data.rows)
        space, rotated = self._rotations[key], copy(data)
        rotated.table, rotated.owners = space.components, np.arange(space.components.shape[1])
        networks = train_population(rotated, [replace(job, columns=None) for job in jobs])
        weights = (space.on_columns(self.table, n.hidden_weights)[columns] for n in networks)
        return [
            replace(network, columns=columns, hidden_weights=own)
            for network, own in zip(networks, weights, strict=True)
        ]

    def _columns(self, candidate: Candidate, fold: int) -> np.ndarray:
        view = candidate.settings.get("encoding", VIEWS[0])
        if view not in self._views:
            check_choice("encoding", view, VIEWS)
        return np.flatnonzero(self._views[view] & candidate.mask_for(fold)[self._owners])

    def train_on_all(self, candidate: Candidate, repeat: int) -> Network:
        """Train one candidate on every row."""
        return self.train([candidate], ALL_ROWS, repeat)[0]

    def _job(self, candidate: Candidate, fold: int, repeat: int) -> Job:
        settings = dict(candidate.settings)
        settings.pop("encoding", None)
        seed = self._seed + ((fold + 1) << 32) + (repeat << 44)
        weight_seed = settings.pop("weight_seed", None)
        columns = self._columns(candidate, fold)
        return Job(
            NetSettings(**settings), columns, seed if weight_seed is None else weight_seed, seed
        )

    def evaluate(self, candidates: Sequence[Candidate], fold: int) -> list[FoldScore]:
        """Return a fold score for each candidate."""
        with np.errstate(all="ignore"):  # a diverged network only earns NaN
            return [self._fold_score(network, fold) for network in self.train(candidates, fold)]

    def _fold_score(self, network: Network, fold: int) -> FoldScore:
        reliance = self._reliance(network, self._sets[fold].rows) if self._with_reliance else None
        if fold == ALL_ROWS:
            return FoldScore({}, reliance)
        rows = self.folds[fold].test
        logits = network.logits(self.table, rows)
        if not np.isfinite(logits).all():
            return FoldScore(dict.fromkeys(["skill", *self._scorers], np.nan), reliance, logits)
        scored = self.truth[rows], self.predictions(logits), self.weights[rows]
        values = {name: float(scorer(*scored)) for name, scorer in self._scorers.items()}
        skill = 1 - self.task.loss(*scored) / self.chance_loss
        return FoldScore({"skill": skill, **values}, reliance, logits)

    def predictions(self, logits: np.ndarray) -> np.ndarray:
        """Turn networks' logits into class probabilities, or values in the target's unit."""
        return self.task.link(np.asarray(logits, np.float64) * self.scale + self.centre)

    def model(self, networks: Sequence[Network], slope: float = 1.0) -> Model:
        """Return the mean of some networks, with its logits drawn towards chance by ``slope``."""
        offset = self.centre + self.scale * (1 - slope) * self.chance_logits
        kept = tuple(network for network in networks if not network.diverged) or tuple(networks)
        ensemble = Ensemble(kept, self.scale * slope, offset)
        return Model.of(self._schema, self.task, self.encoding, ensemble)

    def _reliance(self, network: Network, rows: np.ndarray) -> np.ndarray:
        """Measure how far the output moves with a typical change in each input."""
        energy = network.squared_slopes(self.table, rows) * self._variances[network.columns]
        totals = np.bincount(self._owners[network.columns], energy, self._n_inputs)
        return np.where(totals < np.inf, np.sqrt(totals), 0).astype(np.float32)
