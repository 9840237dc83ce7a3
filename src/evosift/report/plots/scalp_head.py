"""Draw one head: MNE's topographic map, blank far from any electrode, and the marks on it."""

from dataclasses import dataclass
from typing import Any

import mne
import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.image import AxesImage
from matplotlib.patheffects import withStroke
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from evosift.report.plots.style import GREY, INK

INTERPOLATIONS = {"linear": "linear", "clough-tocher": "cubic"}
"""MNE's name for each."""
PIXELS = 161
"""Across a head: about ten between neighbours of a 10-05 cap. An odd number puts one on Cz."""
REACH = 0.42
"""How far from an electrode colour may spread, in head radii: a 10-20 cap just fills the head."""
CONFIRMED_MARK: dict[str, Any] = {
    "marker": "o",
    "linestyle": "none",
    "markersize": 8,
    "markerfacecolor": "none",
    "markeredgecolor": "white",
    "markeredgewidth": 1.3,
    "path_effects": [withStroke(linewidth=3, foreground=INK)],
}
NO_SCORE_MARK: dict[str, Any] = {"marker": "x", "linestyle": "none", "ms": 3.5, "color": GREY}


@dataclass(frozen=True)
class Head:
    """The electrodes that all panels of a figure share."""

    channels: list[str]
    positions: np.ndarray
    interpolation: str

    def topomap(self, ax: Axes, values: np.ndarray, **colours: Any) -> AxesImage:
        """Interpolate between the electrodes that have a value, never beyond the values' range."""
        scored = ~np.isnan(values)
        positions, known = self.positions[scored], values[scored]
        if not scored.any():
            positions, known = np.zeros((1, 2)), np.zeros(1)
        # MNE cannot triangulate one electrode, or some on a line or a circle. A ring of points
        # around them allows it, and gives every panel the same extent.
        radius = np.hypot(*self.positions.T).max(initial=0.94) + 0.05
        angles = np.linspace(0, 2 * np.pi, 32, endpoint=False)
        ring = radius * np.column_stack([np.sin(angles), np.cos(angles)])
        weights = cdist(ring, positions) ** -3  # steep, so that the nearest electrode prevails
        with rc_context({"axes.edgecolor": INK}):  # the colour of MNE's outline
            image, _ = mne.viz.plot_topomap(
                np.concatenate([known, weights @ known / weights.sum(axis=1)]),
                np.vstack([positions, ring]),
                sphere=1.0,
                image_interp=INTERPOLATIONS[self.interpolation],
                res=PIXELS,
                sensors=False,
                contours=0,
                axes=ax,
                show=False,
                **colours,
            )
        image.set_data(np.clip(np.asarray(image.get_array()), known.min(), known.max()))
        limit = max(1.17, radius + 0.02)  # MNE's nose ends at 1.15
        ax.set(xlim=(-limit, limit), ylim=(-limit, limit))
        ax.set_axis_off()
        return image

    def opacity(self, image: AxesImage, values: np.ndarray) -> np.ndarray:
        """Leave the scalp blank far from any electrode, where nothing was measured."""
        across = np.linspace(*image.get_extent()[:2], PIXELS)
        pixels = np.dstack(np.meshgrid(across, across))
        distance, _ = KDTree(self.positions[~np.isnan(values)]).query(pixels)
        return np.interp(distance, [REACH, REACH + 0.03], [1, 0])

    def mark(self, ax: Axes, scored: np.ndarray, confirmed: np.ndarray, named: np.ndarray) -> None:
        """Dot the electrodes, ring the confirmed ones, and write the names asked for.

        MNE's own dots and names are black, and would vanish on the composite.
        """
        size = float(np.clip(18 / np.sqrt(max(1, len(self.positions))), 1.4, 3.6))
        dot: dict[str, Any] = {"ms": size, "mfc": INK, "mec": "white", "mew": size / 7}
        ax.plot(*self.positions[scored].T, "o", gid="electrodes", zorder=3, **dot)
        ax.plot(*self.positions[~scored].T, gid="no-score", zorder=3, **NO_SCORE_MARK)
        ax.plot(*self.positions[confirmed].T, gid="confirmed", zorder=3, **CONFIRMED_MARK)
        sparse = named.sum() <= 24
        above: list[np.ndarray] = []
        for at in np.flatnonzero(named):
            position = self.positions[at]
            crowded = any((np.abs(position - other) < (0.3, 0.18)).all() for other in above)
            side = -1 if crowded and sparse else 1
            above += [position] * (side > 0)
            ax.annotate(
                self.channels[at],
                position,
                xytext=(0, side * (6.5 if confirmed[at] else 3)),
                textcoords="offset points",
                ha="center",
                va="bottom" if side > 0 else "top",
                fontsize=7.5 if sparse else 4.5,
                color=INK,
                parse_math=False,
                path_effects=[withStroke(linewidth=1.8, foreground="white")],
            )
