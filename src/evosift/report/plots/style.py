"""The colours of every figure, and a figure that needs no pyplot."""

import io

from matplotlib.figure import Figure

BLUE, ORANGE, GREY, PALE, INK = "#1f5fa8", "#d9731a", "#7b8491", "#c9ced6", "#1d2430"
CLASS_COLOURS = (BLUE, ORANGE, "#009e73", "#cc79a7", "#56b4e9", "#7a5c12")


class StandaloneFigure(Figure):
    """A figure that shows in a notebook although pyplot does not know of it."""

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()
