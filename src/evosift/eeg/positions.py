"""Where electrodes lie on a flat picture of the head: nose up, left ear left."""

from collections.abc import Mapping
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

import mne
import numpy as np

from evosift.errors import EvosiftError, check_choice

STANDARD_MONTAGE = "spherical_1005"

Positions = dict[str, np.ndarray]


def flat_positions(montage: Any = None) -> Positions:
    """Return each channel's (x, y), where the circle through the nose and ears has radius 1.

    ``montage`` is the name of one of MNE's montages, a file that MNE reads, a ``DigMontage``, an
    ``Info``, or a mapping from channel to (x, y, z) or (x, y), with x to the right and y in front.
    """
    if montage is None:
        return _built_in(STANDARD_MONTAGE)
    if isinstance(montage, str | PathLike):
        if Path(montage).is_file():
            return _from_montage(mne.channels.read_custom_montage(montage, verbose="error"))
        check_choice("montage", montage, mne.channels.get_builtin_montages())
        return _built_in(str(montage))
    if isinstance(montage, mne.Info):
        montage = montage.get_montage()
    if isinstance(montage, mne.channels.DigMontage):
        return _from_montage(montage)
    if isinstance(montage, Mapping):
        return _from_coordinates(montage, fit_centre=False)
    raise EvosiftError(
        "This montage holds no positions. Give the name of an MNE montage, a montage file, "
        "a DigMontage, or a dictionary from channel name to coordinates."
    )


@cache
def _built_in(name: str) -> Positions:
    return _from_montage(mne.channels.make_standard_montage(name))


def _from_montage(montage: mne.channels.DigMontage) -> Positions:
    return _from_coordinates(montage.get_positions()["ch_pos"], fit_centre=True)


def _from_coordinates(coordinates: Mapping[str, Any], fit_centre: bool) -> Positions:
    if {np.shape(point) for point in coordinates.values()} not in ({(2,)}, {(3,)}):
        raise EvosiftError(
            "Give every channel of the montage as (x, y, z), or every one as (x, y)."
        )
    points = np.array(list(coordinates.values()), dtype=float)
    is_flat = points.shape[1] == 2
    # Files mark an unknown position as NaN or as the centre of the head.
    usable = np.isfinite(points).all(axis=1) & (is_flat | points.any(axis=1))
    names, points = np.array(list(coordinates), dtype=str)[usable], points[usable]
    if is_flat:
        flat = 0.9 * points / (np.hypot(*points.T).max(initial=0) or 1)
    else:
        flat = _project(points - _sphere_centre(points) if fit_centre else points)
        if fit_centre and len(flat):
            # A sphere fitted to a real cap has its equator at the brow, above the nose and ears.
            flat *= np.clip(1 / np.hypot(*flat.T).max(initial=1), 0.8, 1)
    return dict(zip(names.tolist(), flat, strict=True))


def _sphere_centre(points: np.ndarray) -> np.ndarray:
    """Fit a sphere by least squares, where there are enough electrodes to trust the fit."""
    if len(points) < 16:
        return np.zeros(3)
    design = np.column_stack([2 * points, np.ones(len(points))])
    return np.linalg.lstsq(design, (points**2).sum(axis=1))[0][:3]


def _project(points: np.ndarray) -> np.ndarray:
    """Azimuthal equidistant projection about the vertex (Bashivan et al. 2015)."""
    x, y, z = points.T
    radius = 1 - np.arctan2(z, np.hypot(x, y)) / (np.pi / 2)
    azimuth = np.arctan2(y, x)
    return np.column_stack([radius * np.cos(azimuth), radius * np.sin(azimuth)])
