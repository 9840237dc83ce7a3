"""The report of a default study."""

from pathlib import Path

from evosift.report.page import write_page
from evosift.report.words import answer
from evosift.results.result import ResultData


def write_report(result: ResultData, folder: Path) -> None:
    """Write ``report.html``."""
    summary = result.summary
    write_page(folder / "report.html", "study.html", summary=summary, answer=answer(summary))
