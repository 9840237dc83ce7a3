"""The report of a study."""

from pathlib import Path

from evosift.errors import counted, listing
from evosift.report import phrases
from evosift.report.gallery import save_figures
from evosift.report.listings import listings
from evosift.report.measures import MEASURES, measure_name
from evosift.report.methods import methods, references
from evosift.report.page import fill
from evosift.report.plots.performance import MOST_DOTS
from evosift.report.words import answers, cautions
from evosift.results.result import ResultData
from evosift.tables.write import writing_whole


def write_report(result: ResultData, folder: Path) -> None:
    """Write ``report.html``, and its figures in ``figures``."""
    summary, paragraphs = result.summary, methods(result)
    page = fill(
        "study.html",
        summary=summary,
        answers=answers(summary),
        cautions=cautions(summary),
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
    with writing_whole(folder / "report.html") as draft:
        draft.write_text(page, encoding="utf-8", newline="\n")
