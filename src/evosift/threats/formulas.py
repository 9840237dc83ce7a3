"""A target that was computed from its inputs: a copy, sum, difference, product or ratio."""

from collections.abc import Iterator

import numpy as np

from evosift.errors import listing
from evosift.tables.dataset import Dataset
from evosift.tables.splits import sample_of
from evosift.threats.finding import Finding

_MOST_PAIRED, _MOST_DIVISORS = 1000, 40
"""Time grows with the square of the first, and each divisor takes a search of its own."""


def formulas(data: Dataset) -> Iterator[Finding]:
    """Find up to three inputs that give the target to within the rounding of the numbers."""
    numbers = np.flatnonzero(~data.schema.is_category)
    rows = sample_of(len(data), 500, 0)
    values, target = data.values[np.ix_(rows, numbers)], data.truth[rows].astype(float)
    if data.task.classes:  # whole numbers may have been taken for classes
        labels = data.task.labels(data.truth[rows])
        if len(data.task.classes) < 3 or labels.dtype.kind not in "iuf":
            return
        target = labels.astype(float)
    with np.errstate(all="ignore"):
        inputs = _find(values, target) if len(numbers) else None
    if inputs:
        names = [data.schema.names[numbers[at]] for at in sorted(inputs)]
        parts = listing(map(repr, names))
        found = f"The target {data.task.name!r} can be computed exactly from {parts}."
        remedy = "Leave out with --ignore whatever would not be known before the outcome is."
        yield Finding("formula", names, found, remedy, True)


def _find(values: np.ndarray, target: np.ndarray) -> list[int] | None:
    steps, ones = _rounding(np.column_stack([target, values])), np.ones_like(values)
    if inputs := _sum_of(values, target, steps[1:] * ones, steps[0] * ones[:, 0]):
        return inputs
    # A product or a ratio is a sum of logarithms.
    sizes, size = np.abs(values), np.abs(target)
    if inputs := _sum_of(np.log(sizes), np.log(size), steps[1:] / sizes, steps[0] / size):
        return inputs
    # A change in percent, or a sum over a third input, is a sum once it is multiplied out.
    for at, divisor in enumerate(values.T if values.shape[1] <= _MOST_DIVISORS else ()):
        error = np.hypot(steps[0] * divisor, steps[1 + at] * target)
        inputs = _sum_of(values, target * divisor, steps[1:] * ones, error, divisor)
        if inputs and len({*inputs, at}) <= 3:
            return list({*inputs, at})
    return None


def _rounding(values: np.ndarray) -> np.ndarray:
    """Return each column's last decimal place. Whole numbers count as exact, but in the first."""
    steps = 1e-6 * np.nan_to_num(np.fmax.reduce(np.abs(values)))  # as float32 keeps them
    for decimals in range(4, -1, -1):
        scaled = values * 10.0**decimals
        fits = ~(np.abs(scaled - np.round(scaled)) > 1e-6).any(axis=0)
        steps[fits] = 10.0**-decimals if decimals else 1e-9
    steps[0] = 1.0 if fits[0] else steps[0]
    return steps


def _sum_of(
    values: np.ndarray,
    target: np.ndarray,
    steps: np.ndarray,
    target_step: np.ndarray,
    divisor: np.ndarray | None = None,
) -> list[int] | None:
    """Return the fewest inputs of which the target is a weighted sum, but for their rounding."""
    usable = np.isfinite(target)
    values, target, steps, target_step = (a[usable] for a in (values, target, steps, target_step))
    divisor = np.ones(len(target)) if divisor is None else divisor[usable]
    for inputs in _guesses(values, target) if len(target) >= 10 else ():
        rows = np.isfinite(values[:, inputs]).all(axis=1) & (divisor != 0)
        if rows.sum() < max(7 + 3 * len(inputs), len(rows) / 2):
            continue
        design = np.column_stack([values[np.ix_(rows, inputs)], np.ones(rows.sum())])
        slopes = np.linalg.lstsq(design, target[rows])[0]
        for _ in range(2):  # again, with each row weighed by how finely it is rounded
            rounding = target_step[rows] + steps[np.ix_(rows, inputs)] @ np.abs(slopes[:-1])
            slopes = np.linalg.lstsq(design / rounding[:, None], target[rows] / rounding)[0]
        errors = target[rows] - design @ slopes
        # A coarse target hides any error in its rounding, so the errors must be small too.
        is_close = np.std(errors / divisor[rows]) < 0.1 * np.std(target[rows] / divisor[rows])
        if is_close and np.mean(np.abs(errors) <= 0.6 * rounding) >= 0.98:
            return inputs
    return None


def _guesses(values: np.ndarray, target: np.ndarray) -> Iterator[list[int]]:
    """Yield the best input, the best pair, and likely triples."""
    known = np.isfinite(values)
    table = np.where(known, values, 0)
    table = np.where(known, table - table.sum(axis=0) / np.maximum(known.sum(axis=0), 1), 0)
    table /= np.maximum(np.linalg.norm(table, axis=0), 1e-300)
    target = target - target.mean()
    kept = np.argsort(-np.abs(target @ table), kind="stable")[:_MOST_PAIRED]
    table = table[:, kept]
    yield [int(kept[0])]
    if len(kept) < 2:
        return
    alike, own = table.T @ table, target @ table
    gains = own[:, None] ** 2 + (own - alike * own[:, None]) ** 2 / np.maximum(1 - alike**2, 1e-9)
    pair = [*np.unravel_index(gains.argmax(), gains.shape)]
    yield kept[pair].tolist()
    basis = np.linalg.qr(table[:, pair])[0]
    rest = table - basis @ (basis.T @ table)
    third = np.argmax((target @ rest) ** 2 / np.maximum((rest**2).sum(axis=0), 1e-9))
    yield kept[[*pair, third]].tolist()
    if len(kept) < len(target) / 2:
        slopes = np.linalg.solve(alike + 1e-9 * np.eye(len(kept)), own)
        yield kept[np.argsort(-np.abs(slopes))[:3]].tolist()
