"""Scalp maps of any scores: a panel for each band or window, and Hill's RGB composite."""

import math
import textwrap
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import batched
from typing import Any, cast

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from threadpoolctl import threadpool_limits

from evosift.eeg.columns import PAIR_FAMILIES
from evosift.errors import EvosiftError, check_choice, listing
from evosift.report.plots.scalp_head import CONFIRMED_MARK, INTERPOLATIONS, NO_SCORE_MARK, Head
from evosift.report.plots.scalp_panels import ScalpPanels
from evosift.report.plots.scalp_scores import ScalpScores, arrange
from evosift.report.plots.style import INK, StandaloneFigure

HILL_RGB = ("theta", "alpha", "beta")
"""The bands that Hill's paper shows in red, green and blue."""
MOST_PANELS = 64
"""Eight rows of eight, beyond which a head is too small to read on a page."""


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
    check_choice("interpolation", interpolation, INTERPOLATIONS)
    data = arrange(scores, confirmed, montage)
    chosen = _choose(features, data) if features is not None else list(data.family_of)
    primaries = _composite_features(rgb, chosen, data, style) if style != "panels" else []
    chosen = [] if style == "composite" else chosen
    if len(chosen) > MOST_PANELS:
        raise EvosiftError(
            f"These scores have {len(chosen):,} bands or windows, and a figure holds "
            f"{MOST_PANELS}. Choose some with features=."
        )
    head = Head(list(data.values.index), data.positions, interpolation)
    panels = ScalpPanels(data, head, signed, limits, names, label)
    # SciPy solves a tiny system for each triangle, and BLAS threads make that 100 times slower.
    with threadpool_limits(1, "blas"):
        if ax is not None:
            return _draw_into(ax, panels, chosen, primaries, title)
        return _draw_figure(panels, chosen, primaries, scale, title or "")


def _draw_figure(
    panels: ScalpPanels, features: list[str], primaries: list[str], scale: str, title: str
) -> Figure:
    """Give each family of features its own rows, to the right of the composite.

    Lengths are in inches. They are fixed because a layout engine would run again at every save.
    """
    data = panels.scores
    kinds = dict.fromkeys(data.family_of[feature] for feature in features)
    families = [[f for f in features if data.family_of[f] == kind] for kind in kinds]
    if scale == "auto":
        signs = {bool((data.values[family] < 0).any(axis=None)) for family in families}
        differ = len(signs) > 1 or not kinds.keys().isdisjoint(PAIR_FAMILIES)
        scale = "family" if differ and panels.signed is None else "shared"
    n_columns = max((_row_length(len(family)) for family in families), default=0)
    rows = [row for family in families for row in batched(family, n_columns, strict=False)]
    n_rows = max(1, len(rows))
    side = 2.7 if len(features) <= 1 else 1.9 if n_columns <= 3 else 1.6
    composite = bool(primaries) * (1.4 * side if n_rows > 1 else side)
    bars = 0.9 if rows and scale != "panel" else 0
    widths = [composite, 0.48 * composite, *[side] * n_columns, bars]  # the second is for the key
    under_row = 0.4 if scale == "panel" else 0.1
    legend = _legend_entries(data, features + primaries)
    widths[-1] += max(0, 3.4 - sum(widths))  # the note needs room even where no head is drawn
    heading = textwrap.wrap(title, int(sum(widths) * 9))
    note = textwrap.wrap(_unplaced_note(data), int(sum(widths) * 14))
    heights = [0.1 + 0.24 * len(heading), *[0.26, side, under_row] * n_rows]
    heights.append(0.1 + 0.17 * len(note) + 0.25 * bool(legend))

    figure = StandaloneFigure((sum(widths), sum(heights)), dpi=150, facecolor="white")
    figure.set_layout_engine("none")
    edges = {"left": 0, "right": 1, "bottom": 0, "top": 1, "wspace": 0, "hspace": 0}
    grid = figure.add_gridspec(
        len(heights), len(widths), height_ratios=heights, width_ratios=widths, **edges
    )
    family_of = {feature: family for family in families for feature in family}
    for down, row in enumerate(rows):
        for across, feature in enumerate(row):
            ax = figure.add_subplot(grid[2 + 3 * down, 2 + across])
            same_scale = {"shared": features, "family": family_of[feature], "panel": [feature]}[
                scale
            ]
            image = panels.feature(ax, feature, same_scale)
            if scale == "panel" or (feature == row[-1] and same_scale[0] in row):
                panels.colour_bar(ax, image, below=scale == "panel")
    if primaries:
        ax = figure.add_subplot(grid[2 : 6 if n_rows > 1 else 3, 0], anchor="N")
        panels.composite(ax, primaries)

    text: dict[str, Any] = {"transform": figure.dpi_scale_trans, "color": INK, "parse_math": False}
    figure.text(
        0.1, sum(heights) - 0.1, "\n".join(heading), va="top", size=12, weight="bold", **text
    )
    figure.text(0.1, 0.1 + 0.25 * bool(legend), "\n".join(note), va="bottom", size=8, **text)
    if legend:
        figure.legend(handles=legend, loc="lower left", ncols=2, frameon=False, fontsize=8)
    return figure


def _row_length(n_panels: int) -> int:
    """Spread panels evenly over as few rows as will hold them. The five usual bands fill one."""
    most = max(5, math.isqrt(n_panels))
    return math.ceil(n_panels / math.ceil(n_panels / most))


def _draw_into(
    ax: Axes, panels: ScalpPanels, features: list[str], primaries: list[str], title: str | None
) -> Figure:
    if len(features) == 1:
        panels.colour_bar(ax, panels.feature(ax, features[0], features))
    elif primaries:
        panels.composite(ax, primaries)
    elif features:
        raise EvosiftError(
            f"One axes holds one panel. Choose it with features=, from: {listing(features, 20)}."
        )
    if title:
        ax.title.set(text=title, parse_math=False)
    note = textwrap.fill(_unplaced_note(panels.scores), 45)
    ax.text(0.5, 0, note, transform=ax.transAxes, ha="center", va="top", size=7, parse_math=False)
    return cast(Figure, ax.get_figure(root=True))


def _unplaced_note(data: ScalpScores) -> str:
    unplaced = listing(data.unplaced, 40)
    return f"No position of their own, so not drawn: {unplaced}." if data.unplaced else ""


def _legend_entries(data: ScalpScores, features: list[str]) -> list[Line2D]:
    shown = data.values.columns.intersection(features)
    entries = []
    if data.confirmed[shown].any(axis=None):
        entries.append(Line2D([], [], label="confirmed", **CONFIRMED_MARK))
    if data.values[shown].isna().any(axis=None):
        entries.append(Line2D([], [], label="no score", **NO_SCORE_MARK))
    return entries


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
    rgb: Sequence[str] | None, features: list[str], data: ScalpScores, style: str
) -> list[str]:
    if rgb is not None:
        chosen = _choose(rgb, data)
    else:
        usual = [[prefix + band for band in HILL_RGB] for prefix in ("", "relative ")]
        least = 1 if style == "composite" else 3
        chosen = next((bands for bands in usual if len({*bands} & {*features}) >= least), features)
        if len(features) == 3 and {*chosen} != {*features}:
            chosen = features
    if len(chosen) == 3:
        return chosen
    if rgb is None and (style == "both" or not features):
        return []
    raise EvosiftError(
        "A composite needs three features, for red, green and blue. "
        f"Give them as rgb=, from: {listing(data.family_of, 20)}."
    )
