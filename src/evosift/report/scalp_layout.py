"""Where the parts of a scalp figure go. All lengths are in inches, from the top left."""

import io
import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

MARGIN = 0.15
HEADING = 0.26
"""Room for a panel's title."""
KEY = 1.15
BAR = 0.95
LINE = 0.17
MOST_COLUMNS = 5

Box = tuple[float, float, float, float]
"""Left, top, width and height."""


class ScalpFigure(Figure):
    """A figure that shows in a notebook although pyplot does not know of it."""

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()

    def place(self, box: Box) -> Axes:
        left, top, width, height = box
        across, down = self.get_size_inches()
        return self.add_axes(
            (left / across, 1 - (top + height) / down, width / across, height / down)
        )

    def write(self, top: float, lines: list[str], **style: Any) -> None:
        across, down = self.get_size_inches()
        place = (MARGIN / across, 1 - top / down)
        self.text(*place, "\n".join(lines), va="top", parse_math=False, **style)


@dataclass
class Layout:
    width: float
    height: float
    heads: dict[str, Box]
    bars: dict[str, Box]
    """A colour bar's place, by the first feature of each family."""
    composite: Box
    key: Box
    title: list[str]
    note: list[str]
    foot: float


def lay_out(
    families: Sequence[list[str]],
    *,
    composite: bool,
    bar_for_each_panel: bool,
    title: str,
    note: str,
    legend: bool,
) -> Layout:
    """Give each family of features its own rows, to the right of the composite."""
    longest = max(map(len, families), default=1)
    columns = max(_row_length(len(family)) for family in families or [[""]])
    rows = [[f[at : at + columns] for at in range(0, len(f), columns)] for f in families]
    n_rows = sum(map(len, rows))
    side = 2.7 if longest == 1 and n_rows <= 1 else 1.9 if columns <= 3 else 1.55
    pitch = HEADING + side + (0.42 if bar_for_each_panel else 0.06)
    # Beside a single row the key stands next to the composite, and otherwise below it.
    large = side if n_rows <= 1 else 2.3
    left = MARGIN + composite * (large + (KEY + 0.1) * (n_rows <= 1) + 0.25 * bool(families))
    panels = columns * side + BAR * (not bar_for_each_panel) if families else 0
    width = max(3.4, left + panels + MARGIN)
    title_lines = textwrap.wrap(title, int(width * 9.5))
    top = first = MARGIN + 0.24 * len(title_lines) + 0.1 * bool(title_lines)
    heads: dict[str, Box] = {}
    bars = {}
    for family in rows:
        bars[family[0][0]] = (
            left + columns * side + 0.12,
            top + HEADING + 0.1 * side,
            0.11,
            0.8 * side,
        )
        for row in family:
            heads |= {f: (left + at * side, top + HEADING, side, side) for at, f in enumerate(row)}
            top += pitch
    if n_rows <= 1:
        key = (MARGIN, first + HEADING + (side - KEY) / 2, KEY, KEY)
        whole = (MARGIN + KEY + 0.1, first + HEADING, large, large)
    else:
        key = (MARGIN + (large - KEY) / 2, first + HEADING + large, KEY, KEY)
        whole = (MARGIN, first + HEADING, large, large)
    foot = max(top, composite * max(key[1] + KEY, whole[1] + large))
    note_lines = textwrap.wrap(note, int((width - 2 * MARGIN) * 14))
    height = foot + LINE * (len(note_lines) + 1.3 * legend) + MARGIN
    return Layout(width, height, heads, bars, whole, key, title_lines, note_lines, foot)


def _row_length(n_panels: int) -> int:
    """Spread panels evenly over as few rows as will hold them."""
    most = max(MOST_COLUMNS, math.isqrt(n_panels))
    return math.ceil(n_panels / math.ceil(n_panels / most))
