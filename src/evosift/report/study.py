"""The report of a default study."""

from pathlib import Path

from evosift.errors import counted, listing
from evosift.report import phrases
from evosift.report.gallery import save_figures
from evosift.report.listings import listings
from evosift.report.measures import MEASURES, measure_name
from evosift.report.methods import methods, references
from evosift.report.page import write_page
from evosift.report.plots.performance import MOST_DOTS
from evosift.report.words import answers
from evosift.results.result import ResultData


def write_report(result: ResultData, folder: Path) -> None:
    """Write ``report.html``, and its figures in ``figures``."""
    summary, paragraphs = result.summary, methods(result)
    write_page(
        folder / "report.html",
        "study.html",
        summary=summary,
        answers=answers(summary),
        pictures=save_figures(result, folder / "figures"),
        listings=listings(result),
        tables=result.tables,
        measures={
            measure_name(name): each.meaning
            for name, each in MEASURES.items()
            if name in result.rankings
        },
        methods=paragraphs,
        references=references(paragraphs),
        most_dots=MOST_DOTS,
        say=phrases,
        counted=counted,
        listing=listing,
    )
