"""The simple generational loop of both papers: select, cross neighbours, mutate."""

from collections.abc import Sequence
from itertools import islice
from typing import ClassVar

import numpy as np

from evosift.search.contracts import Candidate, Evaluation
from evosift.search.space import SearchSpace, Settings
from evosift.search.strategies import common
from evosift.search.strategies.base import Strategy
from evosift.search.strategies.operators import Chromosome, Crossover, cross_neighbours


class Generational(Strategy):
    """A chromosome is a bit for each locus, if masks are searched, and then a *tail* of settings.

    A mask that breaks the user's rules is repaired, and its chromosome inherits the repair.
    """

    population: ClassVar[int]
    generations: ClassVar[int]
    crossover: ClassVar[Crossover]
    crossover_rate: ClassVar[float]
    elitist: ClassVar[bool] = False
    """Whether the best candidate so far passes unchanged into each generation."""

    def __init__(self, space: SearchSpace, rng: np.random.Generator, selects: bool) -> None:
        super().__init__(space, rng)
        self.default_candidates = self.population * self.generations
        self.n_bits = space.n_loci if selects else 0
        self.latest: Sequence[Evaluation] = ()

    def write(self, settings: Settings) -> Chromosome:
        """Return the tail that stands for some settings."""
        raise NotImplementedError

    def read(self, tail: Chromosome) -> Settings:
        """Return the settings that a tail stands for."""
        raise NotImplementedError

    def select(self, fitness: np.ndarray, count: int) -> np.ndarray:
        """Pick parents, by position."""
        raise NotImplementedError

    def mutate(self, chromosome: Chromosome) -> Chromosome:
        """Return a child's chromosome, perhaps changed."""
        raise NotImplementedError

    def ask(self) -> list[Candidate]:
        return [self._decode(each) for each in (self._breed() if self.latest else self._found())]

    def tell(self, evaluations: Sequence[Evaluation]) -> None:
        self.latest = evaluations

    def _found(self) -> list[Chromosome]:
        space, rng = self.space, self.rng
        count = max(self.population, len(space.proposals))
        points = list(islice(common.around_proposals(space, rng), count)) or [
            (common.random_mask(space, 0.5, rng), space.sample_settings(rng)) for _ in range(count)
        ]
        return [self._bits(mask) + self.write(settings) for mask, settings in points]

    def _breed(self) -> list[Chromosome]:
        genomes = [evaluation.candidate.genome for evaluation in self.latest]
        fitness = np.array([evaluation.fitness for evaluation in self.latest])
        if np.isneginf(fitness).all():
            return self._found()
        elite = [genomes[fitness.argmax()]] if self.elitist else []
        parents = [genomes[at] for at in self.select(fitness, self.population - len(elite))]
        children = cross_neighbours(parents, type(self).crossover, self.crossover_rate, self.rng)
        return elite + [self.mutate(child) for child in children]

    def _bits(self, mask: np.ndarray) -> Chromosome:
        return tuple(common.bits_of(self.space, mask).tolist()) if self.n_bits else ()

    def _decode(self, chromosome: Chromosome) -> Candidate:
        bits, tail = chromosome[: self.n_bits], chromosome[self.n_bits :]
        mask = self.space.mask_of(np.array(bits), self.rng) if bits else self.space.full_mask
        return common.candidate_at(self.space, mask, self.read(tail), self._bits(mask) + tail)
