"""One whole search over our networks: from a dataset and a plan to a model."""

from collections.abc import Sequence
from dataclasses import fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from evosift.errors import EvosiftError, check_choice
from evosift.nets.model import Model
from evosift.nets.settings import NetSettings
from evosift.search.committee import Committee, Election
from evosift.search.contracts import Evaluation
from evosift.search.effort import Effort, is_near_linear
from evosift.search.fitness import SIZE_COST, net_fitness
from evosift.search.genes import as_genes
from evosift.search.journal import Journal
from evosift.search.loop import Budget, Callback, Search
from evosift.search.net_evaluator import EXTRA_SETTINGS, NetEvaluator
from evosift.search.plan import Plan
from evosift.tables.dataset import Dataset
from evosift.tables.encoding import Encoding
from evosift.tables.splits import Fold, inner_folds
from evosift.workers import Workers

_SETTINGS = [*(field.name for field in fields(NetSettings)), *EXTRA_SETTINGS]
_FITNESS_NOISE = 0.005


class Evolution:
    """Everything here is learnt from ``data`` alone: the encoding, the inputs and the settings."""

    def __init__(
        self,
        data: Dataset,
        plan: Plan,
        seed: int,
        workers: Workers,
        *,
        folds: Sequence[Fold] | None = None,
        journal: Journal | None = None,
    ) -> None:
        split_rng, strategy_rng = np.random.default_rng(seed).spawn(2)
        self._schema, self._target, self._plan, self._workers = (
            data.schema, data.task, plan, workers
        )  # fmt: skip
        encoding = Encoding.fit(data.values, data.schema.is_category)
        effort = Effort.of(data, encoding)
        space = plan.search_space(data.schema.names, **self._settings_to_search(effort))
        strategy = plan.strategy_class(space, strategy_rng)
        wanted = plan.fitness or strategy.fitness.get(data.task.kind)
        fitness, scorers = net_fitness(wanted, data.task)
        folds = folds or inner_folds(data, split_rng)
        self.evaluator = NetEvaluator(data, encoding, folds, seed, scorers=scorers)
        self.search = Search(space, strategy, self.evaluator, fitness, workers, journal)
        self.election = Election(self.evaluator, SIZE_COST)
        self.default_candidates = strategy.default_candidates or effort.candidates
        self._models: dict[Committee, Model] = {}

    @property
    def n_trained(self) -> int:
        """The number of networks trained so far."""
        return self.search.n_trained + sum(len(committee.members) for committee in self._models)

    def _settings_to_search(self, effort: Effort) -> dict[str, Any]:
        chosen = as_genes(self._plan.space)
        for name in chosen:
            check_choice("setting", name, _SETTINGS)
        if (own := self._plan.strategy_class.net_genes) is not None:
            start = self._plan.strategy_class.net_start
            starts = [{name: value for name, value in start.items() if name not in chosen}]
            return {"genes": {**own, **chosen}, "starts": starts}
        starts = [{n: v for n, v in start.items() if n not in chosen} for start in effort.starts()]
        # A width or length that the user asks for is never cut down.
        limit = replace(effort, fixed=frozenset(chosen)).limit
        return {"genes": effort.genes() | chosen, "starts": starts, "limit": limit}

    def run(self, deadline: float | None = None, callback: Callback | None = None) -> None:
        """Search. Given only a deadline, use all the time up to it."""
        candidates = self._plan.n_candidates or (None if deadline else self.default_candidates)
        self.search.run(Budget(candidates, deadline, self._plan.patience), callback)

    def _ranked(self) -> list[Evaluation]:
        """Return the eligible evaluations. A tiny budget may have met none under the cap."""
        search = self.search
        if ranked := search.ranked():
            return ranked
        return [self._shrunk_to_cap(self._best_of_any_size())]

    def _best_of_any_size(self) -> Evaluation:
        best = max(self.search.evaluations, key=lambda evaluation: evaluation.fitness)
        if not best.is_complete:
            raise EvosiftError(
                f"None of the {len(self.search.evaluations):,} candidates could be scored: their "
                "networks diverged, or a fold lacks a class that the fitness needs. Try lower "
                "learning rates, or the default fitness."
            )
        return best

    def _shrunk_to_cap(self, evaluation: Evaluation) -> Evaluation:
        space = self.search.space
        masks = np.array(
            [
                space.best_mask(np.asarray(t.reliance), space.cap)
                for t in evaluation.fold_scores.values()
            ]
        )
        folds = masks[: self.evaluator.n_folds]
        return self.search.evaluate(replace(evaluation.candidate, mask=masks[-1], fold_masks=folds))

    @cached_property
    def full_committee(self) -> Committee:
        """The best vote that selects nothing. Some members may read just one family of inputs."""
        space = self.search.space
        complete = [evaluation for evaluation in self.search.evaluations if evaluation.is_complete]
        complete.sort(key=lambda evaluation: -evaluation.fitness)
        full = [evaluation for evaluation in complete if evaluation.size == space.n_inputs]
        if not full:
            settings = self._best_of_any_size().candidate.settings
            full = [self.search.evaluate(space.decode(space.full_mask, settings))]
            if not full[0].is_complete:
                return self.committee
        families = {space.mask_around(family).tobytes() for family in space.families}
        founders = [evaluation for evaluation in complete if evaluation.generation == 0]
        unselected = {*full, *(o for o in founders if o.candidate.mask.tobytes() in families)}
        others = [evaluation for evaluation in complete if evaluation in unselected]
        elected = self.election.elect([full[0], *others], space.n_inputs)
        near_linear = [o for o in founders if o in full and is_near_linear(o.candidate.settings)]
        return self.election.steadied(elected, near_linear)

    @cached_property
    def committee(self) -> Committee:
        """The vote that the model takes."""
        space, ranked = self.search.space, self._ranked()
        winner = self.search.strategy.choose(ranked)
        if winner is not None or self._plan.fitness:  # a vote would be judged by loss alone
            evaluation = self.search.evaluate(winner or ranked[0].candidate)
            return self.election.seat([evaluation if evaluation.is_complete else ranked[0]])
        smaller = [evaluation for evaluation in ranked if evaluation.size < space.n_inputs]
        if not smaller:
            return self.full_committee
        full = self.full_committee if space.cap == space.n_inputs else None
        checked: set[Evaluation] = set()
        while True:
            committee = self.election.smallest(smaller, space.cap, full)
            if committee is full:
                return self.election.hedged(committee, smaller)
            unchecked = {*committee.members} - checked
            smaller = [self._checked(o) if o in unchecked else o for o in smaller]
            checked |= unchecked
            if unchecked <= {*smaller}:
                return committee
            smaller.sort(key=lambda evaluation: -evaluation.fitness)

    @property
    def selection(self) -> np.ndarray:
        """The model's inputs or, if it keeps them all for safety, the best smaller set found."""
        n_inputs = self.search.space.n_inputs
        smaller = [evaluation for evaluation in self._ranked() if evaluation.size < n_inputs]
        if self.committee.size < n_inputs or not smaller:
            return self.committee.mask
        return self.election.smallest(smaller, n_inputs, None).mask

    def _checked(self, evaluation: Evaluation) -> Evaluation:
        """Score a candidate's final mask itself, and return that evaluation if it is clearly worse.

        The final mask has seen every row, so it should do at least as well as the folds' own.
        Where it does not, it has lost an input that they kept.
        """
        if evaluation.candidate.fold_masks is None:
            return evaluation
        final = self.search.evaluate(replace(evaluation.candidate, fold_masks=None))
        return (
            final if -np.inf < final.fitness < evaluation.fitness - _FITNESS_NOISE else evaluation
        )

    def model(self, committee: Committee) -> Model:
        """Train a committee on all rows."""
        if committee not in self._models:
            ensemble = self.election.train(committee, self._workers)
            encoding = self.evaluator.encoding
            self._models[committee] = Model.of(self._schema, self._target, encoding, ensemble)
        return self._models[committee]
