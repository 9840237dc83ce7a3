"""LIME's samples. They depend on the background alone, so all rows share them."""

import numpy as np
from scipy import special

from evosift.measures.request import mean_and_sd

_MISSING_BIN = 4
_MISSING_LEVEL = -2.0


class Sampler:
    """Draws some inputs, each on its own, and says how the surrogate sees their values.

    It sees a ``matched`` input as a bin or level, which is the row's or not, and any other as a
    standardised number.
    """

    def __init__(self, background: np.ndarray, is_category: np.ndarray, bins: bool) -> None:
        self.matched = is_category | bins
        self._background, self._is_category, self._bins = background, is_category, bins
        if not bins:
            self._mean, self._sd = mean_and_sd(background)
            return
        self._edges = _quartile_edges(background)
        self._bin = self._bin_of(background)
        inside = self._bin[..., None] == np.arange(_MISSING_BIN + 1)
        self._mean, self._sd = mean_and_sd(np.where(inside, background[..., None], np.nan))
        self._mean[:, _MISSING_BIN] = np.nan
        low, high = np.fmin.reduce(background), np.fmax.reduce(background)
        limits = np.column_stack([low, *self._edges, high, high])
        unit = np.where(self._sd > 0, self._sd, np.inf)
        self._below = np.nan_to_num(special.ndtr((limits[:, :-1] - self._mean) / unit))
        self._within = (
            np.nan_to_num(special.ndtr((limits[:, 1:] - self._mean) / unit)) - self._below
        )

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Return values (count, inputs): normal around the mean, or around a bin's and within it."""
        shape = count, self._background.shape[1]
        inputs = np.arange(shape[1])
        donors = rng.integers(len(self._background), size=shape) * shape[1] + inputs
        if self._bins:
            cell = self._bin.take(donors) + inputs * (_MISSING_BIN + 1)
            share = self._below.take(cell) + self._within.take(cell) * rng.random(shape)
            normal = special.ndtri(share.clip(1e-12, 1 - 1e-12))
            values = self._mean.take(cell) + self._sd.take(cell) * normal
        else:
            values = self._mean + self._sd * rng.standard_normal(shape)
            values[:, np.isnan(self._background).all(axis=0)] = np.nan
        values[:, self._is_category] = self._background.take(donors[:, self._is_category])
        return values

    def see(self, values: np.ndarray) -> np.ndarray:
        """Return each value's bin, level or standard score, as float32."""
        if self._bins:
            seen = self._bin_of(values).astype(np.float32)
        else:
            scores = (values - self._mean) / np.where(self._sd > 0, self._sd, np.inf)
            seen = np.nan_to_num(scores).clip(-1e6, 1e6).astype(np.float32)
        seen[:, self._is_category] = np.nan_to_num(values[:, self._is_category], nan=_MISSING_LEVEL)
        return seen

    def _bin_of(self, values: np.ndarray) -> np.ndarray:
        bins = np.isnan(values).astype(np.int8) * _MISSING_BIN
        for edge in self._edges:
            bins += values > edge
        return bins


def _quartile_edges(values: np.ndarray) -> np.ndarray:
    """Return (3, inputs) upper edges of bins, from each input's known values."""
    ordered = np.sort(values, axis=0)
    last = np.maximum((~np.isnan(values)).sum(axis=0) - 1, 0)
    places = np.array([[0.25], [0.5], [0.75]]) * last
    under, over = (
        np.take_along_axis(ordered, side(places).astype(int), axis=0)
        for side in (np.floor, np.ceil)
    )
    edges = under + (over - under) * (places % 1)
    # An edge at the maximum parts nothing: a column that is mostly 1 would be a single bin.
    top = np.fmax.reduce(values)
    next_to_top = np.fmax.reduce(np.where(values < top, values, np.nan))
    return np.where((edges == top) & (next_to_top < top), next_to_top, edges)
