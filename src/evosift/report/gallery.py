"""Choosing a result's figures, and saving each for the page and for publication."""

import base64
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from evosift.eeg.columns import parse_columns
from evosift.report.papers import hill, zheng
from evosift.report.plots import associated, evolution, inputs, performance, retrained
from evosift.report.plots.canvas import figure_of, has_table, house_style
from evosift.results.result import ResultData
from evosift.tables.write import writing_whole

MOST_EFFECTS = 6
MOST_MAPS = 6
_MOST_PANELS = 20
_PRINT_DPI, _DPI_INSIDE_SVG = 300, 130

Drawing = Callable[[ResultData], Axes | Figure]
_BY_TABLE: dict[str, list[Drawing]] = {
    "held_out": [performance.scores],
    "roc": [performance.roc],
    "calibration": [performance.calibration],
    "confusion": [performance.confusion],
    "groups": [performance.subjects],
    "association": [associated.volcano],
    "importance": [inputs.importance, inputs.selection_frequency],
    "agreement": [inputs.agreement],
    "retraining": [retrained.retraining, retrained.retraining_by_measure],
    "size_curve": [retrained.size_curve],
}


@dataclass(frozen=True)
class Picture:
    """A saved figure, as the page shows it."""

    name: str
    """Of its files. It never comes from users' text."""
    about: str
    """The input or map that it shows, if it is one of a series."""
    source: str
    width: int
    height: int


def save_figures(result: ResultData, folder: Path) -> dict[str, Picture]:
    """Write every figure that the result allows as SVG and PNG, and return them by name."""
    folder.mkdir(exist_ok=True)
    pictures = {}
    with house_style():
        for name, about, draw in _drawings(result):
            drawn = draw(result)
            figure = figure_of(drawn) if isinstance(drawn, Axes) else drawn
            svg = as_svg(figure)
            with writing_whole(folder / f"{name}.svg") as draft:
                draft.write_bytes(svg)
            with writing_whole(folder / f"{name}.png") as draft:
                _save_png(figure, draft)
            width, height = (round(96 * inches) for inches in figure.get_size_inches())
            pictures[name] = Picture(name, about, as_source(svg), width, height)
    return pictures


def _drawings(result: ResultData) -> Iterator[tuple[str, str, Drawing]]:
    plain = [draw for name, some in _BY_TABLE.items() if has_table(result, name) for draw in some]
    if not result.summary["data"]["classes"]:
        plain += [performance.predictions, performance.residuals]
    if paper := result.summary.get("paper"):
        figures = {"hill": hill, "zheng": zheng}[paper["name"]].figures(result)
        yield from ((name, "", partial(_same, figure)) for name, figure in figures.items())
    else:
        plain.append(evolution.fitness)
        if result.tables["history"]["generation"].nunique() > 1:
            plain += [evolution.selection, evolution.allele_frequencies]
    yield from ((draw.__name__, "", draw) for draw in plain)
    if (found := result.association) and has_table(result, "association_values"):
        shown = [*result.tables["association_values"]["input"].unique()][: len(found["inputs"])]
        for at, name in enumerate(shown[:3], 1):
            yield f"values_{at}", name, partial(associated.values, name=name)
    if has_table(result, "effects"):
        for at, name in enumerate(result.tables["effects"]["input"].unique()[:MOST_EFFECTS], 1):
            yield f"effect_{at}", name, partial(inputs.effect, name=name)
    if has_table(result, "scalp"):
        table = result.tables["scalp"]
        names, features = list(table["map"].unique()), _features_to_map(result)
        # One subject's map was asked for, and comes last.
        for at, name in enumerate(names[:-1][: MOST_MAPS - 1] + names[-1:], 1):
            yield f"scalp_{at}", name, partial(inputs.scalp, name=name, features=features)


def _same(figure: Figure, result: ResultData) -> Figure:
    return figure


def _features_to_map(result: ResultData) -> list[str] | None:
    """Of more bands and windows than a page can show, return those of the leading inputs."""
    scores = result.tables["scalp"].drop_duplicates("input")
    leading = scores.sort_values("score", key=abs, ascending=False, kind="stable")["input"]
    columns = parse_columns(leading, assume_eeg=True)
    features = columns.loc[columns["placed"], "feature"].unique()
    return list(features[:_MOST_PANELS]) if len(features) > _MOST_PANELS else None


def as_svg(figure: Figure) -> bytes:
    """Return a figure as SVG, with the same bytes each time. Call it in ``house_style``."""
    picture = io.BytesIO()
    figure.savefig(picture, format="svg", dpi=_DPI_INSIDE_SVG, metadata={"Date": None})
    return picture.getvalue()


def as_source(svg: bytes) -> str:
    """Return SVG as the ``src`` of an image, in which nothing can run."""
    compact = re.sub(rb"\n\s*", b" ", svg)
    return "data:image/svg+xml;base64," + base64.b64encode(compact).decode()


def _save_png(figure: Figure, path: Path) -> None:
    figure.set_dpi(_PRINT_DPI)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    picture = Image.frombuffer("RGBA", canvas.get_width_height(), canvas.buffer_rgba())
    picture.convert("RGB").save(path, "PNG", dpi=(_PRINT_DPI, _PRINT_DPI), compress_level=1)
