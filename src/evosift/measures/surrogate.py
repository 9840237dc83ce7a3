"""LIME's weighted ridge regression for one row, on samples that all rows share.

The design is never stored: a kernel derives it as it reads the samples. For a *matched* input an
entry is 1 if the sample's bin or level is the row's, else 0. Other entries are standard scores.
Inputs are drawn independently, so the normal equations are nearly diagonal, and conjugate
gradients solve them in a few passes.
"""

from functools import cached_property
from typing import Any

import numpy as np

from evosift.nets.compiler import LANES, intrinsic, kernel
from evosift.nets.network import carve, round_up
from evosift.nets.vectors import FLOATS, load, splat, store, total, vector
from evosift.workers import checkpoint

ALPHA = 1.0  # the ridge penalty of the lime package
_TOLERANCE, _MAX_PASSES = 3e-3, 500  # far below the noise of sampling
_AT_ONCE = 4  # samples in the kernel's loop, whose sums do not wait for each other
_LOWEST_LOG_WEIGHT = -50.0  # nothing beside the row's weight of 1, yet clear of slow subnormals


@intrinsic
def _if_equal(typing: Any, left: Any, right: Any, then: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered("==", *args[:2]), args[2], FLOATS(None))

    return vector(vector, vector, vector), emit


@kernel
def _pass(seen: Any, split: int, key: Any, terms: Any, weigh: bool, pulls: Any, out: Any) -> None:
    """For design Z, set pulls to ``weights × (Z direction + offsets)`` and add Z'pulls to out.

    To ``weigh`` is to take the exponential of that bracket. seen is (samples, width), with
    samples in fours and inputs matched up to ``split``. Both widths are whole vectors.
    """
    direction, offsets, weights = terms
    width = seen.shape[1]
    for first in range(0, len(seen), _AT_ONCE):
        p, q, r, s = first * width, (first + 1) * width, (first + 2) * width, (first + 3) * width
        a = b = c = d = splat(0.0)
        for i in range(0, split, LANES):
            own, step = load(key, i), load(direction, i)
            a += _if_equal(load(seen, p + i), own, step)
            b += _if_equal(load(seen, q + i), own, step)
            c += _if_equal(load(seen, r + i), own, step)
            d += _if_equal(load(seen, s + i), own, step)
        for i in range(split, width, LANES):
            step = load(direction, i)
            a, b = a + load(seen, p + i) * step, b + load(seen, q + i) * step
            c, d = c + load(seen, r + i) * step, d + load(seen, s + i) * step
        at = np.uint64(first)
        for along in (total(a), total(b), total(c), total(d)):
            bracket = along + offsets[at]
            if weigh:
                bracket = np.exp(np.float32(min(max(bracket, _LOWEST_LOG_WEIGHT), 0.0)))
            pulls[at] = weights[at] * bracket
            at += np.uint64(1)
        a, b = splat(pulls[first]), splat(pulls[first + 1])
        c, d = splat(pulls[first + 2]), splat(pulls[first + 3])
        for i in range(0, split, LANES):
            own = load(key, i)
            left = _if_equal(load(seen, p + i), own, a) + _if_equal(load(seen, q + i), own, b)
            right = _if_equal(load(seen, r + i), own, c) + _if_equal(load(seen, s + i), own, d)
            store(out, i, load(out, i) + (left + right))
        for i in range(split, width, LANES):
            left = load(out, i) + load(seen, p + i) * a + load(seen, q + i) * b
            store(out, i, left + load(seen, r + i) * c + load(seen, s + i) * d)


class Samples:
    """What the surrogate sees of the samples, in the kernel's layout."""

    def __init__(self, count: int, matched: np.ndarray) -> None:
        n_matched, n_numbers = int(matched.sum()), int((~matched).sum())
        self.split = round_up(n_matched, LANES)
        self.places = np.where(matched, matched.cumsum(), self.split + (~matched).cumsum()) - 1
        shape = round_up(count, _AT_ONCE), self.split + round_up(n_numbers, LANES)
        self.seen = carve(shape[0] * shape[1])[0].reshape(shape)
        self.count, self.matched = count, matched
        self.squared_lengths = np.zeros(count)

    def put(self, samples: slice, seen: np.ndarray) -> None:
        """Store some samples' bins, levels and standard scores."""
        matched, numbers = (seen.compress(kind, axis=1) for kind in (self.matched, ~self.matched))
        self.seen[samples, : matched.shape[1]] = matched
        self.seen[samples, self.split : self.split + numbers.shape[1]] = numbers
        self.squared_lengths[samples] = np.einsum("si,si->s", numbers, numbers)

    @cached_property
    def inverse_covariance(self) -> np.ndarray:
        """That of the standard scores, without weights: a near solution that all rows share."""
        numbers = self.seen[:, self.split :][:, : (~self.matched).sum()]
        products = numbers.T @ numbers + np.eye(numbers.shape[1]) * numbers.shape[1]
        return np.linalg.inv(products / self.count)


class Surrogate:
    """The regression around one row, which is itself the first sample, with weight 1."""

    def __init__(self, samples: Samples, key: np.ndarray, kernel_width: float) -> None:
        self._samples, matched = samples, samples.matched
        count, width = samples.seen.shape
        scratch = carve(width, width, width, count, count, count)
        self._key, self._direction, self._out, self._offsets, self._weights, self._pulls = scratch
        self._key[samples.places], self._weights[: samples.count] = key, 1
        # A squared distance, multiplied out, is linear in the sample's entries.
        own, rate = np.where(matched, 1, key.astype(float)), 0.5 / kernel_width**2
        offsets = -rate * (samples.squared_lengths + own @ own)
        sums = self._sweep(rate * np.where(matched, 1, 2 * own), offsets, weigh=True)
        self._weights[:] = self._pulls
        self.weight_of_samples = float(self._weights.sum(dtype=float))
        self._total = 1 + self.weight_of_samples
        self._centre = (sums + own) / self._total
        self._own = own - self._centre
        variances = np.where(matched, np.abs(self._centre * self._own), 1)
        self._diagonal = self._total * variances + ALPHA

    def fit(self, outputs: np.ndarray, own: float, jointly: bool) -> tuple[np.ndarray, float]:
        """Return coefficients and intercept for the samples' outputs and the row's ``own``.

        Unless ``jointly``, each input is fitted alone. That tends to the same coefficients.
        """
        mean = (np.sum(self._weights[: len(outputs)] * outputs) + own) / self._total
        unit = np.abs(outputs - mean).max() or 1.0
        target = self._centred_sweep(0 * self._own, (outputs - mean) / unit)
        target += self._own * (own - mean) / unit
        coefficients = unit * (self._solve(target) if jointly else target / self._diagonal)
        return coefficients, mean - np.sum(coefficients * self._centre)

    def _sweep(self, direction: np.ndarray, offsets: Any, weigh: bool = False) -> np.ndarray:
        checkpoint()
        samples = self._samples
        self._direction[samples.places], self._offsets[: samples.count] = direction, offsets
        self._out[:] = 0
        terms = self._direction, self._offsets, self._weights
        _pass(samples.seen, samples.split, self._key, terms, weigh, self._pulls, self._out)
        return self._out[samples.places].astype(float)

    def _centred_sweep(self, direction: np.ndarray, offsets: Any) -> np.ndarray:
        sums = self._sweep(direction, offsets - self._centre @ direction)
        return sums - self._centre * self._pulls.sum()

    def _solve_roughly(self, target: np.ndarray) -> np.ndarray:
        rough, numbers = target / self._diagonal, ~self._samples.matched
        rough[numbers] = self._samples.inverse_covariance @ rough[numbers]
        return rough

    def _solve(self, target: np.ndarray) -> np.ndarray:
        solution, residual = np.zeros(len(target)), target
        direction = self._solve_roughly(residual)
        size = first_size = residual @ direction
        for _ in range(_MAX_PASSES):
            if size <= _TOLERANCE**2 * first_size:
                break
            image = self._centred_sweep(direction, 0.0)
            image += self._own * (self._own @ direction) + ALPHA * direction
            stride = size / (direction @ image)
            solution, residual = solution + stride * direction, residual - stride * image
            scaled = self._solve_roughly(residual)
            size, last_size = residual @ scaled, size
            direction = scaled + size / last_size * direction
        return solution
