"""Features that need more signal than a window holds, measured once for a block of rows."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import signal

from evosift.eeg import spectra
from evosift.eeg.recording import Block, Recording
from evosift.eeg.settings import Recipe
from evosift.eeg.signals import Signals
from evosift.eeg.windows import Windows
from evosift.tables.splits import members_of

STATE_SECONDS = 10.0
"""A label of windows that lasts this long is a state, such as eyes closed, and not a count."""


def measure_blocks(
    recording: Recording, windows: Windows, kept: np.ndarray, recipe: Recipe
) -> None:
    """Divide the rows, which are the ``kept`` windows, into blocks, and measure each."""
    seconds = windows.time_axis.n_samples / windows.time_axis.rate
    recording.block_of = _number_blocks(recording, seconds, recipe.block)
    parts = [_complete(windows, kept[rows]) for rows in members_of(recording.block_of)]
    recording.blocks = [Block() for _ in parts]
    for name, band in recipe.bands.items() if "covariance" in recipe.families else ():
        filtered = replace(windows, signals=_band_passed(windows, band))
        for block, (which, live) in zip(recording.blocks, parts, strict=True):
            usable = live & _hold(recording, band[1])
            block.pairs["covariance", name] = _only(_covariance(filtered, which), usable)
    if {"coherence", "slope", "alpha-peak"}.isdisjoint(recipe.families):
        return
    low, high = recording.pass_band
    passed = max(low, recipe.highpass or 0), min(high, recipe.lowpass or np.inf)
    for block, (which, live) in zip(recording.blocks, parts, strict=True):
        hertz, cross = _cross_spectra(windows, which, recipe)
        for name, band in recipe.bands.items() if "coherence" in recipe.families else ():
            usable = live & _hold(recording, band[1])
            block.pairs["coherence", name] = _only(spectra.coherence(hertz, cross, band), usable)
        densities = cross.diagonal(axis1=1, axis2=2).real.T
        block.shapes = np.array([spectra.shape_of(hertz, each, passed) for each in densities])
        block.shapes[~(live & _hold(recording, spectra.SLOPE_RANGE[1]))] = np.nan


def _number_blocks(recording: Recording, seconds: float, longest: float | None) -> np.ndarray:
    """Trials of one event share a block, as do consecutive windows with the same lasting labels."""
    rows = pd.DataFrame(recording.rows)
    keys = [pd.factorize(rows[name])[0] for name in ("subject", "event") if name in rows]
    for name in () if recording.locked else rows.columns.difference(["window", "start"]):
        runs = np.cumsum(np.diff(pd.factorize(rows[name].astype(str))[0], prepend=-2) != 0)
        if len(rows) / runs[-1] >= max(2, STATE_SECONDS / seconds):
            keys.append(runs)
    numbers = _numbered([np.zeros(len(rows), int), *keys])
    if longest is None:
        return numbers
    parts = np.zeros(len(rows), int)
    for members in members_of(numbers):
        if recording.locked or "start" not in rows:
            parts[members] = np.arange(len(members)) // max(1, int(longest / seconds + 1e-6))
        else:
            parts[members] = rows["start"].to_numpy()[members] // longest
    return _numbered([numbers, parts])


def _numbered(keys: list[np.ndarray]) -> np.ndarray:
    return pd.factorize(np.unique(keys, axis=1, return_inverse=True)[1].ravel())[0]


def _complete(windows: Windows, which: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return windows, and channels that are live in all of them, as a matrix needs.

    The channels that are dead most often are given up until half of the windows are left.
    """
    dead = windows.dead[which]
    live = np.ones(dead.shape[1], bool)
    for worst in np.argsort(-dead.sum(axis=0), kind="stable"):
        if dead[:, live].any(axis=1).mean() <= 0.5:
            break
        live[worst] = False
    return which[~dead[:, live].any(axis=1)], live


def _hold(recording: Recording, hertz: float) -> np.ndarray:
    """Mark the channels whose own rate holds this frequency."""
    rates = [recording.slower.get(at, np.inf) for at in range(len(recording.channels))]
    return np.array(rates) >= 2 * hertz


def _only(matrix: np.ndarray, channels: np.ndarray) -> np.ndarray:
    channels = channels & (matrix.diagonal() > 0)  # the reference itself is zero
    return np.where(channels & channels[:, None], matrix, np.nan).astype(np.float32)


def _band_passed(windows: Windows, band: list[float]) -> Signals:
    """A fourth-order Butterworth filter, run both ways over each trial or live segment."""
    signals = windows.signals
    edges = {"highpass": band[0], "lowpass": band[1]}
    edges = {kind: edge for kind, edge in edges.items() if 0 < edge < signals.rate / 2}
    if not edges:
        return signals
    kind, limits = ("bandpass", band) if len(edges) == 2 else edges.popitem()
    sections = signal.butter(4, limits, kind, fs=signals.rate, output="sos")
    values = np.zeros(signals.microvolts.shape, np.float32)
    for first, stop in signals.stretches(windows.time_axis.n_samples):
        # A narrow band rings for long, so the ends are mirrored for as long.
        padding = min(stop - first - 1, round(3 * signals.rate / (band[1] - band[0])))
        for at in range(len(signals.bad)):
            piece = signals.microvolts[..., at, first:stop]
            values[..., at, first:stop] = signal.sosfiltfilt(sections, piece, -1, "even", padding)
    return replace(signals, microvolts=values)


def _covariance(windows: Windows, which: np.ndarray) -> np.ndarray:
    total = np.zeros((windows.signals.n_measured,) * 2)
    for _, some in windows.batches(which):
        samples = np.hstack(list(some), dtype=float)
        total += samples @ samples.T
    return total / (len(which) * windows.time_axis.n_samples)


def _cross_spectra(
    windows: Windows, which: np.ndarray, recipe: Recipe
) -> tuple[np.ndarray, np.ndarray]:
    highest = max([spectra.SLOPE_RANGE[1], *(high for _, high in recipe.bands.values())])
    total, count = np.zeros((), complex), 0
    for _, some in windows.batches(which):
        hertz, parts = spectra.welch_segments(some, windows.time_axis.rate)
        parts = parts[..., hertz <= highest].T
        total, count = total + parts @ parts.conj().swapaxes(1, 2), count + parts.shape[-1]
    return hertz[hertz <= highest], total / count
