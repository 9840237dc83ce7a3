"""Hill's evolutionary algorithms: EA1 and EA2 tune settings, and GA1 and GA2 select inputs."""

from typing import ClassVar

import numpy as np
from scipy import stats

from evosift.search.genes import Choice, Distribution, Gene, Ordered, varies
from evosift.search.space import SearchSpace, Settings
from evosift.search.strategies import common, operators
from evosift.search.strategies.generational import Generational
from evosift.search.strategies.operators import Chromosome

_RATES = Ordered([float(f"{r}e{q}") for q in range(-9, 0) for r in range(1, 10)])
TABLE_2: dict[str, Gene] = {
    "batch_size": Choice((100, 200, 1000, None)),
    "epochs": Ordered(range(100, 301, 50)),
    "hidden": Ordered(range(10, 51)),
    "activation": Choice(("sigmoid", "relu")),
    "optimizer": Choice(("adam", "sgd")),
    "learning_rate": _RATES,
    "weight_decay": _RATES,
    "momentum": Distribution(stats.beta(10, 2)),
}
USUAL_SETTINGS = {
    "batch_size": 100,
    "epochs": 200,
    "hidden": 20,
    "activation": "relu",
    "optimizer": "adam",
    "learning_rate": 1e-3,
    "weight_decay": 1e-4,
    "momentum": 0.9,
}
# The paper has no regression. There, skill is R² and stands in for accuracy and AUC alike.
BY_ACCURACY = {"classification": {"accuracy": 1.0}, "regression": {"skill": 1.0}}  # equation 3
WITH_AUC = BY_ACCURACY | {"classification": {"accuracy": 1.0, "auc": 1.0}}  # equations 4 and 8
WITH_SIZE = {  # 1 minus equation 9
    "classification": {"accuracy": 0.5, "auc": 0.5, "size": -0.3},
    "regression": {"skill": 1.0, "size": -0.3},
}

_GENE_RATE = 0.1  # section 2.3
_BIT_RATE = 0.05  # the paper gives none, and this is the rate in DEAP's examples


class _ValueEncoded(Generational):
    """The tail holds each setting's own value. Settings in ``fixed`` are no part of it."""

    generations = 200
    tournament_size: ClassVar[int]
    mutation_rate: ClassVar[float]

    def __init__(
        self, space: SearchSpace, rng: np.random.Generator, selects: bool, fixed: Settings
    ) -> None:
        super().__init__(space, rng, selects)
        single = {n: g.sample(rng) for n, g in space.genes.items() if not varies(g)}
        self._fixed = {**single, **fixed}
        self._genes = {name: g for name, g in space.genes.items() if name not in self._fixed}

    def write(self, settings: Settings) -> Chromosome:
        return tuple(settings[name] for name in self._genes)

    def read(self, tail: Chromosome) -> Settings:
        return self._fixed | dict(zip(self._genes, tail, strict=True))

    def select(self, fitness: np.ndarray, count: int) -> np.ndarray:
        return operators.tournament(fitness, count, self.tournament_size, self.rng)

    def mutate(self, chromosome: Chromosome) -> Chromosome:
        if self.rng.random() >= self.mutation_rate:
            return chromosome
        bits, tail = chromosome[: self.n_bits], chromosome[self.n_bits :]
        bit_rate = max(_BIT_RATE, 1 / max(2, len(bits)))  # short masks must change too
        bits = operators.flip_bits(bits, bit_rate, self.rng)
        return bits + operators.redraw(tail, list(self._genes.values()), _GENE_RATE, self.rng)


class EA1(_ValueEncoded):
    """Section 2.3: evolve the settings for accuracy."""

    population, tournament_size, elitist = 6, 3, True
    crossover, crossover_rate, mutation_rate = operators.one_point, 0.7, 0.2
    net_genes, net_start, fitness = TABLE_2, USUAL_SETTINGS, BY_ACCURACY

    def __init__(self, space: SearchSpace, rng: np.random.Generator) -> None:
        super().__init__(space, rng, common.must_select(space), {})


class EA2(EA1):
    """The same, for accuracy plus AUC."""

    fitness = WITH_AUC


class GA1(_ValueEncoded):
    """Section 2.4: evolve the mask for accuracy plus AUC.

    Settings stay at the user's first starting point or at sensible values. Any that have neither,
    such as those that the user lists in a space, evolve with the mask.
    """

    population, tournament_size = 10, 4
    crossover, crossover_rate, mutation_rate = operators.two_point, 0.8, 0.1
    fitness = WITH_AUC

    def __init__(self, space: SearchSpace, rng: np.random.Generator) -> None:
        proposed = space.proposals[0][1] if space.proposals else {}
        fixed = {**common.sensible_settings(space), **proposed}
        super().__init__(space, rng, space.selects, fixed if space.selects else {})


class GA2(GA1):
    """The same, less a penalty on the share of inputs used."""

    fitness = WITH_SIZE
