"""The panels of a scalp map: one feature on a colour scale, or three in Hill's RGB composite."""

import textwrap
from dataclasses import dataclass
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.ticker import MaxNLocator, ScalarFormatter

from evosift.report.plots.scalp_head import Head
from evosift.report.plots.scalp_scores import ScalpScores
from evosift.report.plots.style import INK

_MOST_NAMES = 6
"""More electrodes than this are named only on request, as their names would hide the map."""


@dataclass(frozen=True)
class ScalpPanels:
    """The scores, and the options of ``scalp_map`` that hold for every panel."""

    scores: ScalpScores
    head: Head
    signed: bool | None
    limits: tuple[float, float] | None
    names: bool | None
    label: str | None

    def feature(self, ax: Axes, feature: str, same_scale: list[str]) -> AxesImage:
        """Draw one feature, on a colour scale that spans the features in ``same_scale``."""
        values = self.scores.values[feature].to_numpy(float)
        pooled = self.scores.values[same_scale].to_numpy(float)
        low, high = np.nanmin(pooled, initial=0), np.nanmax(pooled, initial=0)
        signed = low < 0 if self.signed is None else self.signed
        high = (max(high, -low) if signed else high) or 1
        limits = self.limits or (-high if signed else 0, high)
        image = self.head.topomap(ax, values, cmap="RdBu_r" if signed else "viridis", vlim=limits)
        image.set_alpha(self.head.opacity(image, values))
        self._annotate(ax, feature, [feature], (np.abs(values) if signed else values) == high)
        return image

    def composite(self, ax: Axes, features: list[str]) -> None:
        """Hill's picture: sizes scaled together to [0, 1], with one feature in each primary."""
        values = self.scores.values.reindex(columns=features).to_numpy(float)
        sizes = values.clip(0) if self.signed is False else np.abs(values)
        low, high = np.nanmin(sizes, initial=np.inf), np.nanmax(sizes, initial=0)
        low = low if low < high else 0
        scaled = (sizes - low) / (high - low or 1)
        unseen = Figure().add_subplot()  # MNE interpolates only as it draws
        images = list(map(self.head.topomap, [ax, unseen, unseen], scaled.T, strict=True))
        planes = [np.asarray(image.get_array()) for image in images]
        opacity = self.head.opacity(images[0], np.fmax.reduce(scaled, axis=1))
        images[0].set_data(np.nan_to_num(np.dstack([*planes, opacity])))
        unsigned = (values < 0).any() and self.signed is not False
        heading = "composite, unsigned" if unsigned else "composite"
        self._annotate(ax, heading, features, (sizes == high).any(axis=1))
        _draw_key(ax.inset_axes((0.98, 0, 0.42, 0.42)), features)

    def colour_bar(self, ax: Axes, image: AxesImage, below: bool = False) -> None:
        """Put a panel's colour scale to its right, or below it."""
        inset = ax.inset_axes((0.2, -0.04, 0.6, 0.05) if below else (1.04, 0.12, 0.05, 0.76))
        orientation: Literal["horizontal", "vertical"] = "horizontal" if below else "vertical"
        numbers = ScalarFormatter()
        numbers.set_powerlimits((-3, 4))
        ticks = MaxNLocator(2 if below else 4)
        bar = ax.figure.colorbar(image, inset, orientation=orientation, ticks=ticks, format=numbers)
        if self.scores.is_mask:
            bar.set_ticks([0, 1], labels=["out", "in"])
        inset.spines["outline"].set_visible(False)
        inset.tick_params(labelsize=7.5, length=2, colors=INK)
        bar.long_axis.get_offset_text().set_fontsize(7)
        if self.label and not below:
            bar.set_label(self.label, fontsize=8, color=INK, parse_math=False)

    def _annotate(self, ax: Axes, heading: str, features: list[str], is_peak: np.ndarray) -> None:
        shown = self.scores.values.columns.intersection(features)
        scored = self.scores.values[shown].notna().any(axis=1).to_numpy()
        confirmed = self.scores.confirmed[shown].any(axis=1).to_numpy()
        if self.names is not None or len(scored) <= _MOST_NAMES:
            named = np.full(len(scored), self.names is not False)
        else:
            named = (confirmed & (confirmed.sum() <= _MOST_NAMES)) | (
                is_peak & (is_peak.sum() == 1)
            )
        self.head.mark(ax, scored, confirmed, named)
        ax.set_label(heading)
        heading = heading if len(heading) <= 22 else heading[:21] + "…"
        ax.set_title(heading, fontsize=9.5, color=INK, pad=3, y=1, parse_math=False)


def _draw_key(ax: Axes, features: list[str]) -> None:
    """Three overlapping lights, which show how the primaries mix."""
    x, y = np.meshgrid(*[np.linspace(-1, 1, 200)] * 2)
    centres = [(0, 0.3), (-0.26, -0.15), (0.26, -0.15)]
    lights = np.dstack([((0.45 - np.hypot(x - a, y - b)) / 0.015).clip(0, 1) for a, b in centres])
    cover = lights.max(axis=-1, keepdims=True)
    ax.imshow(
        np.dstack([lights / np.maximum(cover, 1e-9), cover]), origin="lower", extent=(-1, 1, -1, 1)
    )
    places = [
        (0, 0.8, "center", "bottom"),
        (-0.1, -0.68, "right", "top"),
        (0.1, -0.68, "left", "top"),
    ]
    for feature, (across, up, ha, va) in zip(features, places, strict=True):
        text = textwrap.fill(feature, 8, max_lines=2, placeholder="…")
        ax.text(across, up, text, ha=ha, va=va, size=7.5, color=INK, parse_math=False)
    ax.set_axis_off()
