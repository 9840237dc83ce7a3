"""Which inputs matter, in which direction, and where on the head."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from evosift.errors import check_choice
from evosift.evidence.records import Data
from evosift.report.measures import measure_name, measures_in
from evosift.report.phrases import support
from evosift.report.plots.canvas import (
    LEGEND_ROW,
    label,
    legend_above,
    name_columns,
    name_rows,
    new_axes,
    room_for,
    table_of,
)
from evosift.report.plots.scalp import scalp_map
from evosift.report.plots.style import BLUE, CLASS_COLOURS, GREY, INK, PALE
from evosift.results.result import ResultData

MOST_LEVELS = 12
"""The slanted names of more levels would overlap."""
_STATUS_COLOURS = {"Confirmed": BLUE, "Selected": "#8fb4dc", "Not selected": PALE}


def importance(
    result: ResultData, measure: str = "permutation", *, top: int = 15, ax: Axes | None = None
) -> Axes:
    """Draw one measure's scores for the inputs that lead the consensus."""
    table = table_of(result, "importance")
    check_choice("measure", measure, measures_in(table))
    ax = _bars(table.head(top), measure, ax)
    shuffled = measure == "permutation"
    ax.set_xlabel("Rise in held-out loss when shuffled" if shuffled else measure_name(measure))
    ax.locator_params(axis="x", nbins=4)
    return ax


def selection_frequency(result: ResultData, *, top: int = 15, ax: Axes | None = None) -> Axes:
    """Draw how many of the separate searches chose each input that leads the consensus."""
    ax = _bars(table_of(result, "importance").head(top), "selection_frequency", ax)
    ax.set(xlim=(0, 1), xlabel="Share of short lists that hold it")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    return ax


def _bars(rows: pd.DataFrame, column: str, ax: Axes | None) -> Axes:
    names = [label(name) for name in rows["input"]]
    ax = ax or new_axes(max(0.8, 0.19 * len(rows)), left=room_for(names), top=0.3, right=0.3)
    status = np.select([rows["confirmed"].eq(True), rows["selected"]], [0, 1], 2)
    keys = [Patch(color=colour, label=name) for name, colour in _STATUS_COLOURS.items()]
    colours = [keys[each].get_facecolor() for each in status]
    ax.barh(range(len(rows)), rows[column].fillna(0), height=0.72, color=colours)
    ax.axvline(0, color=GREY, lw=0.8)
    name_rows(ax, names)
    legend_above(ax, [keys[each] for each in np.unique(status)])
    return ax


def effect(result: ResultData, name: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw the mean prediction as one input varies, with its spread over the folds.

    ``name`` is one of the leading inputs, and by default the first. Effects of different inputs
    share one scale.
    """
    table, data = table_of(result, "effects"), result.summary["data"]
    name = table["input"].iloc[0] if name is None else name
    check_choice("leading input", name, table["input"].unique())
    rows = table[table["input"] == name].astype({"label": object}).fillna({"label": ""})
    curves = [curve for _, curve in rows.groupby("label", sort=False)][: len(CLASS_COLOURS)]
    legend = LEGEND_ROW * ((len(curves) + 2) // 3) * (len(curves) > 1)
    margins = {"width": 3.2, "left": 0.72, "top": 0.2 + legend}
    if rows["at"].isna().all():
        ax, lines = _level_effects(curves, ax, margins)
    else:
        columns = result.tables["columns"]
        is_date = columns.loc[columns["column"] == name, "kind"].eq("date").any()
        ax, lines = _number_effects(curves, ax or new_axes(1.7, **margins), is_date)
    if len(curves) > 1:
        for line, curve in zip(lines, curves, strict=True):
            line.set_label(label(curve["label"].iloc[0], 0.55))
        legend_above(ax, lines)
    ax.update_datalim([(0, table["low"].min()), (0, table["high"].max())], updatex=False)
    ax.locator_params(axis="y", nbins=5)
    ax.set_xlabel(label(name, 2.2), weight="bold")
    ax.set_ylabel(_outcome(data))
    return ax


def _outcome(data: Data) -> str:
    if not data["classes"]:
        return f"Predicted {label(data['target'], 1.1)}"
    return (
        f"Probability of {label(data['positive'], 0.9)}"
        if len(data["classes"]) == 2
        else "Probability"
    )


def _number_effects(curves: list[pd.DataFrame], ax: Axes, is_date: bool) -> tuple[Axes, list[Any]]:
    lines = []
    for curve, colour in zip(curves, CLASS_COLOURS, strict=False):
        ax.fill_between(curve["at"], curve["low"], curve["high"], color=colour, alpha=0.16, lw=0)
        lines += ax.plot(curve["at"], curve["effect"], ".-", color=colour, lw=1.8, ms=4)
    ax.locator_params(axis="x", nbins=4)
    if is_date:
        days = np.linspace(curves[0]["at"].min(), curves[0]["at"].max(), 7)[[1, 5]].round()
        ax.set_xticks(days, days.astype(int).astype("datetime64[D]").astype(str))
    return ax, lines


def _level_effects(
    curves: list[pd.DataFrame], ax: Axes | None, margins: dict[str, float]
) -> tuple[Axes, list[Any]]:
    curves = [curve.head(MOST_LEVELS) for curve in curves]
    levels = [label(level, 0.8) for level in curves[0]["level"]]
    room = room_for(levels)
    slanted = room * len(levels) > 2.6
    extra = 0.75 * room - 0.2 if slanted else 0
    ax, dots = ax or new_axes(1.7 - extra / 2, bottom=0.48 + extra, **margins), []
    for at, (curve, colour) in enumerate(zip(curves, CLASS_COLOURS, strict=False)):
        across = np.arange(len(curve)) + 0.1 * (at - (len(curves) - 1) / 2)
        ax.vlines(across, curve["low"], curve["high"], color=colour, alpha=0.3, lw=4)
        dots += ax.plot(across, curve["effect"], "o", color=colour, ms=5)
    name_columns(ax, levels, slanted)
    ax.set_xlim(-0.6, len(levels) - 0.4)
    return ax, dots


def agreement(result: ResultData, *, ax: Axes | None = None) -> Axes:
    """Draw the rank correlation of each pair of measures."""
    table = table_of(result, "agreement")
    order = list(dict.fromkeys([*table["measure"], *table["other"]]))
    pairs = table.pivot(index="measure", columns="other", values="spearman")
    values = pairs.reindex(index=order[1:], columns=order[:-1]).to_numpy(float, copy=True)
    below = np.tri(len(values), dtype=bool)
    names = [measure_name(measure) for measure in order]
    room = room_for(names)
    ax = ax or new_axes(2.6, left=room, bottom=0.75 * room + 0.05)
    colours: dict[str, Any] = {"cmap": "RdBu", "vmin": -1.15, "vmax": 1.15}
    ax.pcolormesh(*[np.arange(len(order)) - 0.5] * 2, np.where(below, values, np.nan), **colours)
    for row, column in np.argwhere(below):
        value = values[row, column]
        text = "–" if np.isnan(value) else f"{value:z.2f}".replace("0.", ".").replace("-", "−")
        colour = "white" if abs(value) > 0.65 else INK
        ax.text(column, row, text, ha="center", va="center", color=colour, size=7.5)
    name_rows(ax, names[1:])
    name_columns(ax, names[:-1], slanted=True)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    return ax


def scalp(result: ResultData, name: str | None = None, **options: Any) -> Figure:
    """Draw one of the study's scalp maps, by default the overall one.

    ``options`` are those of ``evosift.scalp_map``, ``ax`` among them.
    """
    table = table_of(result, "scalp")
    name = table["map"].iloc[0] if name is None else name
    check_choice("map", name, table["map"].unique())
    rows = table[table["map"] == name]
    confirmed = [each for cluster in result.confirmed or [] for each in cluster["inputs"]]
    signed = bool(rows["signed"].iloc[0])
    defaults = {
        "signed": signed,
        "confirmed": confirmed if support(result.summary) == "confirmed" else [],
        "style": "panels" if signed else "both",
    }
    return scalp_map(rows.set_index("input")["score"], **{**defaults, **options})
