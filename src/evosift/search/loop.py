"""The search loop: ask a strategy, evaluate on workers, tell it, and stop on budget."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

from evosift.config import TuningConfig
from evosift.search.contracts import ALL_ROWS, Candidate, Evaluation, Evaluator, FoldScore
from evosift.search.fitness import Fitness
from evosift.search.journal import Journal, fold_score_key
from evosift.search.space import SearchSpace
from evosift.search.strategies.base import Strategy
from evosift.workers import Workers

_RACE_LEADERS = 6
"""A candidate is stopped if, on the first folds, it trails all of this many leaders. A generation
has ten, so an average one is stopped and a good one seldom."""


@dataclass(frozen=True)
class Budget:
    """A search stops at the first of these limits that it meets."""

    candidates: int | None = None
    deadline: float | None = None
    """On the clock of ``time.monotonic``."""
    patience: int | None = None
    """Generations without a better candidate."""

    @classmethod
    def of(cls, config: TuningConfig, usual: int, deadline: float | None) -> Self:
        """Given only a deadline, use all the time up to it."""
        return cls(config.n_candidates or (None if deadline else usual), deadline, config.patience)


type Callback = Callable[[Sequence[Evaluation]], bool | None]
"""Called after each generation with every evaluation so far. Returning true stops the search."""


class Search:
    """One search. Its evaluations depend on the seed and the number of candidates alone.

    Racing compares a candidate with earlier generations, never with its siblings. So a search that
    ran out of time is exactly the search whose budget is the number of candidates that it reached.
    """

    def __init__(
        self,
        space: SearchSpace,
        strategy: Strategy,
        evaluator: Evaluator,
        fitness: Fitness,
        workers: Workers,
        journal: Journal | None = None,
    ) -> None:
        self.space, self.strategy = space, strategy
        self.evaluator, self.fitness = evaluator, fitness
        self.evaluations: list[Evaluation] = []
        self.workers, self._journal = workers, journal or Journal()
        self._used: set[str] = set()
        self._seconds_each = 0.0
        self.seconds = 0.0
        """The time spent on generations."""

    @property
    def n_trained(self) -> int:
        """The number of models that the evaluations rest on."""
        return len(self._used)

    def ranked(self) -> list[Evaluation]:
        """Return the complete evaluations that obey the cap on inputs, best first."""
        eligible = (o for o in self.evaluations if o.is_complete and o.size <= self.space.cap)
        return sorted(eligible, key=lambda evaluation: -evaluation.fitness)

    def continued(self, space: SearchSpace, strategy: Strategy) -> Search:
        """Return a new search of the same rows, which trains nothing that this one has."""
        return Search(space, strategy, self.evaluator, self.fitness, self.workers, self._journal)

    def evaluate(self, candidate: Candidate) -> Evaluation:
        """Score one more candidate on every fold, outside the history."""
        return self.evaluate_all([candidate])[0]

    def evaluate_all(self, candidates: list[Candidate]) -> list[Evaluation]:
        """The same for several at once."""
        generation = self.evaluations[-1].generation if self.evaluations else 0
        return self._evaluate(candidates, generation, race=False)

    def run(self, budget: Budget, callback: Callback | None = None) -> None:
        """Search until the budget is spent or the strategy has no more to ask."""
        limit = math.inf if budget.candidates is None else budget.candidates
        generation = last_gain = self.evaluations[-1].generation + 1 if self.evaluations else 0
        best = -math.inf
        while len(self.evaluations) < limit and (candidates := self.strategy.ask()):
            asked = len(candidates)
            candidates = candidates[: int(min(asked, limit - len(self.evaluations)))]
            started = time.monotonic()
            evaluations = self._run_generation(candidates, generation, budget.deadline)
            self.seconds += time.monotonic() - started
            self.evaluations += evaluations
            if len(evaluations) == asked:
                self.strategy.tell(evaluations)
            if (leader := max((o.fitness for o in evaluations), default=best)) > best:
                best, last_gain = leader, generation
            stalled = budget.patience is not None and generation - last_gain >= budget.patience
            if (callback and callback(self.evaluations)) or stalled or len(evaluations) < asked:
                break
            generation += 1

    def _run_generation(
        self, candidates: list[Candidate], generation: int, deadline: float | None
    ) -> list[Evaluation]:
        if deadline is None:
            return self._evaluate(candidates, generation)
        evaluations: list[Evaluation] = []
        while len(evaluations) < len(candidates):
            started = time.monotonic()
            if (self.evaluations or evaluations) and started + self._seconds_each > deadline:
                break
            # Start only what would end in time even at a third of the latest pace.
            count = (deadline - started) / (3 * self._seconds_each) if self._seconds_each else 1
            piece = candidates[len(evaluations) :][: max(1, int(count))]
            trained = len(self._journal.fold_scores)
            evaluations += self._evaluate(piece, generation)
            if len(self._journal.fold_scores) > trained:
                self._seconds_each = (time.monotonic() - started) / len(piece)
        return evaluations

    def _evaluate(
        self, candidates: list[Candidate], generation: int, race: bool = True
    ) -> list[Evaluation]:
        folds = list(range(self.evaluator.n_folds))
        first = folds[: (len(folds) + 1) // 3]
        rest = folds[len(first) :] + [ALL_ROWS] * self.strategy.needs_reliance
        fold_scores: list[dict[int, FoldScore]] = [{} for _ in candidates]
        kept = list(range(len(candidates)))
        leaders = self.ranked()[:_RACE_LEADERS] if race and self.strategy.races and first else []
        if len(leaders) == _RACE_LEADERS:
            self._score_on(candidates, kept, first, fold_scores)
            bar = min(self._fitness_on(o.candidate, o.fold_scores, first)[0] for o in leaders)
            kept = [
                i for i in kept if self._fitness_on(candidates[i], fold_scores[i], first)[0] >= bar
            ]
            self._score_on(candidates, kept, rest, fold_scores)
        else:
            self._score_on(candidates, kept, first + rest, fold_scores)
        evaluations = []
        for index, (candidate, tried) in enumerate(zip(candidates, fold_scores, strict=True)):
            fitness, metrics = self._fitness_on(candidate, tried, folds if index in kept else first)
            fitness = fitness if index in kept else -math.inf
            evaluations.append(Evaluation(candidate, fitness, metrics, tried, generation))
        return evaluations

    def _fitness_on(
        self, candidate: Candidate, fold_scores: dict[int, FoldScore], folds: list[int]
    ) -> tuple[float, dict[str, float]]:
        names = fold_scores[folds[0]].metrics
        metrics = {n: sum(fold_scores[f].metrics[n] for f in folds) / len(folds) for n in names}
        return self.fitness(metrics, candidate.size, self.space.n_inputs), metrics

    def _score_on(
        self,
        candidates: list[Candidate],
        kept: list[int],
        folds: list[int],
        fold_scores: list[dict[int, FoldScore]],
    ) -> None:
        """Fill in the kept candidates' scores on some folds, training what the journal lacks."""
        keys = {(i, fold): fold_score_key(candidates[i], fold) for fold in folds for i in kept}
        known = self._journal.fold_scores
        batches = []
        for fold in folds:
            new = {keys[i, fold]: candidates[i] for i in kept if keys[i, fold] not in known}
            names, pending = list(new), list(new.values())
            for batch in self.evaluator.batches(pending, fold):
                batches.append(([names[i] for i in batch], [pending[i] for i in batch], fold))
        results = self.workers.spread(_evaluate_batch, self.evaluator, batches)
        for (names, _, _), done in zip(batches, results, strict=True):
            self._journal.record(dict(zip(names, done, strict=True)))
        for (index, fold), key in keys.items():
            fold_scores[index][fold] = known[key]
        self._used.update(keys.values())


def _evaluate_batch(
    evaluator: Evaluator, batch: tuple[list[str], list[Candidate], int]
) -> list[FoldScore]:
    return evaluator.evaluate(*batch[1:])
