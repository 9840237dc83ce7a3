"""What every figure shares: its look, its fixed margins, and safe labels."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

import pandas as pd
from matplotlib import font_manager, style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator

from evosift.errors import EvosiftError
from evosift.report.phrases import metric_name, printable
from evosift.report.plots.style import GREY, INK, StandaloneFigure
from evosift.results.result import ResultData

CHANCE_LINE: dict[str, Any] = {"color": GREY, "lw": 0.9, "ls": (0, (4, 3)), "zorder": 1}
WIDTH = 4.5
"""In inches: two fit across a page, and one is still legible on a phone."""
LEGEND_ROW = 0.2
MOST_VECTOR_DOTS = 600
"""More dots are saved as pixels, since each adds an element to an SVG file."""
_POINTS = 9

_LATIN_FONTS = ("Arial", "Helvetica", "Liberation Sans")
_CJK_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "Noto Sans SC", "Source Han Sans SC"),
    *("Microsoft YaHei", "PingFang SC", "Hiragino Sans GB", "Arial Unicode MS", "SimHei"),
    *("WenQuanYi Zen Hei", "WenQuanYi Micro Hei", "Droid Sans Fallback"),
)
_STYLE = {
    "font.size": _POINTS,
    "legend.fontsize": _POINTS - 0.5,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.formatter.limits": (-4, 6),
    **dict.fromkeys(["xtick.color", "ytick.color"], GREY),
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"], INK),
    "svg.fonttype": "none",  # text stays text, so a browser finds a font for any script
    "svg.hashsalt": "evosift",  # the same ids each time
}
_in_house_style = ContextVar("in_house_style", default=False)


@cache
def _fonts() -> list[str]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    latin, cjk = ([n for n in names if n in installed][:1] for names in (_LATIN_FONTS, _CJK_FONTS))
    return [*latin, "DejaVu Sans", *cjk, "sans-serif"]


@contextmanager
def house_style() -> Iterator[None]:
    """Draw for the report: alike whatever the user's settings are, and unknown to pyplot."""
    token = _in_house_style.set(True)
    try:
        with (
            style.context(["default", {**_STYLE, "font.family": _fonts()}]),
            warnings.catch_warnings(),
        ):
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            yield
    finally:
        _in_house_style.reset(token)


def new_axes(
    height: float,
    *,
    left: float = 0.62,
    right: float = 0.16,
    top: float = 0.12,
    bottom: float = 0.48,
    width: float = WIDTH,
) -> Axes:
    """Return axes ``height`` inches tall, with margins in inches."""
    whole = top + height + bottom
    if _in_house_style.get():  # fonts are known, so fixed margins spare a pass of layout
        box = (left / width, bottom / whole, 1 - (left + right) / width, height / whole)
        return StandaloneFigure((width, whole)).add_axes(box)
    ax = pyplot_axes(1.15 * width, 1.15 * whole)  # Matplotlib's default text is larger than ours
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def pyplot_axes(width: float, height: float) -> Axes:
    """Return the axes of a new figure that pyplot can show."""
    from matplotlib import pyplot  # only here, so that drawing on given axes starts no backend

    return pyplot.subplots(figsize=(width, height), layout="constrained")[1]


def figure_of(ax: Axes) -> Figure:
    """Return the whole figure that holds some axes."""
    figure = ax.get_figure(root=True)
    assert figure is not None
    return figure


def label(name: object, inches: float = 1.75) -> str:
    """Return users' text so that it fits and is never read as mathematics."""
    return shorten(name, inches).replace("$", r"\$")


def shorten(name: object, inches: float) -> str:
    """Drop the middle of a long name, since names tend to differ at their ends."""
    whole = text = printable(name)
    kept = min(len(whole), int(inches * 30))
    while (kept < len(whole) and text == whole) or (kept > 2 and _inches(text) > inches):
        kept -= 1 + kept // 12
        text = f"{whole[: (kept + 1) // 2]}…{whole[len(whole) - kept // 2 :]}"
    return text


def _inches(text: str) -> float:
    font = font_manager.FontProperties(family=_fonts(), size=_POINTS)
    return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0] / 72


def room_for(labels: Iterable[str]) -> float:
    """Return the margin, in inches, that tick labels need."""
    return 0.2 + 1.04 * max(map(_inches, labels), default=0)


def name_rows(ax: Axes, labels: Sequence[str]) -> None:
    """Label rows 0, 1, ... from the top down."""
    ax.set_yticks(range(len(labels)), labels)
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)


def name_columns(ax: Axes, labels: Sequence[str], slanted: bool) -> None:
    """Label columns 0, 1, ... from the left."""
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(range(len(labels)), labels, **(slant if slanted else {}))


def label_generations(ax: Axes, note: str = "") -> None:
    """Make the horizontal axis count generations."""
    ax.set_xlabel(f"Generation{note}")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


def legend_above(ax: Axes, handles: Sequence[Any], columns: int = 3) -> None:
    """Put a legend in the top margin, which needs ``LEGEND_ROW`` for each of its rows."""
    # Matplotlib passes over labels that start with an underscore.
    texts = [f" {handle.get_label()}" for handle in handles]
    spacing = {
        "borderaxespad": 0.1,
        "columnspacing": 1.1,
        "handletextpad": 0.2,
        "labelspacing": 0.3,
    }
    ax.legend(handles, texts, loc="lower right", bbox_to_anchor=(1, 1), ncols=columns, **spacing)


def score_label(result: ResultData) -> str:
    """Name the axis of a score."""
    return f"Held-out {metric_name(result.summary)}"


def score_limits(result: ResultData, values: Iterable[float], ends: Iterable[float]) -> list[float]:
    """Return an axis that shows chance and every score. A very low interval runs off its end."""
    scores, everything = pd.Series(values, dtype=float), pd.Series([*values, *ends], dtype=float)
    chance = result.score["chance"]
    low = min(chance, max(min(-0.5, scores.min() - 0.1), everything.min(), -3))
    high = max(chance + 0.1, everything.max())
    return [low - 0.05 * (high - low), high + 0.04 * (high - low)]


def has_table(result: ResultData, name: str) -> bool:
    """Whether the result has this table, with any rows."""
    return name in result.tables and not result.tables[name].empty


def table_of(result: ResultData, name: str) -> pd.DataFrame:
    """Return one of a result's tables, or say that this figure cannot be drawn."""
    if not isinstance(result, ResultData):
        raise EvosiftError(
            f"This figure needs the Result of evosift.study or evosift.load, not a "
            f"{type(result).__name__}."
        )
    if not has_table(result, name):
        raise EvosiftError(
            f"This figure needs the table {name!r}, which a study of this kind does not have. "
            f"It has: {', '.join(result.tables)}."
        )
    return result.tables[name]
