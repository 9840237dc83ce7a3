"""Inputs that go with the outcome, each by itself."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from evosift.errors import check_choice
from evosift.evidence.records import LEVEL
from evosift.report.plots.canvas import (
    CHANCE_LINE,
    MOST_VECTOR_DOTS,
    label,
    legend_above,
    name_columns,
    name_rows,
    new_axes,
    room_for,
    table_of,
)
from evosift.report.plots.style import BLUE, CLASS_COLOURS, GREY, INK, ORANGE, PALE
from evosift.results.result import ResultData


def volcano(result: ResultData, *, ax: Axes | None = None) -> Axes:
    """Draw each input's rank correlation with the outcome against its evidence."""
    table, ax = table_of(result, "association"), ax or new_axes(2.8, top=0.3)
    height = -np.log10(table["p"].clip(lower=1e-300))
    kinds = np.select([table["p_adjusted"] <= LEVEL, table["q"] <= LEVEL], [0, 1], 2)
    many, dots = len(table) > MOST_VECTOR_DOTS, []
    look: dict[str, Any] = {"ms": 3 if many else 5, "mew": 0, "rasterized": many}
    for kind, (name, colour) in enumerate(
        [("Sure", BLUE), ("Likely", ORANGE), ("Not shown", PALE)]
    ):
        if (own := kinds == kind).any():
            name = f"{name} ({own.sum():,})"
            dots += ax.plot(
                table["effect"][own], height[own], "o", color=colour, label=name, **look
            )
    effect = table["effect"].iloc[0]
    ax.annotate(
        label(table["input"].iloc[0], 1.5),
        (effect, height.iloc[0]),
        (-5 if effect > 0 else 5, 0),
        textcoords="offset points",
        ha="right" if effect > 0 else "left",
        va="center",
    )
    ax.axvline(0, **CHANCE_LINE)
    reach = 1.1 * max(table["effect"].abs().max(), 0.1)
    ax.set(xlim=(-reach, reach), ylim=(0, 1.08 * max(height.max(), 2)))
    ax.set(xlabel="Rank correlation with the outcome", ylabel="Evidence (−log10 p)")
    legend_above(ax, dots)
    return ax


def values(result: ResultData, name: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw people's own values of a leading input, by default the first, against the outcome."""
    table, data = table_of(result, "association_values"), result.summary["data"]
    name = table["input"].iloc[0] if name is None else name
    check_choice("leading input", name, table["input"].unique())
    rows = table[table["input"] == name]
    if (count := rows["value"].nunique()) <= 2:  # dots at two heights would hide each other
        if count:
            rows = rows.assign(level=rows["value"].map("{:g}".format, "ignore"))
        return _levels(rows, result, name, ax)
    ax, across = ax or new_axes(1.7, width=3.2, left=0.72, top=0.2, bottom=0.7), rows["observed"]
    colours: Any = BLUE
    if classes := [str(each) for each in data["classes"]]:
        place = pd.Index(classes).get_indexer(rows["observed"].astype(str))
        across = place + 0.36 * (rows["number"] * 0.618 % 1 - 0.5)  # the same for each of a pair
        colours = np.resize(CLASS_COLOURS, len(classes))[place]
        medians = rows["value"].groupby(place).median()
        ax.hlines(medians, medians.index - 0.3, medians.index + 0.3, color=INK, lw=1.5, zorder=3)
        name_columns(
            ax, [label(c, 1 if len(classes) == 2 else 0.55) for c in classes], len(classes) > 3
        )
        if len(classes) == 2 and len(rows) <= 200:
            for _, own in rows.assign(across=across).groupby("number"):
                if len(own) == 2:
                    ax.plot(own["across"], own["value"], color=GREY, lw=0.5, alpha=0.5, zorder=0)
    ax.scatter(across, rows["value"], 12 if len(rows) <= 150 else 6, colours, alpha=0.7, lw=0)
    ax.locator_params(axis="y", nbins=5)
    ax.set_xlabel(label(data["target"], 2.2))
    ax.set_ylabel(label(name, 1.7), weight="bold")
    return ax


def _levels(rows: pd.DataFrame, result: ResultData, name: str, ax: Axes | None) -> Axes:
    data, level = (
        result.summary["data"],
        rows["level"].astype(object).fillna("").replace("", "(other)"),
    )
    common = level.value_counts().index[:10]
    names = [label(each, 1.3) for each in common]
    top = 0.2 * ((len(data["classes"]) + 1) // 2) + 0.1
    ax = ax or new_axes(1.9 - top, width=3.2, left=room_for(names) + 0.25, top=top, bottom=0.7)
    if data["classes"]:
        counts = pd.crosstab(level, rows["observed"]).loc[common]
        starts, places = counts.cumsum(axis=1) - counts, range(len(common))
        bars = [
            ax.barh(places, counts[c], 0.7, starts[c], color=colour, label=label(c, 0.7))
            for c, colour in zip(counts, CLASS_COLOURS, strict=False)
        ]
        legend_above(ax, bars, 2)
        ax.set_xlabel(f"Count, by {label(data['target'], 1.1)}")
    else:
        place = common.get_indexer(level)
        down = place + 0.5 * (rows["number"] * 0.618 % 1 - 0.5)
        ax.scatter(rows["observed"][place >= 0], down[place >= 0], 7, BLUE, alpha=0.6, lw=0)
        ax.set_xlabel(label(data["target"], 1.7))
    name_rows(ax, names)
    ax.set_ylabel(label(name, 1.5), weight="bold")
    return ax
