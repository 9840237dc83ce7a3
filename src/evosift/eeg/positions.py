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
"""It has every electrode of the 10-05 system, on an ideal head."""
_FEWEST_FOR_A_FIT = 16
"""A smaller cap may cover only a patch of the head, which does not fix a sphere."""

type Positions = dict[str, np.ndarray]


def flat_positions(montage: Any = None) -> Positions:
    """Return each channel's (x, y), where the circle through the nose and ears has radius 1.

    ``montage`` is the name of one of MNE's montages, a file that MNE reads, a ``DigMontage``, an
    ``Info``, or a mapping from channel to (x, y, z) or (x, y), with x to the right and y in front.
    """
    match montage.get_montage() if isinstance(montage, mne.Info) else montage:
        case None if montage is None:
            return _built_in(STANDARD_MONTAGE)
        case str() | PathLike() if Path(montage).is_file():
            return _from_montage(mne.channels.read_custom_montage(montage, verbose="error"))
        case str() | PathLike():
            # MNE 1.13 renamed its standard_* montages, and warns at the old names.
            name = str(montage).replace("standard_", "colin27_")
            check_choice("montage", name, mne.channels.get_builtin_montages())
            return _built_in(name)
        case mne.channels.DigMontage() as digitised if digitised.ch_names:
            return _from_montage(digitised)
        case Mapping():
            return _from_coordinates(montage)
    raise EvosiftError(
        "This montage holds no positions. Give the name of an MNE montage, a montage file, "
        "a DigMontage, or a dictionary from channel name to coordinates."
    )


@cache
def _built_in(name: str) -> Positions:
    return _from_montage(mne.channels.make_standard_montage(name))


def _from_montage(montage: mne.channels.DigMontage) -> Positions:
    """Turn the head by its fiducials, and project it about the centre of a fitted sphere."""
    given = montage.get_positions()
    to_head = mne.channels.compute_native_head_t(montage, on_missing="ignore")
    names, points = _known(given["ch_pos"])
    points = mne.transforms.apply_trans(to_head, points)
    centre = _sphere_centre(points)
    # The fitted sphere has its equator at the brow, so the fiducials project beyond radius 1.
    _, fiducials = _known({n: given[n] for n in ("nasion", "lpa", "rpa") if given[n] is not None})
    radius = 1.0
    if len(fiducials) == 3:
        fiducials = mne.transforms.apply_trans(to_head, fiducials)
        radius = np.hypot(*_project(fiducials - centre).T).mean()
    return dict(zip(names, _project(points - centre) / radius, strict=True))


def _from_coordinates(coordinates: Mapping[str, Any]) -> Positions:
    if {np.shape(point) for point in coordinates.values()} not in ({(2,)}, {(3,)}):
        raise EvosiftError(
            "Give every channel of the montage as (x, y, z), or every one as (x, y)."
        )
    names, points = _known(coordinates)
    if points.shape[1] == 3:
        return dict(zip(names, _project(points), strict=True))
    # Flat positions have no unit, so the farthest is put just inside the outline.
    return dict(zip(names, 0.9 * points / (np.hypot(*points.T).max() or 1), strict=True))


def _known(coordinates: Mapping[str, Any]) -> tuple[list[str], np.ndarray]:
    """Leave out unknown positions, which files mark as NaN or as the centre of the head."""
    known = {
        str(name): point
        for name, point in coordinates.items()
        if np.isfinite(point).all() and not np.array_equal(point, (0, 0, 0))
    }
    return list(known), np.array(list(known.values()) or np.empty((0, 3)), float)


def _sphere_centre(points: np.ndarray) -> np.ndarray:
    if len(points) < _FEWEST_FOR_A_FIT:
        return np.zeros(3)
    info = mne.create_info(1, 1, "misc")
    info.set_montage(mne.channels.make_dig_montage(hsp=points, coord_frame="head"), verbose="error")
    return mne.bem.fit_sphere_to_headshape(info, verbose="error")[1]


def _project(points: np.ndarray) -> np.ndarray:
    """Azimuthal equidistant projection about the vertex (Bashivan et al. 2015).

    MNE draws with the same projection, but has no public function that returns it.
    """
    x, y, z = points.T
    radius = 1 - np.arctan2(z, np.hypot(x, y)) / (np.pi / 2)
    azimuth = np.arctan2(y, x)
    return np.column_stack([radius * np.cos(azimuth), radius * np.sin(azimuth)])
