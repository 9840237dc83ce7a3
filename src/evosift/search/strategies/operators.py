"""Selection, crossover and mutation. Each leaves its arguments alone."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.stats import rankdata

from evosift.search.genes import Gene, varies

Chromosome = tuple[Any, ...]
Crossover = Callable[[Chromosome, Chromosome, np.random.Generator], tuple[Chromosome, Chromosome]]


def tournament(fitness: np.ndarray, count: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """Pick ``count`` winners, each the fittest of ``size`` drawn with replacement."""
    entrants = rng.integers(len(fitness), size=(count, size))
    return entrants[np.arange(count), fitness[entrants].argmax(axis=1)]


def by_rank(fitness: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Pick ``count`` in proportion to rank, the least fit having rank 1. Ties share theirs."""
    ranks = rankdata(fitness)
    return rng.choice(len(fitness), count, p=ranks / ranks.sum())


def _swap(a: Chromosome, b: Chromosome, start: int, stop: int) -> tuple[Chromosome, Chromosome]:
    return a[:start] + b[start:stop] + a[stop:], b[:start] + a[start:stop] + b[stop:]


def one_point(
    a: Chromosome, b: Chromosome, rng: np.random.Generator
) -> tuple[Chromosome, Chromosome]:
    """Swap the tails after a cut."""
    return (a, b) if len(a) < 2 else _swap(a, b, int(rng.integers(1, len(a))), len(a))


def two_point(
    a: Chromosome, b: Chromosome, rng: np.random.Generator
) -> tuple[Chromosome, Chromosome]:
    """Swap what lies between two different cuts. The second may fall at the very end."""
    if len(a) < 2:
        return a, b
    return _swap(a, b, *sorted(1 + rng.choice(len(a), 2, replace=False)))


def cross_neighbours(
    parents: Sequence[Chromosome], crossover: Crossover, rate: float, rng: np.random.Generator
) -> list[Chromosome]:
    """Cross the first with the second, the third with the fourth, and so on, each at ``rate``."""
    children = list(parents)
    for at in range(0, len(children) - 1, 2):
        if rng.random() < rate:
            children[at : at + 2] = crossover(children[at], children[at + 1], rng)
    return children


def flip_bits(bits: Chromosome, rate: float, rng: np.random.Generator) -> Chromosome:
    """Flip each bit at ``rate``."""
    return tuple((np.array(bits, bool) ^ (rng.random(len(bits)) < rate)).tolist())


def redraw(
    values: Chromosome, genes: Sequence[Gene], rate: float, rng: np.random.Generator
) -> Chromosome:
    """Draw each value anew from its gene at ``rate``, and change at least one (Hill, 2.3)."""
    free = np.flatnonzero([varies(gene) for gene in genes])
    if not len(free):
        return values
    chosen = free[rng.random(len(free)) < rate]
    changed = list(values)
    for at in chosen.tolist() or [int(rng.choice(free))]:
        for _ in range(20):  # until it differs
            changed[at] = genes[at].sample(rng)
            if repr(changed[at]) != repr(values[at]):
                break
    return tuple(changed)


def to_gray(number: int, length: int) -> Chromosome:
    """Return a number's Gray code, highest bit first. Neighbouring numbers differ in one bit."""
    code = number ^ (number >> 1)
    return tuple(bool(code >> shift & 1) for shift in reversed(range(length)))


def from_gray(bits: Chromosome) -> int:
    """Return the number that a Gray code stands for."""
    number = 0
    for bit in bits:
        number = number << 1 | (number & 1) ^ bit
    return number
