"""Draw one head: a surface between its electrodes, the outline, and the marks."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import AxesImage
from matplotlib.patches import Arc, Circle
from matplotlib.patheffects import withStroke
from scipy.interpolate import CloughTocher2DInterpolator, LinearNDInterpolator
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

INTERPOLATORS = {"linear": LinearNDInterpolator, "clough-tocher": CloughTocher2DInterpolator}
INK = "#23272e"
PIXELS = 161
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
NO_SCORE_MARK: dict[str, Any] = {"marker": "x", "linestyle": "none", "ms": 3.5, "color": "#9097a1"}


@dataclass(frozen=True)
class Head:
    """The electrodes that all panels of a figure share."""

    channels: list[str]
    places: np.ndarray
    interpolation: str

    @cached_property
    def radius(self) -> float:
        """Of the painted disc, which reaches past the outline for electrodes below the ears."""
        farthest = np.hypot(*self.places.T).max(initial=0)
        return farthest + 0.05 if farthest > 1.01 else 1.0

    @cached_property
    def _pixels(self) -> np.ndarray:
        centres = self.radius * ((2 * np.arange(PIXELS) + 1) / PIXELS - 1)
        return np.stack(np.meshgrid(centres, centres), axis=-1)

    def surface(self, values: np.ndarray) -> np.ndarray:
        """Interpolate between the electrodes that have a value, never beyond the values' range."""
        has_value = ~np.isnan(values)
        if not has_value.any():
            return np.full((PIXELS, PIXELS), np.nan)
        places, values = self.places[has_value], values[has_value]
        # A ring of extra points carries the colour to the edge, and makes triangles even of one
        # electrode or a line of them.
        angles = np.linspace(0, 2 * np.pi, 32, endpoint=False)
        ring = 1.15 * self.radius * np.column_stack([np.sin(angles), np.cos(angles)])
        weights = cdist(ring, places) ** -3
        on_ring = weights @ values / weights.sum(axis=1)
        between = INTERPOLATORS[self.interpolation]([*places, *ring], [*values, *on_ring])
        return between(self._pixels).clip(values.min(), values.max())

    def opacity(self, values: np.ndarray) -> np.ndarray:
        """Leave the scalp blank far from any electrode, where nothing was measured."""
        distance, _ = KDTree(self.places[~np.isnan(values)]).query(self._pixels)
        return ((REACH - distance) / 0.03 + 1).clip(0, 1)

    def paint(self, ax: Axes, picture: np.ndarray, **colours: Any) -> AxesImage:
        """Show a picture inside the head's outline, nose up."""
        edge = self.radius
        image = ax.imshow(
            picture,
            origin="lower",
            extent=(-edge, edge, -edge, edge),
            interpolation="bilinear",
            **colours,
        )
        image.set_clip_path(Circle((0, 0), edge, transform=ax.transData))
        _draw_outline(ax)
        limit = max(1.17, edge + 0.02)
        ax.set(xlim=(-limit, limit), ylim=(-limit, limit), aspect="equal")
        ax.set_axis_off()
        return image

    def mark(self, ax: Axes, scored: np.ndarray, confirmed: np.ndarray, named: np.ndarray) -> None:
        """Dot the electrodes, ring the confirmed ones, and write the names asked for."""
        size = float(np.clip(18 / np.sqrt(max(1, len(self.places))), 1.4, 3.6))
        dot: dict[str, Any] = {"ms": size, "mfc": INK, "mec": "white", "mew": size / 7}
        ax.plot(*self.places[scored].T, "o", gid="electrodes", **dot)
        ax.plot(*self.places[~scored].T, gid="no-score", **NO_SCORE_MARK)
        ax.plot(*self.places[confirmed].T, gid="confirmed", **CONFIRMED_MARK)
        above: list[np.ndarray] = []
        for at in np.flatnonzero(named):
            crowded = any((np.abs(self.places[at] - other) < (0.3, 0.18)).all() for other in above)
            side = -1 if crowded and named.sum() <= 24 else 1
            above += [self.places[at]] * (side > 0)
            ax.annotate(
                self.channels[at],
                self.places[at],
                xytext=(0, side * (6.5 if confirmed[at] else 3)),
                textcoords="offset points",
                ha="center",
                va="bottom" if side > 0 else "top",
                fontsize=7.5 if named.sum() <= 24 else 4.5,
                color=INK,
                parse_math=False,
                path_effects=[withStroke(linewidth=1.8, foreground="white")],
            )


def _draw_outline(ax: Axes) -> None:
    line: dict[str, Any] = {"color": INK, "linewidth": 1.1}
    ax.add_patch(Circle((0, 0), 1, fill=False, **line))
    ax.plot([-0.13, 0, 0.13], [0.992, 1.14, 0.992], solid_joinstyle="round", **line)
    for side, turn in ((1, 0), (-1, 180)):
        ax.add_patch(Arc((1.01 * side, 0), 0.17, 0.36, angle=turn, theta1=-97, theta2=97, **line))
