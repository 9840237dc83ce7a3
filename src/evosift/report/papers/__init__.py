"""The report of a reproduced paper: its tables and figures, beside the published numbers."""

from pathlib import Path
from typing import Any

import pandas as pd

from evosift.report.page import write_page
from evosift.report.papers import hill, zheng
from evosift.report.papers.words import answer, cell, points


def write_report(summary: dict[str, Any], tables: dict[str, pd.DataFrame], folder: Path) -> None:
    """Write ``report.html``, and each figure as a file."""
    figures = (hill if summary["paper"] == "hill" else zheng).figures(summary, tables)
    (folder / "figures").mkdir(exist_ok=True)
    for name, figure in figures.items():
        figure.savefig(folder / "figures" / f"{name}.png", dpi=150)
    write_page(
        folder / "report.html",
        f"papers/{summary['paper']}.html",
        summary=summary,
        tables=tables,
        figures=figures,
        answer=answer(summary),
        cell=cell,
        points=points,
    )
