"""Hill's Figures 2 to 5."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from evosift.eeg.columns import parse_columns
from evosift.report.plots.history import plot_fitness
from evosift.report.plots.scalp import HILL_RGB, scalp_map
from evosift.results.result import ResultData


def figures(result: ResultData) -> dict[str, Figure]:
    """Draw the figures, by name. The fifth needs inputs that name electrodes and his bands."""
    summary, tables = result.summary["paper"], result.tables
    drawn = {
        "figure_2": _fitness(tables["history_ea2"]),
        "figure_3": _boxes(tables["retrainings"], summary["majority_accuracy"]),
        "figure_4": _selection(tables),
    }
    scores = tables["input_scores"].set_index("input")
    columns = parse_columns(scores.index)
    if not columns.empty and set(HILL_RGB) <= set(columns.loc[columns["placed"], "feature"]):
        drawn["figure_5"] = _scalps(
            scores, summary["example_class"], result.summary["data"]["target"]
        )
    return drawn


def _fitness(history: pd.DataFrame) -> Figure:
    figure = Figure((7.5, 3.8), layout="constrained")
    plot_fitness(history, ax=figure.subplots()).set_ylabel("Validation accuracy + AUC")
    return figure


def _boxes(runs: pd.DataFrame, majority: float) -> Figure:
    shown = runs[(runs["end"] == "top") & (runs["set"] != "large")]
    groups = shown.groupby(["method", "inputs"], sort=False)["accuracy"]
    figure = Figure((7.5, 3.8), layout="constrained")
    ax = figure.subplots()
    labels = [f"{method}\n{inputs} inputs" for (method, inputs), _ in groups]
    ax.boxplot([scores.dropna() for _, scores in groups], tick_labels=labels)
    ax.axhline(majority, color="grey", ls=":", label="Always the commonest training class")
    ax.set_ylabel("Test accuracy over ten trainings")
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), frameon=False, fontsize="small")
    ax.spines[["top", "right"]].set_visible(False)
    return figure


def _selection(tables: dict[str, pd.DataFrame]) -> Figure:
    figure = Figure((8.5, 4.6), layout="constrained")
    axes = figure.subplots(1, 2, sharey=True)
    for ax, name in zip(axes, ("GA1", "GA2"), strict=True):
        shares = tables[f"alleles_{name.lower()}"].set_index("input")
        image = ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="none")
        ax.set(title=name, xlabel="Generation")
        ax.locator_params(integer=True)
    axes[0].set_ylabel("Input, by its place in the table")
    figure.colorbar(image, ax=axes, format=PercentFormatter(1), label="Share of the population")
    return figure


def _scalps(scores: pd.DataFrame, example_class: Any, target: str) -> Figure:
    figure = Figure((9, 7.4), layout="constrained")
    titles = {
        "example": f"(a) A random row with {target} = {example_class}",
        "Q": "(b) Q",
        "GA2": "(c) GA2's inputs",
        "LIME": "(d) LIME on the test rows",
    }
    for ax, (name, title) in zip(figure.subplots(2, 2).flat, titles.items(), strict=True):
        scalp_map(scores[name], style="composite", title=title, ax=ax)
    return figure
