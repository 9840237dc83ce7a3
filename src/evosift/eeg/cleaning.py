"""Filter signals, and re-reference and screen their windows."""

import mne
import numpy as np

from evosift.eeg.settings import Recipe
from evosift.eeg.signals import Signals

NOTCH_HALF_WIDTH = 2.0
"""Wider than mains frequency wanders, and clear of gamma, which ends at 45 Hz."""
FEWEST_TO_JUDGE = 8
"""Fewer windows do not show what is usual for a recording."""


def filter_signals(signals: Signals, recipe: Recipe, shortest: int = 1) -> None:
    """Filter each trial, or each live segment of at least ``shortest`` samples, in place."""
    values, is_cut = signals.microvolts, signals.is_cut
    bridge_missing(values)
    filters = []
    if recipe.highpass or recipe.lowpass:
        # A finite filter would be longer than a trial.
        filters.append((recipe.highpass, recipe.lowpass, "iir" if is_cut else "fir"))
    if recipe.notch:
        filters.append((recipe.notch + NOTCH_HALF_WIDTH, recipe.notch - NOTCH_HALF_WIDTH, "iir"))
    if not filters:
        return
    for first, stop in signals.stretches(shortest):
        for low, high, method in filters:
            piece = np.ascontiguousarray(values[..., first:stop])
            values[..., first:stop] = mne.filter.filter_data(
                piece, signals.rate, low, high, method=method, copy=False
            )


def bridge_missing(values: np.ndarray) -> None:
    """Draw a line through samples that are not numbers. Zeros would be jumps, which ring."""
    for place in np.argwhere(~np.isfinite(values).all(axis=-1)):
        row = values[tuple(place)]
        known = np.flatnonzero(np.isfinite(row))
        row[:] = np.interp(np.arange(len(row)), known, row[known]) if len(known) else 0


def reference_weights(signals: Signals, dead: np.ndarray, recipe: Recipe) -> np.ndarray | None:
    """Return each channel's share of the reference in each window, given where it is ``dead``.

    A window in which no channel can serve has only zeros.
    """
    if not recipe.reference:
        return None
    usable = ~dead
    if signals.references:
        named = np.isin(np.arange(dead.shape[1]), signals.references)
        # A reference that is flat throughout is the one that the amplifier used.
        usable = named & ~signals.bad & (usable | signals.always_flat)
    return usable / usable.sum(axis=1, keepdims=True).clip(1)


def over_the_limit(windows: np.ndarray, dead: np.ndarray, recipe: Recipe) -> np.ndarray:
    """Mark the windows in which a live channel spans more than the recipe allows."""
    if not recipe.reject:
        return np.zeros(len(windows), bool)
    return ((np.ptp(windows, axis=-1) > recipe.reject) & ~dead).any(axis=1)


def extreme_windows(variances: np.ndarray, recipe: Recipe) -> np.ndarray:
    """Mark the windows that stand out among ``variances`` (windows, channels; missing if dead).

    Each channel is taken against its own median, so a noisy one counts no more than the others.
    """
    if not recipe.extreme or len(variances) < FEWEST_TO_JUDGE:
        return np.zeros(len(variances), bool)
    variances = variances[:, ~np.isnan(variances).all(axis=0)]
    power = np.log(np.nanmean(variances / np.nanmedian(variances, axis=0), axis=1))
    excess = power - np.median(power)
    # However steady a recording is, less than twice its usual power is no artefact.
    return excess > max(recipe.extreme * 1.48 * np.median(abs(excess)), np.log(2))
