"""Zheng's algorithm: mask and settings on one string of bits, and a consensus at the end."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from evosift.search.contracts import Candidate, Evaluation
from evosift.search.genes import Choice, Ordered, levels, position_of
from evosift.search.space import SearchSpace, Settings
from evosift.search.strategies import common, operators
from evosift.search.strategies.generational import Generational
from evosift.search.strategies.operators import Chromosome

# A field of zeros counts as 1, since a network needs a unit, a rate and an epoch.
CHROMOSOME = {
    "hidden": Ordered([max(1, code) for code in range(2**4)]),
    "learning_rate": Ordered([max(1, code) / 100 for code in range(2**6)]),
    "epochs": Ordered([max(1, code) for code in range(2**9)]),
    # The paper leaves these open.
    "activation": Choice(("relu",)),
    "optimizer": Choice(("sgd",)),
    "batch_size": Choice((None,)),
    "momentum": Choice((0.0,)),
    "weight_decay": Choice((0.0,)),
}
EARLIER_NETWORK = {"hidden": 10, "learning_rate": 0.22, "epochs": 120}
"""His earlier paper's width, a third of his 360 epochs, and the only rate that he reports."""

_BIT_RATE = 0.02  # his Table 2
_LEVELS_OF_A_RANGE = 64  # six bits, as his learning rate has


class Zheng(Generational):
    """Section 2.2. Each setting is the Gray code of its place among its gene's values."""

    population, generations = 50, 100
    crossover, crossover_rate = operators.two_point, 0.8
    net_genes, net_start = CHROMOSOME, EARLIER_NETWORK
    fitness = dict.fromkeys(("classification", "regression"), {"skill": 1.0})  # noqa: RUF024

    def __init__(self, space: SearchSpace, rng: np.random.Generator) -> None:
        super().__init__(space, rng, space.selects)
        self._values = {name: levels(g, _LEVELS_OF_A_RANGE) for name, g in space.genes.items()}
        self._widths = {name: (len(v) - 1).bit_length() for name, v in self._values.items()}

    def write(self, settings: Settings) -> Chromosome:
        tail: Chromosome = ()
        for name, values in self._values.items():
            place, width = position_of(settings[name], values), self._widths[name]
            tail += operators.to_gray(-(-(place << width) // len(values)), width)
        return tail

    def read(self, tail: Chromosome) -> Settings:
        settings, start = {}, 0
        for name, values in self._values.items():
            width = self._widths[name]
            code = operators.from_gray(tail[start : start + width])
            settings[name] = values[code * len(values) >> width]
            start += width
        return settings

    def select(self, fitness: np.ndarray, count: int) -> np.ndarray:
        return operators.by_rank(fitness, count, self.rng)

    def mutate(self, chromosome: Chromosome) -> Chromosome:
        return operators.flip_bits(chromosome, _BIT_RATE, self.rng)

    def choose(self, ranked: Sequence[Evaluation]) -> Candidate:
        """Section 3.2: the inputs of most of the last generation, and its commonest settings."""
        if not self.latest or not self.latest[0].generation:
            return ranked[0].candidate  # a first generation is random, and agrees on nothing
        last = [evaluation.candidate for evaluation in self.latest]
        shares = np.mean([candidate.mask for candidate in last], axis=0)
        mask = self.space.best_mask(shares, int((shares > 0.5).sum()))
        settings = {}
        for name in self._values:
            values = [candidate.settings[name] for candidate in last]
            counts = Counter(map(repr, values))
            settings[name] = values[int(np.argmax([counts[repr(value)] for value in values]))]
        return common.candidate_at(self.space, mask if self.n_bits else last[0].mask, settings)
