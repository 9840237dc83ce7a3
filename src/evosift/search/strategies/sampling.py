"""Strategies that learn nothing from evaluations: the grid, and random search."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np

from evosift.errors import EvosiftError
from evosift.search.contracts import Candidate, Evaluation
from evosift.search.genes import Choice, levels
from evosift.search.space import SearchSpace, Settings
from evosift.search.strategies import common
from evosift.search.strategies.base import Strategy
from evosift.search.strategies.hill import BY_ACCURACY

TABLE_1 = {
    "batch_size": Choice((None, 100)),
    "epochs": Choice((100, 200, 300)),
    "hidden": Choice((10, 20, 50)),
    "activation": Choice(("sigmoid", "relu")),
    "optimizer": Choice(("adam", "sgd")),
    "learning_rate": Choice((3e-4, 1e-3)),
    "weight_decay": Choice((0.01, 1e-10)),
    "momentum": Choice((0.5, 0.9)),
}

MAX_GRID = 1_000_000
_LEVELS_OF_A_RANGE = 3
"""The most that Table 1 has for a setting."""


class _Sampling(Strategy):
    """Asks for the user's starting points, then for each of ``points``, but for nothing twice."""

    batch = 10

    def __init__(self, space: SearchSpace, rng: np.random.Generator) -> None:
        super().__init__(space, rng)
        self._points = chain(common.proposed(space, rng), self.points())
        self._is_new = common.Unasked()

    def points(self) -> Iterator[common.Point]:
        """Yield the points to try, in order."""
        raise NotImplementedError

    def ask(self) -> list[Candidate]:
        generation: list[Candidate] = []
        while len(generation) < self.batch:
            points = islice(self._points, 500)  # so many repeats mean that the space has run out
            candidates = (common.candidate_at(self.space, *point) for point in points)
            if (fresh := next(filter(self._is_new, candidates), None)) is None:
                break
            generation.append(fresh)
        return generation

    def tell(self, evaluations: Sequence[Evaluation]) -> None:
        pass


class RandomSearch(_Sampling):
    """Draw every setting from its gene, and a mask whose density is itself drawn at random."""

    def points(self) -> Iterator[common.Point]:
        space, rng = self.space, self.rng
        while True:
            share = rng.random() * min(1, 2 * space.cap / space.n_inputs)
            mask = common.random_mask(space, share, rng) if space.selects else space.full_mask
            yield mask, space.sample_settings(rng)


class Grid(_Sampling):
    """Hill's baseline: every combination of settings. A range stands for three of its values.

    The order is random, so that a smaller budget is a fair sample of the grid. Where masks must be
    searched, each point has a random one, and the grid repeats while the budget lasts.
    """

    batch = 36
    net_genes, fitness = TABLE_1, BY_ACCURACY

    def __init__(self, space: SearchSpace, rng: np.random.Generator) -> None:
        super().__init__(space, rng)
        self._values = {name: levels(g, _LEVELS_OF_A_RANGE) for name, g in space.genes.items()}
        size = math.prod(map(len, self._values.values()))
        if size > MAX_GRID:
            raise EvosiftError(
                f"This grid has {size:,} points, and the limit is {MAX_GRID:,}. List fewer "
                "values, or use the strategy 'random'."
            )
        self._selects = common.must_select(space)
        self.default_candidates = max(size, 200 * self._selects) + len(space.proposals)

    def points(self) -> Iterator[common.Point]:
        space = self.space
        # Points that differ only in epochs stand together, because they can share one training.
        lengths = [{"epochs": epochs} for epochs in self._values.get("epochs", ())] or [{}]
        while True:
            for settings in self._other_settings():
                mask = common.random_mask(space, 0.5, self.rng) if self._selects else None
                for length in lengths:
                    yield space.full_mask if mask is None else mask, {**settings, **length}
            if not self._selects:
                return

    def _other_settings(self) -> Iterator[Settings]:
        values = {name: each for name, each in self._values.items() if name != "epochs"}
        for number in self.rng.permutation(math.prod(map(len, values.values()))).tolist():
            settings = {}
            for name, each in values.items():
                number, place = divmod(number, len(each))
                settings[name] = each[place]
            yield settings
