"""LIME's samples. They depend on the background alone, so all rows share them."""

import numpy as np
from scipy import special

from evosift.measures.request import mean_and_sd

_MISSING_BIN = 4  # after the four quartiles
_MISSING_LEVEL = -2.0  # levels count from 0, and -1 is one that training never saw


class Sampler:
    """Draws some inputs, each on its own, and says how the surrogate sees their values.

    It sees a ``matched`` input as a bin or level, which is the row's or not, and any other as a
    standardised number.
    """

    def __init__(self, background: np.ndarray, is_category: np.ndarray, bins: bool) -> None:
        self.matched = is_category | bins
        self._background, self._is_category, self._bins = background, is_category, bins
        low, high = np.fmin.reduce(background), np.fmax.reduce(background)
        gaps = np.isnan(background)
        self.varies = (low < high) | (self.matched & gaps.any(axis=0) & ~gaps.all(axis=0))
        if bins:
            self._edges = _quartile_edges(background)
            self._describe_bins(low, high)
        else:
            self._mean, self._sd = mean_and_sd(background)
            self._mean[np.isnan(low)] = np.nan

    def _describe_bins(self, low: np.ndarray, high: np.ndarray) -> None:
        """Find the normal curve of each (input, bin), and how much of it lies below and within."""
        shape = len(low), _MISSING_BIN + 1
        self._cells = self._bin_of(self._background) + np.arange(shape[0]) * shape[1]
        cells, values = self._cells.ravel(), self._background.ravel()
        limits = np.column_stack([low, *self._edges, high, high])
        counts = np.maximum(np.bincount(cells, minlength=shape[0] * shape[1]), 1)
        # Measured from a value that occurs, a bin of equal values gives exactly that value.
        self._mean = np.zeros(len(counts))
        np.put(self._mean, cells, values)
        gaps = values - self._mean.take(cells)
        shift = np.bincount(cells, gaps, len(counts)) / counts
        self._mean += shift
        self._sd = np.sqrt(np.abs(np.bincount(cells, gaps * gaps, len(counts)) / counts - shift**2))
        unit = np.where(self._sd > 0, self._sd, np.inf)
        self._below, top = (
            np.nan_to_num(special.ndtr((side.ravel() - self._mean) / unit))
            for side in (limits[:, :-1], limits[:, 1:])
        )
        self._within = top - self._below

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Return values (count, inputs): normal around the mean, or a bin's and within it."""
        shape = count, len(self.matched)
        if self._bins:
            cell = self._cells.take(self._donors(count, np.arange(shape[1]), rng))
            share = self._below.take(cell) + self._within.take(cell) * rng.random(shape)
            normal = special.ndtri(share.clip(1e-12, 1 - 1e-12))
            values = self._mean.take(cell) + self._sd.take(cell) * normal
        else:
            values = self._mean + self._sd * rng.standard_normal(shape)
        categories = np.flatnonzero(self._is_category)
        values[:, categories] = self._background.take(self._donors(count, categories, rng))
        return values

    def _donors(self, count: int, inputs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return flat positions of random cells of the background, (count, len(inputs))."""
        rows, width = self._background.shape
        return rng.integers(rows, size=(count, len(inputs))) * width + inputs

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
    ordered = np.sort(values.T.copy()).T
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
