"""The scores of new networks that were given only some of the inputs."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from evosift.errors import check_choice
from evosift.report.measures import measure_name
from evosift.report.plots.canvas import (
    CHANCE_LINE,
    legend_above,
    name_rows,
    new_axes,
    room_for,
    score_label,
    score_limits,
    table_of,
)
from evosift.report.plots.style import BLUE, GREY, ORANGE
from evosift.results.result import ResultData

_SETS = {"top": (BLUE, "o"), "random": (GREY, "s"), "bottom": (ORANGE, "v")}


def retraining(result: ResultData, measure: str = "consensus", *, ax: Axes | None = None) -> Axes:
    """Draw the scores of networks retrained on a ranking's top, bottom and random k inputs."""
    table = table_of(result, "retraining")
    check_choice("measure", measure, table.loc[table["set"] == "top", "measure"].unique())
    rows = table[table["measure"].isin([measure, "random"])]
    ax = ax or new_axes(2.6, top=0.3)
    lines = [
        _curve(ax, own["k"], own, f"{name.capitalize()} k", *look)
        for name, look in _SETS.items()
        if len(own := rows[rows["set"] == name].sort_values("k"))
    ]
    _finish_curves(ax, result, rows, rows["k"])
    ax.set_xlabel(f"Inputs kept (k), ranked by {measure_name(measure, capital=False)}")
    legend_above(ax, lines)
    return ax


def _middle_size(result: ResultData) -> int:
    """Return the middle one of the sizes at which the most rankings were retrained."""
    counts = table_of(result, "retraining").groupby("k").size()
    sizes = counts.index[counts == counts.max()]
    return int(sizes[(len(sizes) - 1) // 2])


def retraining_by_measure(
    result: ResultData, k: int | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw every ranking's retraining test at one size, by default a middling one."""
    table = table_of(result, "retraining")
    k = _middle_size(result) if k is None else k
    check_choice("k", k, table["k"].unique().tolist())
    rows = table[table["k"] == k]
    top = rows[rows["set"] == "top"].sort_values("value", ascending=False, kind="stable")
    names = [measure_name(measure) for measure in top["measure"]]
    ax = ax or new_axes(2.6, left=room_for(names), top=0.3)
    keys: list[Any] = []
    for name, (colour, marker) in _SETS.items():
        own = rows[rows["set"] == name]
        look: dict[str, Any] = {"color": colour, "label": f"{name.capitalize()} {k}"}
        if name == "random":
            for row in own.itertuples():
                ax.axvspan(row.low, row.high, color=colour, alpha=0.12, lw=0)
                keys.append(ax.axvline(row.value, lw=1.4, **look))
            continue
        own = own.set_index("measure").reindex(top["measure"])
        down = np.arange(len(own)) + (-0.12 if name == "top" else 0.12)
        ax.hlines(down, own["low"], own["high"], color=colour, lw=1, alpha=0.5)
        keys += ax.plot(own["value"], down, marker, ms=5, **look)
    ax.axvline(result.score["chance"], **CHANCE_LINE)
    name_rows(ax, names)
    ax.set(xlim=_limits(result, rows), xlabel=score_label(result))
    legend_above(ax, keys)
    return ax


def size_curve(result: ResultData, *, ax: Axes | None = None) -> Axes:
    """Draw the held-out score against the most inputs that a model may use."""
    rows = table_of(result, "size_curve").sort_values("inputs")
    ax = ax or new_axes(2.6, top=0.3)
    keys = [_curve(ax, rows["inputs"], rows, "Chosen in each fold", BLUE, "o")]
    _finish_curves(ax, result, rows, rows["inputs"])
    ax.set_xlabel("Most inputs allowed")
    legend_above(ax, keys)
    return ax


def _curve(
    ax: Axes, sizes: pd.Series, rows: pd.DataFrame, name: str, colour: str, marker: str
) -> Any:
    if len(rows) > 1:
        ax.fill_between(sizes, rows["low"], rows["high"], color=colour, alpha=0.13, lw=0)
    else:
        ax.vlines(sizes, rows["low"], rows["high"], color=colour, alpha=0.2, lw=8)
    return ax.plot(sizes, rows["value"], marker=marker, ms=4.5, lw=1.6, color=colour, label=name)[0]


def _limits(result: ResultData, rows: pd.DataFrame) -> list[float]:
    return score_limits(result, rows["value"], [*rows["low"], *rows["high"]])


def _finish_curves(ax: Axes, result: ResultData, rows: pd.DataFrame, sizes: pd.Series) -> None:
    ax.axhline(result.score["chance"], **CHANCE_LINE)
    ax.set(xscale="log", ylim=_limits(result, rows), ylabel=score_label(result))
    ax.set_xlim(sizes.min() / 1.2, sizes.max() * 1.2)
    ticks: list[int] = []
    room = np.log(sizes.max() / sizes.min()) / 18
    for size in sorted(set(sizes)):
        if not ticks or np.log(size / ticks[-1]) > room * max(1, len(str(size)) / 2.5):
            ticks.append(size)
    ax.set_xticks(ticks, [f"{size:,}" for size in ticks])
    ax.xaxis.set_minor_locator(NullLocator())
