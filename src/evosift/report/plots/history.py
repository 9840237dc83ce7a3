"""Figures of a search: its fitness, and which inputs it carried, generation by generation."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from evosift.errors import EvosiftError
from evosift.report.plots.canvas import MOST_VECTOR_DOTS, label_generations, pyplot_axes, shorten
from evosift.report.plots.style import BLUE, GREY, ORANGE


def plot_fitness(fitted: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the fitness of each candidate, each generation's median, and the best so far.

    ``fitted`` is an estimator that has searched, or its ``history_``. Fitness chose the model, so
    it overstates how well the model predicts.
    """
    history = _table(fitted, "history_")
    ax = ax or pyplot_axes(6.4, 3.8)
    scored = history[np.isfinite(history["fitness"])]
    by_generation = history.groupby("generation")["fitness"]
    best = by_generation.max().cummax().ffill()
    across = scored["generation"] + _spread(scored["generation"])
    dots: dict[str, Any] = {
        "s": 12,
        "lw": 0,
        "alpha": 0.6,
        "rasterized": len(scored) > MOST_VECTOR_DOTS,
    }
    ax.scatter(across, scored["fitness"], color=GREY, label="Candidate", **dots)
    marker = "o" if len(best) <= 30 else ""
    ax.plot(by_generation.median(), color=ORANGE, lw=1.2, marker=marker, ms=3, label="Median")
    ax.plot(best, color=BLUE, lw=2, marker=marker, ms=4, label="Best so far")
    notes = {
        "stopped early or failed": len(history) - len(scored),
        "below the axis": _cut_off_stragglers(ax, scored["fitness"].to_numpy()),
    }
    unseen = ", ".join(f"{count:,} {why}" for why, count in notes.items() if count)
    label_generations(ax, f"\nCandidates not shown: {unseen}" if unseen else "")
    ax.set_xlim(history["generation"].min() - 0.5, history["generation"].max() + 0.5)
    ax.set_ylabel("Fitness in the search (optimistic)")
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False, fontsize="small")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def plot_allele_frequencies(fitted: Any, *, top: int = 25, ax: Axes | None = None) -> Axes:
    """Draw the share of each generation that carries each input, the most lasting input first.

    ``fitted`` is an estimator that has selected inputs, or its ``allele_frequencies_``. Inputs past
    the first ``top`` share one row, which shows their mean.
    """
    return draw_allele_frequencies(_table(fitted, "allele_frequencies_"), top, ax, name_inches=2.2)


def draw_allele_frequencies(
    shares: pd.DataFrame, top: int, ax: Axes | None, name_inches: float
) -> Axes:
    """Draw a table of generations by inputs, whose names are shortened to ``name_inches``."""
    if top < 1:
        raise EvosiftError(f"top must be 1 or more, not {top!r}.")
    values = shares.to_numpy(float).T
    lateness = np.arange(1.0, len(shares) + 1) ** 2  # late generations say most of what lasted
    order = np.argsort(-(values @ lateness), kind="stable")
    shown, rest = np.split(order, [top if len(order) > top + 1 else len(order)])
    rows, labels = values[shown], [shorten(name, name_inches) for name in shares.columns[shown]]
    if len(rest):
        rows = np.vstack([rows, values[rest].mean(axis=0)])
        labels.append(f"mean of {len(rest):,} others")
    ax = ax or pyplot_axes(6.4, 1.6 + 0.18 * len(rows))
    extent = shares.index[0] - 0.5, shares.index[-1] + 0.5, len(rows) - 0.5, -0.5
    image = ax.imshow(
        rows, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest", extent=extent
    )
    ax.hlines(np.arange(1, len(rows)) - 0.5, *extent[:2], color="white", lw=0.8)
    ax.set_yticks(range(len(rows)), labels, fontsize="small", parse_math=False)
    ax.tick_params(axis="y", length=0)
    label_generations(ax)
    ax.figure.colorbar(image, ax=ax, format=PercentFormatter(1), label="Share of candidates")
    return ax


def _table(fitted: Any, name: str) -> pd.DataFrame:
    table = fitted if isinstance(fitted, pd.DataFrame) else getattr(fitted, name, None)
    if table is None or table.empty:
        raise EvosiftError(
            f"This {type(fitted).__name__} has no {name} to draw. Give a fitted estimator that "
            "has one, or the table itself."
        )
    return table


def _spread(generations: pd.Series) -> pd.Series:
    """Return offsets that set a generation's candidates side by side."""
    siblings = generations.groupby(generations)
    return 0.5 * ((siblings.cumcount() + 0.5) / siblings.transform("size") - 0.5)


def _cut_off_stragglers(ax: Axes, fitness: np.ndarray) -> int:
    """Keep a few terrible candidates from flattening the rest, and return how many are cut off."""
    if not len(fitness):
        return 0
    low, high = np.quantile(fitness, [0.25, 1], method="higher")
    kept = fitness[fitness >= low - 6 * (high - low)]
    if len(kept) == len(fitness) or low == high:
        return 0
    margin = 0.06 * np.ptp(kept)
    ax.set_ylim(kept.min() - margin, high + margin)
    return int((fitness < kept.min() - margin).sum())
