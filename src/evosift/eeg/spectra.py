"""What a long stretch's spectrum shows: coherence, the aperiodic slope and the alpha peak."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import rfft, rfftfreq

from evosift.eeg.measure import WELCH_SECONDS

SLOPE_RANGE = (2.0, 40.0)
"""Above drift and below mains hum."""
ALPHA_RANGE = (7.0, 14.0)
"""Wider than the band, since children and old people peak below 8 Hz."""


def welch_segments(windows: np.ndarray, rate: float) -> tuple[np.ndarray, np.ndarray]:
    """Return frequencies, and the transforms (segments, channels, frequencies) of ``windows``.

    Their mean squared size is the density in µV²/Hz.
    """
    length = min(windows.shape[-1], round(WELCH_SECONDS * rate))
    segments = sliding_window_view(windows, length, axis=-1)[..., :: length - length // 2, :]
    segments = segments.swapaxes(1, 2).reshape(-1, windows.shape[1], length)
    taper = np.hanning(length + 1)[:-1]
    taper *= np.sqrt(2 / (rate * (taper**2).sum()))
    centred = segments - segments.mean(axis=-1, keepdims=True)
    return rfftfreq(length, 1 / rate), rfft(centred * taper)


def coherence(hertz: np.ndarray, cross: np.ndarray, band: list[float]) -> np.ndarray:
    """Average the squared coherence of ``cross`` (frequencies, channels, channels) over a band."""
    inside = cross[(band[0] <= hertz) & (hertz < band[1])]
    power = inside.diagonal(axis1=1, axis2=2).real
    with np.errstate(invalid="ignore"):
        return (abs(inside) ** 2 / (power[:, :, None] * power[:, None])).sum(axis=0) / len(inside)


def shape_of(hertz: np.ndarray, density: np.ndarray, passed: tuple[float, float]) -> list[float]:
    """Return one channel's slope and offset, and its alpha peak's frequency and height in dB."""
    inside = (hertz >= max(SLOPE_RANGE[0], passed[0])) & (hertz <= min(SLOPE_RANGE[1], passed[1]))
    if inside.sum() < 8 or not (density[inside] > 0).all():
        return [np.nan] * 4
    hertz, level = hertz[inside], np.log10(density[inside])
    background = np.ones(len(hertz), bool)
    for _ in range(5):
        slope, offset = np.polyfit(np.log10(hertz[background]), level[background], 1)
        above = level - offset - slope * np.log10(hertz)
        # Rhythms only add power, so the points below the line show the noise.
        noise = np.sqrt((above[above <= above.mean(where=background)] ** 2).mean())
        background = above <= 2 * noise + 1e-9
    return [slope, offset, *_alpha_peak(hertz, above, noise)]


def _alpha_peak(hertz: np.ndarray, above: np.ndarray, noise: float) -> tuple[float, float]:
    """A peak that does not stand out from the noise has a height but no frequency."""
    smooth = np.convolve(above, [0.25, 0.5, 0.25], "same")
    inside = np.flatnonzero((hertz >= ALPHA_RANGE[0]) & (hertz <= ALPHA_RANGE[1]))
    inside = inside[(inside > 0) & (inside < len(hertz) - 1)]
    if not len(inside):
        return np.nan, np.nan
    top = inside[smooth[inside].argmax()]
    before, peak, after = smooth[top - 1 : top + 2]
    if peak <= max(before, after, 3 * noise):
        return np.nan, 10 * peak
    shift = (before - after) / (2 * (before - 2 * peak + after))  # the top of a parabola
    return hertz[top] + shift * (hertz[1] - hertz[0]), 10 * peak
