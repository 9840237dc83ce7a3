"""LIME's weighted ridge regression for one row, on samples that all rows share.

The design is never stored: the kernels derive it from ``seen`` (samples, padded inputs) as they
read. Where ``matched`` is 1 an entry is 1 if it equals the row's ``key``, else 0. Elsewhere it is
as seen. Inputs are drawn independently, so the normal equations are nearly diagonal, and
conjugate gradients solve them in a few passes.
"""

from typing import Any

import numpy as np

from evosift.nets.compiler import LANES, kernel, routine
from evosift.nets.network import carve
from evosift.nets.vectors import if_less, load, splat, store, total
from evosift.workers import checkpoint

ALPHA = 1.0
_TOLERANCE, _MAX_PASSES = 1e-4, 500


@routine
def _entry(seen: Any, key: Any, matched: Any) -> Any:
    return if_less(matched, 0.5, seen, if_less((seen - key) * (seen - key), 0.25, 1.0, 0.0))


@kernel
def _weigh(seen: Any, key: Any, matched: Any, rate: float, line: Any, out: Any) -> None:
    """Write each sample's weight, and add up weighted gaps from the row's entries, and squares."""
    weights, sums, squares = out
    width = seen.shape[1]
    for sample in range(len(seen)):
        distance = splat(0.0)
        for i in range(0, width, LANES):
            own, kind = load(key, i), load(matched, i)
            gap = _entry(load(seen, sample * width + i), own, kind) - _entry(own, own, kind)
            store(line, i, gap)
            distance += gap * gap
        weights[sample] = np.exp(-min(rate * total(distance), 60.0))
        weight = splat(weights[sample])
        for i in range(0, width, LANES):
            gap = load(line, i)
            store(sums, i, load(sums, i) + weight * gap)
            store(squares, i, load(squares, i) + weight * gap * gap)


@kernel
def _project(seen: Any, key: Any, matched: Any, fit: Any, line: Any, out: Any) -> None:
    """With Z the centred design and W the weights, add ``Z'W(Z direction + offsets)`` to out."""
    centre, weights, direction, offsets = fit
    width = seen.shape[1]
    for sample in range(len(seen)):
        along = splat(0.0)
        for i in range(0, width, LANES):
            entry = _entry(load(seen, sample * width + i), load(key, i), load(matched, i))
            store(line, i, entry - load(centre, i))
            along += load(line, i) * load(direction, i)
        pull = splat(weights[sample] * (total(along) + offsets[sample]))
        for i in range(0, width, LANES):
            store(out, i, load(out, i) + pull * load(line, i))


class Surrogate:
    """The regression around one row, which is itself the first sample, with weight 1."""

    def __init__(
        self, seen: np.ndarray, key: np.ndarray, matched: np.ndarray, width: float
    ) -> None:
        self._seen = seen
        self._key, self._matched, self._line, self._centre, self._direction, self._out, sums = (
            carve(*[seen.shape[1]] * 7)
        )
        self._key[:], self._matched[:] = key, matched
        self._weights, self._no_offsets = carve(len(seen), len(seen))
        moments = self._weights, sums, self._out
        _weigh(seen, self._key, self._matched, 0.5 / width**2, self._line, moments)
        self.weight_of_samples = float(self._weights.sum(dtype=float))
        self._own = -sums.astype(float) / (1 + self.weight_of_samples)  # the row's centred entries
        self._centre[:] = np.where(matched, 1, key) - self._own
        self._diagonal = np.maximum(self._out + sums * self._own, 0) + ALPHA

    def fit(self, outputs: np.ndarray, own: float, jointly: bool) -> tuple[np.ndarray, float]:
        """Return coefficients and intercept for the samples' outputs and the row's ``own``.

        Unless ``jointly``, each input is fitted alone. That tends to the same coefficients.
        """
        mean = (np.sum(self._weights * outputs) + own) / (1 + self.weight_of_samples)
        unit = np.abs(outputs - mean).max() or 1.0
        offsets = ((outputs - mean) / unit).astype(np.float32)
        target = self._times(np.zeros(len(self._own)), offsets) + self._own * (own - mean) / unit
        coefficients = unit * (self._solve(target) if jointly else target / self._diagonal)
        return coefficients, mean - np.sum(coefficients * self._centre)

    def _times(self, direction: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        checkpoint()
        self._direction[:], self._out[:] = direction, 0
        fit = self._centre, self._weights, self._direction, offsets
        _project(self._seen, self._key, self._matched, fit, self._line, self._out)
        return self._out + self._own * (self._own @ direction) + ALPHA * direction

    def _solve(self, target: np.ndarray) -> np.ndarray:
        solution, residual = np.zeros(len(target)), target
        direction = residual / self._diagonal
        size = first_size = residual @ direction
        for _ in range(_MAX_PASSES):
            if size <= _TOLERANCE**2 * first_size:
                break
            image = self._times(direction, self._no_offsets)
            stride = size / (direction @ image)
            solution, residual = solution + stride * direction, residual - stride * image
            scaled = residual / self._diagonal
            size, last_size = residual @ scaled, size
            direction = scaled + size / last_size * direction
        return solution
