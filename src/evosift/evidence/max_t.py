"""Rank statistics of every input under every shuffle, which are matrix products."""

from typing import NamedTuple

import numpy as np
from scipy import sparse, stats

from evosift.evidence.rank_design import Design, Parts
from evosift.evidence.shuffling import shuffled_within
from evosift.measures.request import blocks
from evosift.tables.splits import sample_of
from evosift.workers import checkpoint

_MOST_WHITENED = 300


class Tested(NamedTuple):
    """The p-value that anything goes with the outcome, and each test's own and family-wise one."""

    overall: float
    p: np.ndarray
    p_adjusted: np.ndarray


def _by_person(design: Design, x: Parts, y: Parts) -> np.ndarray:
    """Return what each changing person adds to each product, (outputs, people, columns)."""
    own = np.unique(design.changers, return_inverse=True)[1]
    shape, places = (own.max(initial=-1) + 1, len(own)), (own, np.arange(len(own)))
    sums = [sparse.csr_array((each, places), shape) @ x.within for each in y.within.T]
    return np.array(sums, np.float32)


def products(design: Design, x: Parts, y: Parts) -> tuple[np.ndarray, np.ndarray]:
    """Return the products (outputs, columns), and their exact spread over shuffles."""
    sizes, own = np.bincount(design.site), _by_person(design, x, y)
    sites = sparse.csr_array((np.ones(len(design.site)), (design.site, range(len(design.site)))))
    variance = (sites @ y.between**2 / np.maximum(sizes - 1, 1)[:, None]).T @ (sites @ x.between**2)
    if design.known is not None:
        free = len(design.site) - len(sizes)
        variance *= free / max(free - design.known.between.shape[1], 1)
    return y.between.T @ x.between + own.sum(axis=1), np.sqrt(variance + (own**2).sum(axis=1))


class Shuffles:
    """The outcome as it is, which comes first, and ``count`` times shuffled."""

    def __init__(self, design: Design, y: Parts, count: int, rng: np.random.Generator) -> None:
        self._design, self._y, people = design, y, len(design.site)
        orders = shuffled_within(design.site, count + 1, rng)
        if design.carry_over is not None:
            orders = (np.arange(people) + rng.integers(people, size=(count + 1, 1))) % people
        orders[0] = np.arange(people)
        between = y.between.T.astype(np.float32)[:, orders]  # (outputs, shuffles, people)
        if design.known is not None:  # Freedman and Lane (1983)
            basis = design.known.between.astype(np.float32)
            between -= between @ basis @ basis.T
            lengths = np.linalg.norm(between, axis=2, keepdims=True)
            between *= lengths[:, :1] / np.maximum(lengths, 1e-9)
        self._between = between
        changers = len(np.unique(design.changers))
        self._signs = rng.choice(np.array([-1, 1], np.float32), (count + 1, changers))
        self._signs[0] = 1

    def standardised(self, x: Parts) -> np.ndarray:
        """Return z for each (output, shuffle, column)."""
        found = self._between @ x.between
        if self._signs.size:
            found += self._signs @ _by_person(self._design, x, self._y)
        spread = products(self._design, x, self._y)[1][:, None]
        if self._design.carry_over is not None:  # rotations vary more than permutations
            spread = np.maximum(spread, np.sqrt((found**2).mean(axis=1, keepdims=True)))
        found *= (1 / np.where(spread > 1e-6, spread, np.inf)).astype(np.float32)
        return found


def max_t(
    design: Design, x: Parts, y: Parts, tests: np.ndarray, rng: np.random.Generator
) -> Tested:
    """Test by step-down max-T (Westfall and Young 1993).

    ``tests`` numbers the columns of ``x``. Those of one test, and those of ``y``, are orthonormal.
    """
    outputs, widths = y.between.shape[1], np.bincount(tests)
    cells = outputs * len(design.site)
    count = int(np.clip(min(2e7 / cells, 1e11 / (cells * len(tests))), 199, 4999))
    shuffles, degrees = Shuffles(design, y, count, rng), widths * outputs
    product, spread = products(design, x, y)
    rough = np.bincount(
        tests, ((product / np.where(spread > 1e-6, spread, np.inf)) ** 2).sum(axis=0)
    )
    order = np.argsort(_comparable(rough, degrees, degrees.min()), kind="stable")
    columns = np.argsort(np.argsort(order)[tests], kind="stable")
    edges = np.append(0, np.cumsum(widths[order]))
    p, p_adjusted, (squares, fourths, largest) = *np.ones((2, len(order))), np.zeros((3, count + 1))
    for block in blocks(len(order), outputs * count, 2**21):
        checkpoint()
        some, bounds = order[block], edges[block.start : block.stop + 1]
        z = shuffles.standardised(x.take(columns[bounds[0] : bounds[-1]]))
        chi2 = np.einsum("ksc,ksc->sc", z, z)
        if len(some) < chi2.shape[1]:
            chi2 = np.add.reduceat(chi2, bounds[:-1] - bounds[0], axis=1)
        # The rank test's own distribution reaches below 1 / count, but fails on very rare values.
        beaten = (chi2[1:] >= chi2[0] * (1 - 1e-5)).sum(axis=0)
        p[some] = np.maximum(
            stats.chi2.sf(chi2[0], degrees[some]), (beaten - 3 * beaten**0.5) / count
        )
        chi2 = _comparable(chi2, degrees[some], degrees.min())
        squares += chi2.sum(axis=1)
        fourths += np.einsum("sc,sc->s", chi2, chi2)
        running = np.maximum(
            np.maximum.accumulate(chi2, axis=1), largest[:, None].astype(np.float32)
        )
        p_adjusted[some], largest = (running >= chi2[0] * (1 - 1e-5)).mean(axis=0), running[:, -1]
    p_adjusted[order[::-1]] = np.maximum.accumulate(p_adjusted[order[::-1]])
    whitened = _whitened(shuffles.standardised(x.take(sample_of(len(tests), _MOST_WHITENED, rng))))
    return Tested(_smallest_p(np.array([squares, fourths, largest, whitened])), p, p_adjusted)


def _comparable(chi2: np.ndarray, degrees: np.ndarray, wanted: int) -> np.ndarray:
    """Turn each into the χ² with ``wanted`` degrees that is as rare (Wilson and Hilferty 1931)."""
    other = np.flatnonzero(degrees != wanted)
    own, theirs = 2 / (9 * degrees[other]), 2 / (9 * wanted)
    z = (np.cbrt(chi2[..., other] / degrees[other]) - 1 + own) / own**0.5
    chi2[..., other] = wanted * np.maximum(1 - theirs + z * theirs**0.5, 0) ** 3
    return chi2


def _whitened(z: np.ndarray) -> np.ndarray:
    """Return sums of squares in which inputs that are alike count as one."""
    flat = z.reshape(-1, z.shape[2])
    values, vectors = np.linalg.eigh(flat.T @ flat / len(flat))
    return ((z @ vectors) ** 2 / (np.abs(values) + 0.1)).sum(axis=(0, 2))


def _smallest_p(statistics: np.ndarray) -> float:
    """Take the least p-value of several statistics, and calibrate it on the same shuffles."""
    ordered = np.sort(statistics, axis=1)
    below = [np.searchsorted(o, s * (1 - 1e-5)) for o, s in zip(ordered, statistics, strict=True)]
    best = np.max(below, axis=0)
    return float((best >= best[0]).mean())
