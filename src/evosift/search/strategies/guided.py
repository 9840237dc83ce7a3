"""The default strategy: evolution that drops and adds inputs by how much models use them."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import numpy as np

from evosift.search.contracts import ALL_ROWS, Candidate, Evaluation
from evosift.search.genes import varies
from evosift.search.space import SearchSpace, Settings
from evosift.search.strategies.base import Strategy

GENERATION = 10
"""One child of each entry in ``_operators``."""
_ELITE = 8
"""Parents come from this many of the best. The operators' rates were set on the quality suite."""
_TINY = 1e-9


class Guided(Strategy):
    """Evolve mask and settings together, starting from every input and from short lists.

    A genome has a mask for each fold, and last one for the fit on all rows. An operator takes the
    same step for each from that fold's own reliance, so no fold's mask has seen the rows that
    score it, and a smaller mask wins only if selecting really helps.
    """

    races = True
    needs_reliance = True

    def __init__(self, space: SearchSpace, rng: np.random.Generator) -> None:
        super().__init__(space, rng)
        self._archive: list[Evaluation] = []
        self._asked: set[tuple[bytes, str]] = set()
        self._reliance: dict[Evaluation, np.ndarray] = {}
        self._mean_reliance = np.zeros(0)
        self._first_genes: list[Settings] = []

    def ask(self) -> list[Candidate]:
        if not self._first_genes:
            return self._first_generation()
        if not self._archive:
            return self._distinct(self._random_candidate() for _ in range(GENERATION))
        self._mean_reliance = self._average_reliance()
        operators = self._operators()
        children: list[Candidate] = []
        for attempt in range(20 * GENERATION):
            children += self._distinct([operators[attempt % len(operators)]()])
            if len(children) == GENERATION:
                break
        return children

    def tell(self, evaluations: Sequence[Evaluation]) -> None:
        for evaluation in evaluations:
            if evaluation.is_complete:
                self._archive.append(evaluation)
                self._reliance[evaluation] = self._reliance_by_fold(evaluation)
        self._archive.sort(key=lambda evaluation: -evaluation.fitness)

    def adopt(self, evaluations: Sequence[Evaluation]) -> list[Candidate]:
        """Go on from another guided search, and return the starts under the cap that it lacks."""
        self._distinct(each.candidate for each in evaluations)
        self.tell(evaluations)
        return [each for each in self._first_generation() if each.size <= self.space.cap]

    def choose(self, ranked: Sequence[Evaluation]) -> None:
        return None

    def _first_generation(self) -> list[Candidate]:
        space = self.space
        starts = [{**space.sample_settings(self.rng), **start} for start in space.starts]
        starts += [space.sample_settings(self.rng) for _ in range(GENERATION - len(starts))]
        self._first_genes = list(starts)
        first = [self._child(m[None], {**starts[0], **genes}) for m, genes in space.proposals]
        quick = [{**starts[0], **start} for start in space.quick_starts]
        masks = [space.full_mask, *map(space.mask_around, space.families if space.selects else ())]
        kinds = [
            [self._child(space.full_mask[None], start) for start in starts],
            [self._child(mask[None], start) for start in quick for mask in masks],
            [self._child(mask[None], start) for start in starts[:2] for mask in masks[1:]],
            self._starting_lists([starts[0] | {**start} for start in space.list_starts or [{}]]),
        ]
        # In turns, so that a small budget tries some of each kind.
        first += [each for turn in zip_longest(*kinds) for each in turn if each is not None]
        return self._distinct(first)

    def _starting_lists(self, starts: list[Settings]) -> list[Candidate]:
        """Try the top of each cheap ranking, and shorter lists from the first."""
        rankings, size = self.space.rankings, self.space.list_size
        lists = [(merits, size, start) for start in starts for merits in rankings]
        shorter = sorted({size // 2, size // 3, size // 5, 1} - {0, size}, reverse=True)
        lists += [(merits, k, starts[0]) for merits in rankings[:1] for k in shorter]
        return [
            self._child(np.array([self.space.best_mask(fold, k) for fold in merits]), start)
            for merits, k, start in lists
        ]

    def _random_candidate(self) -> Candidate:
        return self._child(self.space.full_mask[None], self.space.sample_settings(self.rng))

    def _operators(self) -> list[Any]:
        if not self.space.selects:
            return [self._tune, self._tune, self._blend, self._tune, self._random_candidate]
        if not self._eligible():
            return [self._prune, self._cut]
        if self.space.cap < self.space.n_inputs:  # no model of all inputs can be chosen
            return [self._cut, self._restart, self._grow, self._tune, self._blend, self._prune]
        return [
            *(self._prune, self._tune_full, self._cut, self._tune, self._restart),
            *(self._grow, self._tune_full, self._cut, self._tune, self._blend),
        ]

    def _distinct(self, candidates: Any) -> list[Candidate]:
        fresh = []
        for candidate in candidates:
            key = np.packbits(_masks_of(candidate)).tobytes(), repr(candidate.settings)
            if key not in self._asked:
                self._asked.add(key)
                fresh.append(candidate)
        return fresh

    def _child(self, by_fold: np.ndarray, genes: Settings) -> Candidate:
        shared = (by_fold == by_fold[-1]).all()
        return self.space.decode(
            by_fold[-1], genes, fold_masks=None if shared else by_fold[:-1], genome=genes
        )

    # Parents

    def _eligible(self) -> list[Evaluation]:
        return [each for each in self._archive if each.size <= self.space.cap]

    def _full(self) -> list[Evaluation]:
        return [each for each in self._archive if each.size == self.space.n_inputs]

    def _pick(self, ranked: list[Evaluation]) -> Evaluation:
        """Pick by rank, so that only the order of fitness matters, not its sign or scale."""
        elite = (ranked or self._archive)[:_ELITE]
        return elite[int(len(elite) * self.rng.random() ** 3)]

    # What is known about the inputs

    def _reliance_by_fold(self, evaluation: Evaluation) -> np.ndarray:
        """Return reliance (folds + 1, inputs), scaled so that each fold's largest is 1."""
        folds = [*range(len(evaluation.fold_scores) - 1), ALL_ROWS]
        reliance = np.array([evaluation.fold_scores[fold].reliance for fold in folds], np.float64)
        reliance /= reliance.max(axis=1, keepdims=True) + _TINY
        # The final mask is never scored, so it may use the folds' reliance, which steadies it.
        reliance[-1] = (reliance[-1] + reliance[:-1].mean(axis=0)) / 2 * evaluation.candidate.mask
        return reliance

    def _average_reliance(self) -> np.ndarray:
        """Average each input's reliance over the better models that had it, fold by fold."""
        leaders = {*self._archive[:_ELITE], *self._full()[:3]}
        ordered = [each for each in self._archive if each in leaders]
        had = sum(_masks_of(evaluation.candidate).astype(float) for evaluation in ordered)
        return sum(self._reliance[evaluation] for evaluation in ordered) / np.maximum(had, 1)

    def _priority(self, parent: Evaluation) -> np.ndarray:
        own = self.rng.uniform(0.3, 1)
        return own * self._reliance[parent] + (1 - own) * self._mean_reliance + _TINY

    def _noise(self, strength: float) -> np.ndarray:
        return np.exp(self.rng.normal(0, strength, self.space.n_inputs))

    def _masks(self, priority: np.ndarray, sizes: Any) -> np.ndarray:
        """Keep each fold's best inputs. The final mask follows the folds, which were scored."""
        sizes = np.broadcast_to(sizes, len(priority))[:-1]
        folds = np.array([*map(self.space.best_mask, priority[:-1], sizes, strict=True)])
        agreed, size = folds.mean(axis=0) > 2 / 3, int(np.ceil(np.median(sizes)))
        return np.vstack(
            [folds, self.space.best_mask(priority[-1] + agreed * priority.max(), size)]
        )

    # Operators

    def _mutate(self, genes: Settings, at_least: int = 1) -> Settings:
        names = [name for name, gene in self.space.genes.items() if varies(gene)]
        count = min(len(names), at_least + self.rng.poisson(0.8))
        chosen = [names[index] for index in self.rng.permutation(len(names))[:count]]
        return {**genes, **{n: self.space.genes[n].nudge(genes[n], self.rng) for n in chosen}}

    def _tune(self, parent: Evaluation | None = None) -> Candidate:
        candidate = (parent or self._pick(self._eligible())).candidate
        genes = {name: candidate.genome[name] for name in self.space.genes}  # so, no quick start
        return self._child(_masks_of(candidate), self._mutate(genes))

    def _tune_full(self) -> Candidate:
        return self._tune(self._pick(self._full()))

    def _restart(self) -> Candidate:
        """Give a good mask a start's settings: those that found it are often too strict."""
        start = self._first_genes[self.rng.integers(len(self._first_genes))]
        return self._child(_masks_of(self._pick(self._eligible()).candidate), start)

    def _genes_for_fewer_inputs(self, parent: Evaluation) -> Settings:
        """Inherit from the parent or a leader, or take the start with the loosest settings."""
        draw = self.rng.random()
        if draw < 1 / 3:
            return self._first_genes[-1]
        donor = parent if draw < 2 / 3 else self._pick(self._eligible())
        return self._mutate(donor.candidate.genome, 0)

    def _prune(self) -> Candidate:
        """Keep a random share of the parent's inputs: those it leaned on most, give or take."""
        parent = self._pick(self._archive)
        by_fold = _masks_of(parent.candidate)
        share = parent.size ** -self.rng.uniform(0.03, 0.5)
        priority = self._priority(parent) * self._noise(self.rng.uniform(0, 0.3)) * by_fold
        masks = self._masks(priority, (by_fold.sum(axis=1) * share).astype(int))
        return self._child(masks, self._genes_for_fewer_inputs(parent))

    def _cut(self) -> Candidate:
        """Drop whatever the parent hardly used, which finds a clear-cut set in one step."""
        parent = self._pick(self._archive)
        priority = self._priority(parent) * _masks_of(parent.candidate)
        floor = 0.5 * 0.04 ** self.rng.random() * priority.max(axis=1, keepdims=True)
        masks = self._masks(priority, [*map(self.space.size_around, priority >= floor)])
        return self._child(masks, self._genes_for_fewer_inputs(parent))

    def _grow(self) -> Candidate:
        """Add back inputs that other models leaned on. At the cap, they replace the least used."""
        parent = self._pick(self._eligible())
        by_fold = _masks_of(parent.candidate)
        extra = 1 + int(parent.size * self.rng.random() ** 2)
        priority = (
            self._mean_reliance * self._noise(0.3) + by_fold * (parent.size < self.space.cap) * 10
        )
        masks = self._masks(priority, by_fold.sum(axis=1) + extra)
        return self._child(masks, self._mutate(parent.candidate.genome, 0))

    def _blend(self) -> Candidate:
        """Unite two good masks, and take each setting from one parent or the other."""
        first, second = (self._pick(self._eligible()).candidate for _ in range(2))
        genes = {
            name: (first if self.rng.random() < 0.5 else second).genome[name]
            for name in self.space.genes
        }
        by_fold = _masks_of(first) | _masks_of(second)
        return self._child(self._masks(self._mean_reliance + by_fold, by_fold.sum(axis=1)), genes)


def _masks_of(candidate: Candidate) -> np.ndarray:
    """Return masks (folds + 1, inputs), or (1, inputs) where every fold has the same."""
    if candidate.fold_masks is None:
        return candidate.mask[None]
    return np.vstack([candidate.fold_masks, candidate.mask])
