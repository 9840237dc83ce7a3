"""From inputs' values to the columns that networks read, fitted on training rows only.

An input can be seen in several ways, and a network reads the columns of one such *view*:

    plain   numbers centred and scaled, with far tails drawn in
    even    the same, but a skewed number goes through a logarithm first
    steps   even, and a ramp between each pair of neighbouring quantiles

In every view a category is one column for each level, and a number that is ever missing has a
column that says so.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

VIEWS = ("plain", "even", "steps")
KINDS = ("scaled", "logged", "ramp", "level", "missing", "linear")
SCALED, LOGGED, RAMP, LEVEL, MISSING, LINEAR = range(len(KINDS))
_PLAIN, _EVEN, _STEPS = (1 << index for index in range(len(VIEWS)))
_EVERY_VIEW = _PLAIN | _EVEN | _STEPS

# A column is (shape((value - origin) / spread) - centre) / scale, where its kind gives the shape.
COLUMN = np.dtype(
    [(name, np.int64) for name in ("owner", "kind", "views")]
    + [(name, np.float64) for name in ("origin", "spread", "centre", "scale", "fill")]
)

MAX_LEVELS = 64
"""Only this many of the commonest levels get a column. Any other has under 1/64 of the rows."""
TAIL = 3.0
"""Past this many SDs, where 0.3% of normal values lie, a number grows only logarithmically."""
SILENT = 1e300
"""A scale that keeps a column at zero: a constant teaches nothing about other values."""
_SKEWED = 1.0  # the usual rule of thumb for a strong skew: half an exponential's
_SAMPLE_ROWS = 4096  # which place a mean to within 1/64 of an SD
_BLOCK_CELLS = 2**20
_ROWS_FOR_A_RAMP = 30  # which place a step's height to within a fifth of the noise's SD
_MAX_RAMPS, _MAX_RAMPED_INPUTS = 8, 64  # a budget: ramps add at most 512 columns to train on
_MAX_RAMP_CELLS = 2**24  # and at most 64 MiB


@dataclass(frozen=True, eq=False)
class Encoding:
    """A recipe for each column of the networks' table. An input's columns stand together."""

    columns: np.ndarray  # of dtype COLUMN

    @classmethod
    def fit(cls, values: np.ndarray, is_category: np.ndarray) -> Self:
        """Fit every view to these rows. Each input gets at least one column in each."""
        parts = [_fit_levels(values[:, at], int(at)) for at in np.flatnonzero(is_category)]
        numbers = np.flatnonzero(~is_category)
        sample = values
        if len(values) > _SAMPLE_ROWS:
            sample = values[np.random.default_rng(0).permutation(len(values))[:_SAMPLE_ROWS]]
            # With its extremes in the sample, a rare flag is not taken for a constant.
            sample[:2] = np.fmin.reduce(values), np.fmax.reduce(values)
        ramps = min(_MAX_RAMPS, len(values) // _ROWS_FOR_A_RAMP)
        if (
            len(numbers) > _MAX_RAMPED_INPUTS
            or ramps * len(numbers) * len(values) > _MAX_RAMP_CELLS
        ):
            ramps = 0
        for owners in np.array_split(numbers, 1 + len(sample) * len(numbers) // _BLOCK_CELLS):
            if len(owners):
                parts += _fit_numbers(sample[:, owners], owners, ramps)
        return cls.of(*parts)

    @classmethod
    def linear(cls, origin: np.ndarray, spread: np.ndarray, fill: np.ndarray | float = 0) -> Self:
        """Encode each input as ``(value - origin) / spread``, or as ``fill`` if it is missing."""
        owners = np.arange(len(origin))
        return cls.of(_columns(owners, LINEAR, origin=origin, spread=_or_one(spread), fill=fill))

    @classmethod
    def of(cls, *parts: np.ndarray) -> Self:
        """Put columns in the order of their inputs."""
        columns = np.concatenate(parts)
        return cls(columns[np.argsort(columns["owner"], kind="stable")])

    @property
    def owners(self) -> np.ndarray:
        """The input behind each column."""
        return self.columns["owner"]

    def view(self, name: str) -> np.ndarray:
        """Say which columns belong to a view."""
        return self.columns["views"] & (1 << VIEWS.index(name)) > 0

    def only(self, view: str) -> Self:
        """Keep the columns of one view."""
        return type(self)(self.columns[self.view(view)])

    @property
    def views(self) -> list[str]:
        """The views that differ for this table."""
        distinct = {self.view(name).tobytes(): name for name in reversed(VIEWS)}
        return [name for name in VIEWS if name in distinct.values()]

    def transform(self, values: np.ndarray) -> np.ndarray:
        """Return the finite float32 table (rows, columns)."""
        table = np.empty((len(values), len(self.columns)), np.float32)
        step = max(1, _BLOCK_CELLS // 8 // len(self.columns))
        for kind in np.unique(self.columns["kind"]):
            positions = np.flatnonzero(self.columns["kind"] == kind)
            columns = {name: self.columns[name][positions] for name in COLUMN.names or ()}
            for start in range(0, len(values), step):
                block = values[start : start + step].take(columns["owner"], axis=1)
                table[start : start + step, positions] = _encode(block, kind, columns)
        return table


def _signed_log(values: np.ndarray) -> np.ndarray:
    return np.copysign(np.log1p(np.abs(values)), values)


def _encode(values: np.ndarray, kind: int, columns: dict[str, np.ndarray]) -> np.ndarray:
    if kind == MISSING:
        shaped = np.isnan(values)
    elif kind == LEVEL:
        shaped = np.where(values >= 0, values == columns["origin"], np.nan)
    else:
        with np.errstate(over="ignore"):
            shaped = np.clip((values - columns["origin"]) / columns["spread"], -1e30, 1e30)
        if kind == RAMP:
            shaped = np.clip(shaped, 0, 1)
        elif kind == LOGGED:
            shaped = _signed_log(shaped)
    encoded = (shaped - columns["centre"]) / columns["scale"]
    if kind in (SCALED, LOGGED):
        far = np.abs(encoded) > TAIL
        # Twice the logarithm, so that even a value in the wrong unit stays within a few more SDs.
        excess = np.log1p(np.log1p(np.abs(encoded[far]) - TAIL) / TAIL) * TAIL
        encoded[far] = np.copysign(TAIL + excess, encoded[far])
    return np.where(np.isnan(encoded), columns["fill"], encoded)


def _columns(owners: np.ndarray, kind: int, **fields: np.ndarray | float) -> np.ndarray:
    columns = np.zeros(len(owners), COLUMN)
    defaults = {"owner": owners, "kind": kind, "views": _EVERY_VIEW, "spread": 1, "scale": 1}
    for name, value in (defaults | fields).items():
        columns[name] = value
    return columns


def _or_one(spread: np.ndarray) -> np.ndarray:
    return np.where(spread > 0, spread, 1.0)


def _fit_missing(missing: np.ndarray, owners: np.ndarray) -> np.ndarray:
    share = missing.mean(axis=0)
    return _columns(owners, MISSING, centre=share)[(share > 0) & (share < 1)]


def _fit_levels(codes: np.ndarray, owner: int) -> np.ndarray:
    levels, counts = np.unique(codes[codes >= 0], return_counts=True)
    if len(levels) < 2:
        kept = _columns(np.array([owner]), LEVEL, scale=SILENT)
    else:
        shares = counts / counts.sum()
        commonest = np.sort(np.argsort(-counts, kind="stable")[:MAX_LEVELS])
        chosen = commonest[1:] if len(levels) == 2 else commonest
        # An input's levels together vary about as much as one scaled number.
        scale = max(0.4, np.sqrt((shares * (1 - shares))[chosen].sum()))
        owners = np.full(len(chosen), owner)
        kept = _columns(owners, LEVEL, origin=levels[chosen], centre=shares[chosen], scale=scale)
    return np.append(kept, _fit_missing(np.isnan(codes)[:, None], np.array([owner])))


def _fit_numbers(values: np.ndarray, owners: np.ndarray, ramps: int) -> list[np.ndarray]:
    missing = np.isnan(values)
    ordered = _spread_out_known(values, missing)
    origin, spread = _centre_and_scale(ordered)
    scaled = _columns(owners, SCALED, origin=origin, spread=spread)
    scaled["scale"][ordered[0] == ordered[-1]] = SILENT
    skewed, logged = _fit_logarithms(ordered, owners)
    scaled["views"][skewed] = _PLAIN
    return [scaled, logged, *_fit_ramps(ordered, owners, ramps), _fit_missing(missing, owners)]


def _spread_out_known(values: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """Sort each column, repeating known values evenly to fill the places of missing ones."""
    ordered = np.sort(values, axis=0)
    if missing.any():
        places = np.arange(len(values))[:, None] * (~missing).sum(axis=0) // len(values)
        ordered = np.nan_to_num(np.take_along_axis(ordered, places, axis=0))
    return ordered


def _trim(ordered: np.ndarray) -> np.ndarray:
    """Pull the outer 1% at each end in to the rest, unless that leaves a constant."""
    edge = max(1, len(ordered) // 100) if len(ordered) >= 20 else 0
    low, high = ordered[edge], ordered[-1 - edge]
    return np.where(low < high, np.clip(ordered, low, high), ordered)


def _centre_and_scale(ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    trimmed = _trim(ordered)
    size = _or_one(np.abs(trimmed).max(axis=0))  # so that squares neither overflow nor vanish
    return trimmed.mean(axis=0), _or_one((trimmed / size).std(axis=0) * size)


def _skewness(ordered: np.ndarray) -> np.ndarray:
    centre, scale = _centre_and_scale(ordered)
    standard = (_trim(ordered) - centre) / scale
    return (standard * standard * standard).mean(axis=0)


def _fit_logarithms(ordered: np.ndarray, owners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give each skewed number the shifted logarithm that leaves it the most symmetric."""
    skewness = _skewness(ordered)
    distinct = 1 + (ordered[1:] != ordered[:-1]).sum(axis=0)
    skewed = (np.abs(skewness) > _SKEWED) & (distinct > 4)
    if not skewed.any():
        return skewed, np.zeros(0, COLUMN)
    ordered = ordered[:, skewed]
    trimmed = _trim(ordered)
    origin = np.where(skewness[skewed] > 0, trimmed[0], trimmed[-1])
    middle = np.abs(ordered[len(ordered) // 2] - origin)
    typical = np.where(middle > 0, middle, np.abs(trimmed - origin).mean(axis=0))
    factors = np.array([0.03, 0.1, 0.3, 1.0, 3.0])
    few = ordered[:: max(1, len(ordered) // 256)]
    left = [np.abs(_skewness(_signed_log((few - origin) / (typical * f)))) for f in factors]
    spread = typical * factors[np.argmin(left, axis=0)]
    centre, scale = _centre_and_scale(_signed_log((ordered - origin) / spread))
    fields = {"origin": origin, "spread": spread, "centre": centre, "scale": scale}
    return skewed, _columns(owners[skewed], LOGGED, views=_EVEN | _STEPS, **fields)


def _fit_ramps(ordered: np.ndarray, owners: np.ndarray, count: int) -> list[np.ndarray]:
    if count < 3:
        return []
    parts = []
    places = np.linspace(0, len(ordered) - 1, count + 1).round().astype(int)
    for column, owner in zip(_trim(ordered).T, owners, strict=True):
        knots = np.unique(column[places])
        if len(knots) > 2:
            origin, spread = knots[:-1], np.diff(knots)
            centre = np.clip((column[:, None] - origin) / spread, 0, 1).mean(axis=0)
            fields = {"origin": origin, "spread": spread, "centre": centre}
            parts.append(_columns(np.full(len(origin), owner), RAMP, views=_STEPS, **fields))
    return parts
