"""How well held-out rows were predicted."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from evosift.errors import EvosiftError
from evosift.evidence.records import Score, Summary
from evosift.report.phrases import (
    BASELINE_NAMES,
    group_noun,
    level_name,
    number,
    sentence_case,
)
from evosift.report.plots.canvas import (
    CHANCE_LINE,
    LEGEND_ROW,
    MOST_VECTOR_DOTS,
    label,
    legend_above,
    name_columns,
    name_rows,
    new_axes,
    room_for,
    score_label,
    score_limits,
    table_of,
)
from evosift.report.plots.style import BLUE, CLASS_COLOURS, GREY, INK, ORANGE, PALE
from evosift.results.result import ResultData

MOST_DOTS = 3000
"""More dots than this only cover one another, so a sample is drawn."""
_MOST_NAMED_ROWS, _MOST_NUMBERED_CLASSES = 24, 10
"""What a figure has room for: lines of text down an axis, and numbers across a matrix."""


def compared_models(summary: Summary) -> dict[str, Score]:
    """Return every score on the outer folds, ours first."""
    found = {"Evolved model": summary["score"]}
    found |= {sentence_case(BASELINE_NAMES[n]): score for n, score in summary["baselines"].items()}
    if known := summary.get("baseline"):
        found["Known predictors alone"] = {**known["alone"], "lead": known["added"]}
        found["Other inputs alone"] = known["without"]
    return found


def scores(result: ResultData, *, ax: Axes | None = None) -> Axes:
    """Draw the held-out score and its 95% interval, beside each baseline's on the same folds."""
    table_of(result, "held_out")
    models = compared_models(result.summary)
    values = np.array([score["value"] for score in models.values()], float)
    ends = np.array([score["interval"] for score in models.values()], float)
    ends[np.isnan(values)] = np.nan
    ax = ax or new_axes(0.42 * len(models), left=room_for(models), top=0.25, right=0.2)
    limits = score_limits(result, values, ends.ravel())
    for row, value in enumerate(values):
        colour = GREY if row else BLUE
        ax.plot(ends[row], [row, row], color=colour, lw=2, solid_capstyle="butt")
        ax.plot(value, row, "o", color=colour, ms=7, mec="white")
        across = sum(limits) / 2 if np.isnan(value) else max(value, limits[0])
        ax.text(across, row - 0.17, number(value), ha="center", va="bottom", size=8.5)
    chance = result.score["chance"]
    ax.axvline(chance, **CHANCE_LINE)
    ax.text(chance, 1.02, "chance", transform=ax.get_xaxis_transform(), ha="center", color=GREY)
    name_rows(ax, list(models))
    ax.set(xlim=limits, xlabel=f"{score_label(result)}, with 95% interval")
    ax.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    return ax


def roc(result: ResultData, *, ax: Axes | None = None) -> Axes:
    """Draw the ROC curve. Of more than two classes, each is set against the rest."""
    curves = table_of(result, "roc")
    start = curves.drop_duplicates("label").assign(false_positive_rate=0.0, true_positive_rate=0.0)
    ax = _class_curves(pd.concat([start, curves]), "false_positive_rate", "true_positive_rate", ax)
    if "sensitivity" in (score := result.score):
        point = np.array([score["specificity"], score["sensitivity"]], float)
        dot = ax.plot(1 - point[0], point[1], "o", color=ORANGE, mec="white", ms=7, clip_on=False)
        ax.legend(dot, ["At the threshold"], loc="lower right", handletextpad=0.1)
    ax.set(xlabel="False positive rate (1 − specificity)", ylabel="Sensitivity")
    return ax


def calibration(result: ResultData, *, ax: Axes | None = None) -> Axes:
    """Draw how often a class occurred against the probability that it was given."""
    ax = _class_curves(table_of(result, "calibration"), "predicted", "observed", ax, marker="o")
    ax.set(xlabel="Predicted probability", ylabel="Observed share")
    return ax


def _class_curves(table: pd.DataFrame, x: str, y: str, ax: Axes | None, marker: str = "") -> Axes:
    curves = table.groupby("label", sort=False, dropna=False)
    named = 1 < curves.ngroups <= len(CLASS_COLOURS)
    ax = ax or new_axes(2.7, top=0.12 + named * LEGEND_ROW * ((curves.ngroups + 2) // 3))
    ax.plot([0, 1], [0, 1], **CHANCE_LINE)
    lines = []
    for at, (name, curve) in enumerate(curves):
        look: dict[str, Any] = {"lw": 1.8, "ms": 4.5, "color": CLASS_COLOURS[at if named else 0]}
        if curves.ngroups > len(CLASS_COLOURS):
            look |= {"lw": 0.8, "ms": 2, "alpha": 0.5}
        lines += ax.plot(curve[x], curve[y], marker=marker, label=label(name, 0.8), **look)
    if named:
        legend_above(ax, lines)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return ax


def confusion(result: ResultData, *, ax: Axes | None = None) -> Axes:
    """Draw how each true class was called: the share of that class, and the count."""
    table, classes = table_of(result, "confusion"), result.summary["data"]["classes"]
    size = len(classes)
    counts = table["count"].to_numpy(float).reshape(size, size)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-12)
    names = [label(name, 1.1) for name in classes] if size <= _MOST_NAMED_ROWS else []
    room = room_for(names)
    slanted = room * size > 3.4
    ax = ax or new_axes(2.7, left=room + 0.25, bottom=0.35 + 0.72 * room if slanted else 0.48)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1.1, aspect="auto", interpolation="none")
    for row, column in np.ndindex(shares.shape if size <= _MOST_NUMBERED_CLASSES else (0, 0)):
        share, count = shares[row, column], counts[row, column]
        text = f"{share:.0%}" + f"\n({round(count, 1):,g})" * (size <= 5)
        colour, points = "white" if share > 0.62 else INK, 10 if size <= 5 else 7.5
        ax.text(column, row, text, ha="center", va="center", color=colour, size=points)
    name_columns(ax, names, slanted)
    ax.set_yticks(range(len(names)), names)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    ax.set(xlabel="Predicted class", ylabel="True class")
    return ax


def predictions(result: ResultData, *, ax: Axes | None = None) -> Axes:
    """Draw a regression's observed values against its held-out predictions."""
    rows, target = _regression_rows(result), label(result.summary["data"]["target"], 2)
    ax = _dots_on_diagonal(rows["prediction"], rows["observed"], ax)
    ax.set(xlabel=f"Predicted {target}", ylabel=f"Observed {target}")
    return ax


def residuals(result: ResultData, *, ax: Axes | None = None) -> Axes:
    """Draw a regression's errors against its held-out predictions."""
    rows, target = _regression_rows(result), label(result.summary["data"]["target"], 2)
    ax = _dots(rows["prediction"], rows["observed"] - rows["prediction"], ax)
    ax.axhline(0, **CHANCE_LINE)
    ax.set(xlabel=f"Predicted {target}", ylabel="Observed − predicted")
    return ax


def _regression_rows(result: ResultData) -> pd.DataFrame:
    """Return each held-out row once, or an even sample of very many."""
    rows = table_of(result, "held_out")
    if result.summary["data"]["classes"]:
        raise EvosiftError("This figure is for regression. For classes, use roc or confusion.")
    rows = rows[rows["repeat"] == 1]
    return rows.sample(MOST_DOTS, random_state=0) if len(rows) > MOST_DOTS else rows


def _dots(x: pd.Series, y: pd.Series, ax: Axes | None) -> Axes:
    ax = ax or new_axes(2.7, left=0.8, top=0.2)
    many = len(x) > MOST_VECTOR_DOTS
    size, alpha = (2.6, 0.3) if many else (4, 0.5)
    ax.plot(x, y, "o", color=BLUE, mew=0, ms=size, alpha=alpha, rasterized=many)
    ax.locator_params(nbins=6)
    return ax


def _dots_on_diagonal(predicted: pd.Series, observed: pd.Series, ax: Axes | None) -> Axes:
    ax, centre = _dots(predicted, observed, ax), predicted.median()
    ax.axline((centre, centre), slope=1, **CHANCE_LINE)
    return ax


def subjects(result: ResultData, *, ax: Axes | None = None) -> Axes:
    """Draw a dot for each held-out subject or group: its prediction, or else its accuracy."""
    groups, data = table_of(result, "groups"), result.summary["data"]
    noun = group_noun(result.summary)
    if not data["classes"]:
        ax = _dots_on_diagonal(groups["predicted"], groups["observed"], ax)
        ax.set(xlabel=f"Mean prediction for a {noun}", ylabel=f"Observed mean of a {noun}")
        return ax
    by_probability = "predicted" in groups and result.score["unit"] == "group"
    column = "predicted" if by_probability else "accuracy"
    groups = groups.sort_values(column, ascending=False, kind="stable", ignore_index=True)
    ax = _group_rows(groups, noun, ax)
    many = len(groups) > MOST_VECTOR_DOTS
    look: dict[str, Any] = {"ms": 5.5 if len(groups) <= 60 else 3, "mew": 0, "rasterized": many}
    if not by_probability:
        ax.plot(groups[column], groups.index, "o", color=BLUE, **look)
        ax.set_xlabel("Share of its rows called correctly")
        ax.xaxis.set_major_formatter(PercentFormatter(1))
        return ax
    dots = []
    for truth, (marker, colour) in enumerate([("o", BLUE), ("D", ORANGE)]):
        own = groups[groups["observed"].round() == truth]
        name = f"Truly {label(data['classes'][truth], 1)}"
        dots += ax.plot(own[column], own.index, marker, color=colour, label=name, **look)
    ax.axvline(data["threshold"], **CHANCE_LINE)
    legend_above(ax, dots)
    ax.set_xlabel(
        f"Probability of {label(data['positive'], 1.2)}, {level_name(result.summary, 'group')}"
    )
    return ax


def _group_rows(groups: pd.DataFrame, noun: str, ax: Axes | None) -> Axes:
    if len(groups) > _MOST_NAMED_ROWS:
        ax = ax or new_axes(3, left=0.35, top=0.3)
        ax.set(yticks=[], ylabel=f"{len(groups):,} {noun}s, in order")
        ax.invert_yaxis()
    else:
        names = [f"#{number}" for number in groups["number"]]
        ax = ax or new_axes(max(1.6, 0.16 * len(names)), left=room_for(names), top=0.3)
        name_rows(ax, names)
        ax.hlines(groups.index, 0, 1, color=PALE, lw=0.4, zorder=0)
    ax.set_xlim(-0.03, 1.03)
    return ax
