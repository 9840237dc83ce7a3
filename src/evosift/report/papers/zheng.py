"""Zheng's Figures 1 to 4, and the score against hidden units."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from evosift.report.plots.history import plot_fitness
from evosift.results.result import ResultData

_FIRST, _LAST = "#b4bac4", "#1f5fa8"
_MOST_NAMED = 45
# Each setting's label, and the edges of its bars.
_SETTINGS = {
    "hidden": ("Hidden units", np.arange(0.5, 16)),
    "learning_rate": ("Learning rate", np.arange(0.5, 64) / 100),
    "epochs": ("Epochs", np.arange(0.5, 513, 8)),
}


def figures(result: ResultData) -> dict[str, Figure]:
    """Draw the figures, by name."""
    summary, tables = result.summary["paper"], result.tables
    history = tables["history"]
    first, last = (
        history[history["generation"] == at] for at in history["generation"].iloc[[0, -1]]
    )
    return {
        "figure_1": _trend(history),
        "figure_2": _alleles(tables["alleles"].set_index("input")),
        "figure_3": _settings(first, _FIRST),
        "figure_4": _settings(last, _LAST),
        "hidden_units": _widths(tables["hidden_units"], summary["settings"]["hidden"]),
    }


def _trend(history: pd.DataFrame) -> Figure:
    figure = Figure((7.5, 3.8), layout="constrained")
    ax = plot_fitness(history, ax=figure.subplots())
    ax.set_autoscaley_on(False)  # one terrible network can drag a mean far down
    ax.plot(history.groupby("generation")["fitness"].mean(), color="#2e8b57", lw=1, label="Mean")
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4, frameon=False, fontsize="small")
    ax.set_ylabel("R² in the search (optimistic)")
    return figure


def _alleles(shares: pd.DataFrame) -> Figure:
    figure = Figure((8.5, 4), layout="constrained")
    ax, numbers = figure.subplots(), np.arange(1, len(shares) + 1)
    ax.bar(numbers - 0.2, shares.iloc[:, 0], 0.4, color=_FIRST, label="First generation")
    ax.bar(numbers + 0.2, shares.iloc[:, -1], 0.4, color=_LAST, label="Last generation")
    ax.axhline(0.5, color="grey", ls=":")
    if len(shares) <= _MOST_NAMED:
        labels = [f"{name[:20]} ({at})" for at, name in zip(numbers, shares.index, strict=True)]
        ax.set_xticks(numbers, labels, rotation=90, fontsize="small", parse_math=False)
    ax.set(xlabel="Input", ylabel="Share of the population", ylim=(0, 1), xmargin=0.01)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False, fontsize="small")
    ax.spines[["top", "right"]].set_visible(False)
    return figure


def _settings(generation: pd.DataFrame, colour: str) -> Figure:
    figure = Figure((8.5, 2.6), layout="constrained")
    axes, shares = figure.subplots(1, 3, sharey=True), np.full(len(generation), 1 / len(generation))
    for ax, (name, (label, edges)) in zip(axes, _SETTINGS.items(), strict=True):
        ax.hist(generation[name], edges, weights=shares, color=colour)
        ax.set_xlabel(label)
        ax.spines[["top", "right"]].set_visible(False)
    axes[0].set_ylabel("Share of the population")
    axes[0].yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure


def _widths(table: pd.DataFrame, chosen: int) -> Figure:
    figure = Figure((7.5, 3.4), layout="constrained")
    ax = figure.subplots()
    ax.errorbar(
        table["hidden"], table["r2"], table["standard_error"], color=_LAST, marker="o", ms=4
    )
    ax.axvline(chosen, color="grey", ls=":", label="Chosen by the search")
    ax.set(xscale="log", xlabel="Hidden units", ylabel="R² over the folds, ± standard error")
    ticks = [2**power for power in range(7)]
    ax.set_xticks(ticks, map(str, ticks))
    ax.minorticks_off()
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), frameon=False, fontsize="small")
    ax.spines[["top", "right"]].set_visible(False)
    return figure
