"""The search that made a study's saved model, generation by generation."""

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from evosift.report.plots.canvas import label_generations, legend_above, new_axes, table_of
from evosift.report.plots.history import draw_allele_frequencies, plot_fitness
from evosift.report.plots.style import BLUE, GREY
from evosift.results.result import ResultData


def fitness(result: ResultData, *, ax: Axes | None = None) -> Axes:
    """Draw each candidate's fitness. It chose the model, so it is no measure of performance."""
    history = table_of(result, "history")
    return plot_fitness(history, ax=ax or new_axes(2.45, left=0.74, top=0.35, bottom=0.62))


def allele_frequencies(result: ResultData, *, top: int = 15, ax: Axes | None = None) -> Axes:
    """Draw the share of each generation that carries each of the most lasting inputs."""
    shares = table_of(result, "allele_frequencies").set_index("input").T
    shares.index = [int(name.removeprefix("generation_")) for name in shares.index]
    rows = min(len(shares.columns), top + 1)
    ax = ax or new_axes(max(1.5, 0.18 * rows), left=1.35, right=0.3)
    return draw_allele_frequencies(shares, top, ax, name_inches=1.2)


def selection(result: ResultData, *, ax: Axes | None = None) -> Axes:
    """Draw how many inputs the candidates of each generation use."""
    sizes = table_of(result, "history").groupby("generation")["inputs"]
    least, most = sizes.min(), sizes.max()
    ax = ax or new_axes(2.45, left=0.74, top=0.35, bottom=0.62)
    spread = ax.fill_between(least.index, least, most, color=GREY, alpha=0.2, lw=0, label="Range")
    line = ax.plot(sizes.median(), ".-", color=BLUE, lw=1.8, label="Median")
    ax.set(ylabel="Inputs in a candidate", ylim=(0, 1.05 * most.max()))
    ax.yaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    label_generations(ax)
    legend_above(ax, [*line, spread])
    return ax
