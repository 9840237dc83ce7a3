"""A study with one more section: a paper's own procedure on the same rows."""

import time
from dataclasses import dataclass, replace
from typing import Any

from evosift.config import StudyConfig
from evosift.errors import check_choice, check_count, counted
from evosift.evidence.nested import Runner
from evosift.results.disk import plain
from evosift.results.result import ResultData
from evosift.studies.papers import published
from evosift.studies.papers.hill import HillStudy
from evosift.studies.papers.sources import read_source, with_papers_roles
from evosift.studies.papers.zheng import ZhengStudy
from evosift.studies.preparation import Prepared, prepare
from evosift.studies.study import run_study
from evosift.tables.dataset import Dataset

_PROCEDURES: dict[str, type[HillStudy | ZhengStudy]] = {"hill": HillStudy, "zheng": ZhengStudy}


@dataclass(frozen=True)
class Reproduction:
    """Which paper to follow, and for how many generations if not the paper's own."""

    paper: str
    generations: int | None

    def __post_init__(self) -> None:
        check_choice("paper", self.paper, _PROCEDURES)
        if self.generations is not None:
            check_count("generations", self.generations, 2)

    def prepare(
        self, source: Any, config: StudyConfig, column_order: str | None, n_jobs: int | None
    ) -> Prepared:
        """Read the paper's kind of data or any table, and give the columns the paper's roles."""
        frame, notes = read_source(self.paper, source, config, column_order, n_jobs)
        prepared = prepare(frame, with_papers_roles(self.paper, frame, config), notes=notes)
        prepared.fingerprint.update(
            {"the paper": self.paper, "--generations": str(self.generations)}
        )
        return prepared

    def run(self, prepared: Prepared, runner: Runner) -> ResultData:
        """Run the study and then the procedure, whose searches take the place of the study's."""
        procedure = _PROCEDURES[self.paper](prepared.data, runner, self.generations)
        study = run_study(prepared, runner)
        record, tables = procedure.run()
        differences = _differences(self.paper, prepared.data)
        about = {"name": self.paper, "generations": self.generations, "differences": differences}
        summary = study.summary | {
            "paper": about | record,
            "split": study.summary["split"] | record["split"],
            "seconds": round(time.monotonic() - runner.started, 1),
        }
        del study.tables["history"], study.tables["allele_frequencies"]
        text = f"# This folder was written by: evosift reproduce {self.paper}\n"
        return replace(
            study, summary=plain(summary), tables=study.tables | tables, settings_toml=text
        )


def _differences(paper: str, data: Dataset) -> list[str]:
    """Say where the data is not like the paper's."""
    ours = {"rows": len(data), "subjects": data.n_groups, "inputs": len(data.schema.inputs)}
    theirs = published.HILL_SHAPE if paper == "hill" else published.ZHENG_SHAPE
    found = [
        f"This data has {counted(ours[name], name[:-1])}, and the paper's had {count:,}."
        for name, count in theirs.items()
        if ours[name] != count and (data.has_subjects or name != "subjects")
    ]
    if paper == "zheng" and data.task.classes:
        found.append(
            "The target is a class, so R² here is McFadden's: the share of log loss removed."
        )
    if paper == "hill" and not data.has_subjects:
        found.append(
            "No column names the subjects, so the split is by row. If one does, pass --group."
        )
    if paper == "hill" and data.schema.is_category.any():
        found.append("The paper has only numbers. Each category here counts as its level's number.")
    return found
