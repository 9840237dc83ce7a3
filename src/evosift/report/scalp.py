"""Scalp maps of any scores: a panel for each band or window, and Hill's RGB composite."""

import textwrap
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from threadpoolctl import threadpool_limits

from evosift.errors import EvosiftError, check_choice, listing
from evosift.report.scalp_head import CONFIRMED_MARK, INK, INTERPOLATORS, NO_SCORE_MARK, Head
from evosift.report.scalp_layout import LINE, MARGIN, Layout, ScalpFigure, lay_out
from evosift.report.scalp_scores import ScalpScores, arrange

HILL_RGB = ("theta", "alpha", "beta")
MOST_PANELS = 64
_FEW = 6
"""Up to this many electrodes are named without being asked for."""


def scalp_map(
    scores: pd.Series | Mapping[Any, float],
    *,
    style: str = "both",
    features: str | Sequence[str] | None = None,
    rgb: Sequence[str] | None = None,
    confirmed: Iterable[Hashable] = (),
    signed: bool | None = None,
    scale: str = "auto",
    limits: tuple[float, float] | None = None,
    interpolation: str = "linear",
    montage: Any = None,
    names: bool | None = None,
    title: str | None = None,
    label: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Draw scores, a mask or a single trial on the head, seen from above with the nose up.

    Parameters
    ----------
    scores
        Numbers or booleans by names such as ``C3_alpha``. Other names are passed over.
    style
        ``"panels"``, ``"composite"`` or ``"both"``, which has a composite if three bands allow it.
    features
        The bands or windows to draw. By default, all.
    rgb
        The composite's red, green and blue features. By default theta, alpha and beta.
    confirmed
        Names whose electrodes get a ring.
    signed
        Use a diverging scale around zero. By default, if any score is negative.
    scale
        One colour scale ``"shared"`` by all panels, or one for each ``"family"`` (power, evoked)
        or ``"panel"``. ``"auto"`` shares it, unless only some families have negative scores.
    limits
        The two ends of the colour scale, to compare one figure with another.
    interpolation
        ``"linear"`` or ``"clough-tocher"``.
    montage
        An MNE montage, its name or file, an ``Info``, or a dict of (x, y, z) or (x, y) by channel.
    names
        Name all electrodes, or none. By default, the confirmed ones and the highest.
    title, label
        Text above the figure, and beside the colour bar.
    ax
        Draw a single panel, or the composite, into these axes.
    """
    check_choice("style", style, ["both", "panels", "composite"])
    check_choice("scale", scale, ["auto", "shared", "family", "panel"])
    check_choice("interpolation", interpolation, INTERPOLATORS)
    data = arrange(scores, confirmed, montage)
    panels = _choose(features, data) if features is not None else list(data.family_of)
    colours = _composite_features(rgb, panels, data, style) if style != "panels" else []
    if len(panels) > MOST_PANELS and style != "composite":
        raise EvosiftError(
            f"These scores have {len(panels):,} bands or windows, and a figure holds "
            f"{MOST_PANELS}. Choose some with features=."
        )
    head = Head(list(data.values.index), data.places, interpolation)
    painter = _Painter(data, head, signed, limits, names, label)
    panels = [] if style == "composite" else panels
    # SciPy solves a tiny system for each triangle, and BLAS threads make that 100 times slower.
    with threadpool_limits(1, "blas"):
        if ax is not None:
            return _draw_into(ax, painter, panels, colours, title)
        return _draw_figure(painter, panels, colours, scale, title)


@dataclass(frozen=True)
class _Painter:
    data: ScalpScores
    head: Head
    signed: bool | None
    limits: tuple[float, float] | None
    names: bool | None
    label: str | None

    def panel(self, ax: Axes, feature: str, scale_mates: list[str]) -> AxesImage:
        values = self.data.values[feature].to_numpy(float)
        pooled = self.data.values[scale_mates].to_numpy(float)
        low, high = np.nanmin(pooled, initial=0), np.nanmax(pooled, initial=0)
        signed = low < 0 if self.signed is None else self.signed
        high = (max(high, -low) if signed else high) or 1
        ends = self.limits or (-high if signed else 0, high)
        image = self.head.paint(
            ax,
            self.head.surface(values),
            alpha=self.head.opacity(values),
            cmap="RdBu_r" if signed else "viridis",
            vmin=ends[0],
            vmax=ends[1],
        )
        is_peak = (np.abs(values) if signed else values) == high
        self._finish(ax, feature, [feature], is_peak)
        return image

    def composite(self, ax: Axes, features: list[str]) -> None:
        """Hill's picture: sizes scaled together to [0, 1], with one feature in each primary."""
        values = self.data.values.reindex(columns=features).to_numpy(float)
        sizes = values.clip(0) if self.signed is False else np.abs(values)
        low, high = np.nanmin(sizes, initial=np.inf), np.nanmax(sizes, initial=0)
        low = low if low < high else 0
        planes = [self.head.surface((plane - low) / (high - low or 1)) for plane in sizes.T]
        opacity = self.head.opacity(np.fmax.reduce(sizes, axis=1))
        self.head.paint(ax, np.nan_to_num(np.dstack([*planes, opacity])).clip(0, 1))
        heading = (
            "composite, unsigned"
            if (values < 0).any() and self.signed is not False
            else "composite"
        )
        self._finish(ax, heading, features, (sizes == high).any(axis=1))

    def _finish(self, ax: Axes, heading: str, features: list[str], is_peak: np.ndarray) -> None:
        shown = [feature for feature in features if feature in self.data.family_of]
        scored = self.data.values[shown].notna().any(axis=1).to_numpy()
        confirmed = self.data.confirmed[shown].any(axis=1).to_numpy()
        if self.names is not None or len(scored) <= _FEW:
            named = np.full(len(scored), self.names is not False)
        else:
            named = (confirmed & (confirmed.sum() <= _FEW)) | (is_peak & (is_peak.sum() == 1))
        self.head.mark(ax, scored, confirmed, named)
        ax.set_label(heading)
        _set_heading(ax, heading if len(heading) <= 22 else heading[:21] + "…")

    def colour_bar(self, image: AxesImage, ax: Axes, horizontal: bool = False) -> None:
        direction = "horizontal" if horizontal else "vertical"
        bar = ax.figure.colorbar(image, cax=ax, orientation=direction)
        if self.data.is_mask:
            bar.set_ticks([0, 1], labels=["out", "in"])
        else:
            bar.set_ticks(MaxNLocator(2 if horizontal else 4))
            bar.formatter.set_powerlimits((-3, 4))  # type: ignore[attr-defined]
        ax.spines["outline"].set_visible(False)
        ax.tick_params(labelsize=7.5, length=2, colors=INK)
        (ax.xaxis if horizontal else ax.yaxis).get_offset_text().set_fontsize(7)
        if self.label and not horizontal:
            bar.set_label(self.label, fontsize=8, color=INK, parse_math=False)

    @property
    def note(self) -> str:
        unplaced = self.data.unplaced
        return f"No position of their own, so not drawn: {listing(unplaced, 40)}." * bool(unplaced)


def _draw_figure(
    painter: _Painter, panels: list[str], colours: list[str], scale: str, title: str | None
) -> Figure:
    data = painter.data
    kinds = dict.fromkeys(data.family_of[feature] for feature in panels)
    families = [[f for f in panels if data.family_of[f] == kind] for kind in kinds]
    if scale == "auto":
        signs = {bool((data.values[family] < 0).any(axis=None)) for family in families}
        scale = "family" if len(signs) > 1 and painter.signed is None else "shared"
    legend = _legend_entries(data, panels + colours)
    layout = lay_out(
        families,
        composite=bool(colours),
        bar_for_each_panel=scale == "panel",
        title=title or "",
        note=painter.note,
        legend=bool(legend),
    )
    figure = ScalpFigure((layout.width, layout.height), dpi=150, facecolor="white")
    figure.set_layout_engine("none")
    for family in families:
        for feature in family:
            ax = figure.place(layout.heads[feature])
            mates = {"shared": panels, "family": family, "panel": [feature]}[scale]
            image = painter.panel(ax, feature, mates)
            if scale == "panel":
                painter.colour_bar(image, ax.inset_axes((0.2, -0.04, 0.6, 0.05)), horizontal=True)
            elif feature == mates[0]:
                painter.colour_bar(image, figure.place(layout.bars[feature]))
    if colours:
        painter.composite(figure.place(layout.composite), colours)
        _draw_key(figure.place(layout.key), colours)
    _write_margins(figure, layout, legend)
    return figure


def _draw_into(
    ax: Axes, painter: _Painter, panels: list[str], colours: list[str], title: str | None
) -> Figure:
    if len(panels) == 1:
        image = painter.panel(ax, panels[0], panels)
        painter.colour_bar(image, ax.inset_axes((1.02, 0.15, 0.04, 0.7)))
    elif colours:
        painter.composite(ax, colours)
        _draw_key(ax.inset_axes((0.98, 0, 0.42, 0.42)), colours)
    elif panels:
        raise EvosiftError(
            f"One axes holds one panel. Choose it with features=, from: {listing(panels, 20)}."
        )
    if title:
        _set_heading(ax, title)
    note = textwrap.fill(painter.note, 45)
    ax.text(0.5, 0, note, transform=ax.transAxes, ha="center", va="top", size=7, parse_math=False)
    figure = ax.get_figure(root=True)
    assert figure is not None
    return figure


def _choose(wanted: str | Sequence[str], data: ScalpScores) -> list[str]:
    """Find features as the panels spell them (``125–188 ms``) or as columns do (``125to188ms``)."""

    def plain(feature: str) -> str:
        return "".join(filter(str.isalnum, feature.lower().replace("to", "")))

    spelling = {plain(feature): feature for feature in data.family_of}
    chosen = [spelling.get(plain(f), f) for f in ([wanted] if isinstance(wanted, str) else wanted)]
    for feature in chosen:
        check_choice("band or window", feature, data.family_of)
    return list(dict.fromkeys(chosen))


def _composite_features(
    rgb: Sequence[str] | None, panels: list[str], data: ScalpScores, style: str
) -> list[str]:
    if rgb is not None:
        chosen = _choose(rgb, data)
    else:
        usual = [[prefix + band for band in HILL_RGB] for prefix in ("", "relative ")]
        least = 1 if style == "composite" else 3
        chosen = next((bands for bands in usual if len({*bands} & {*panels}) >= least), panels)
        if len(panels) == 3 and {*chosen} != {*panels}:
            chosen = panels
    if len(chosen) == 3:
        return chosen
    if rgb is None and (style == "both" or not panels):
        return []
    raise EvosiftError(
        "A composite needs three features, for red, green and blue. "
        f"Give them as rgb=, from: {listing(data.family_of, 20)}."
    )


def _draw_key(ax: Axes, features: list[str]) -> None:
    """Three overlapping lights, which show how the primaries mix."""
    x, y = np.meshgrid(*[np.linspace(-1, 1, 200)] * 2)
    centres = [(0, 0.3), (-0.26, -0.15), (0.26, -0.15)]
    lights = np.dstack([((0.45 - np.hypot(x - a, y - b)) / 0.015).clip(0, 1) for a, b in centres])
    cover = lights.max(axis=-1, keepdims=True)
    ax.imshow(
        np.dstack([lights / np.maximum(cover, 1e-9), cover]), origin="lower", extent=(-1, 1, -1, 1)
    )
    places = [(0, 0.8, "bottom"), (-0.52, -0.68, "top"), (0.52, -0.68, "top")]
    for feature, (across, up, edge) in zip(features, places, strict=True):
        text = textwrap.fill(feature, 8, max_lines=2, placeholder="…")
        ax.text(across, up, text, ha="center", va=edge, size=8, color=INK, parse_math=False)
    ax.set_label("colour key")
    ax.set_axis_off()


def _legend_entries(data: ScalpScores, features: list[str]) -> list[Line2D]:
    shown = data.values.columns.intersection(features)
    entries = []
    if data.confirmed[shown].any(axis=None):
        entries.append(Line2D([], [], label="confirmed", **CONFIRMED_MARK))
    if data.values[shown].isna().any(axis=None):
        entries.append(Line2D([], [], label="no score", **NO_SCORE_MARK))
    return entries


def _write_margins(figure: ScalpFigure, layout: Layout, legend: list[Line2D]) -> None:
    figure.write(MARGIN, layout.title, size=12, weight="bold", color=INK)
    figure.write(layout.foot + 1.3 * LINE * bool(legend), layout.note, size=8, color="#565d68")
    if legend:
        corner = (MARGIN / layout.width, 1 - layout.foot / layout.height)
        figure.legend(
            handles=legend,
            loc="upper left",
            bbox_to_anchor=corner,
            ncols=2,
            frameon=False,
            fontsize=8,
            borderpad=0,
            borderaxespad=0,
            handlelength=1.2,
        )


def _set_heading(ax: Axes, text: str) -> None:
    ax.set_title(text, fontsize=9.5, color=INK, pad=3, parse_math=False)
