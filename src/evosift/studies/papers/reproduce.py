"""One paper's whole study on any data: its own procedure, a leak-free score, and a report."""

import time
from collections.abc import Sequence
from contextlib import nullcontext
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from evosift.errors import EvosiftError, check_choice, counted
from evosift.estimators.inputs import seed_from
from evosift.results.disk import FORMAT_VERSION, SUMMARY_FILE, plain, write_json
from evosift.results.folder import check_free, claim
from evosift.studies.default import DefaultStudy
from evosift.studies.listener import Listener
from evosift.studies.papers import published
from evosift.studies.papers.bench import Reproduction
from evosift.studies.papers.hill import HillStudy
from evosift.studies.papers.sources import read_source, with_papers_roles
from evosift.studies.papers.zheng import ZhengStudy
from evosift.studies.preparation import prepare
from evosift.studies.settings import StudySettings
from evosift.tables.dataset import Dataset
from evosift.tables.options import ReadOptions
from evosift.tables.write import write_table
from evosift.workers import Workers

_STUDIES: dict[str, type[HillStudy | ZhengStudy]] = {"hill": HillStudy, "zheng": ZhengStudy}
_SHARE_OF_THE_PAPER = 0.8


class _Part(Listener):
    """Passes on the progress of one part of the work. The whole has already given its notes."""

    def __init__(self, whole: Listener, start: float, stop: float, stage: str = "") -> None:
        self._whole, self._start, self._stop, self._stage = whole, start, stop, stage

    def warn(self, text: str) -> None:
        pass

    def progress(self, share: float, stage: str) -> None:
        self._whole.progress(self._start + share * (self._stop - self._start), self._stage or stage)


def reproduce(
    paper: str,
    data: Any,
    target: str | None = None,
    *,
    group: str | None = None,
    ignore: Sequence[str] = (),
    use: Sequence[str] = (),
    task: str | None = None,
    out: str | PathLike[str] | None = None,
    generations: int | None = None,
    n_candidates: int | None = None,
    column_order: str | None = None,
    random_state: Any = 0,
    n_jobs: int | None = -1,
    read_options: ReadOptions | None = None,
    listener: Listener | None = None,
) -> Reproduction:
    """Follow a paper's procedure on some data, and give a leak-free score beside its own.

    Parameters
    ----------
    paper : "hill" or "zheng".
    data : a frame, or the path of a table, of EEG trials (Hill) or of a marks listing (Zheng).
    target, group, ignore, use, task : as for ``study``. By default, as in the paper.
    out : a new folder for ``report.html``, ``results.json``, the tables and the figures.
    generations : for each evolution, in place of the paper's 200 or 100.
    n_candidates : for each search of the leak-free study.
    column_order : "by-channel" or "by-band", to name the columns of ``uci_eeg_features.mat``.
    """
    started, listener, seed = time.monotonic(), listener or Listener(), seed_from(random_state)
    check_choice("paper", paper := paper.lower(), _STUDIES)
    if generations is not None and not (isinstance(generations, Integral) and generations >= 2):
        raise EvosiftError(f"generations must be a whole number from 2, not {generations!r}.")
    folder, workers = None if out is None else Path(out), Workers(n_jobs)
    if folder is not None:
        check_free(folder)  # before a large study is read
    roles = {"group": group, "ignore": ignore, "use": use, "task": task}
    settings = StudySettings(target or "", n_candidates=n_candidates, random_state=seed, **roles)  # type: ignore[arg-type]
    options = read_options or ReadOptions()
    frame, notes = read_source(paper, data, settings, options, column_order, n_jobs)
    settings = with_papers_roles(paper, frame, settings)
    prepared = prepare(frame, settings, None)
    own = _STUDIES[paper](prepared.data, seed, _Part(listener, 0, _SHARE_OF_THE_PAPER), generations)
    nested = DefaultStudy(
        prepared, settings, _Part(listener, _SHARE_OF_THE_PAPER, 1, "Leak-free score")
    )
    about = {
        "format_version": FORMAT_VERSION,
        "paper": paper,
        "seed": seed,
        "generations": generations,
        "target": prepared.data.task.name,
        "classes": prepared.data.task.classes,
        "differences": _differences(paper, prepared.data, prepared.subjects is not None),
        "notes": [*notes, *prepared.notes],
        # Their advice is about options of `evosift run`.
        "warnings": [text.partition(" --permutations")[0] for text in prepared.warnings],
    }
    with nullcontext() if folder is None else claim(folder):
        _announce(about, listener)
        with threadpool_limits(1):  # sums in another order would make results depend on the cores
            found = own.run(n_jobs)
        scores = nested.run(workers).summary
        leak_free = {name: scores[name] for name in ("score", "other_scores", "split")}
        seconds = round(time.monotonic() - started, 1)
        summary = about | found.summary | {"leak_free": leak_free, "seconds": seconds}
        result = Reproduction(plain(summary), found.tables)
        if folder is not None:
            listener.progress(1.0, "Writing the report")
            _write(result, folder)
    return result


def _announce(about: dict[str, Any], listener: Listener) -> None:
    for text in [*about["notes"], *about["differences"]]:
        listener.note(text)
    for text in about["warnings"]:
        listener.warn(text)


def _differences(paper: str, data: Dataset, has_subjects: bool) -> list[str]:
    """Say where the data is not like the paper's."""
    ours = {"rows": len(data), "subjects": data.n_groups, "inputs": len(data.schema.inputs)}
    theirs = published.HILL_SHAPE if paper == "hill" else published.ZHENG_SHAPE
    found = [
        f"This data has {counted(ours[name], name[:-1])}, and the paper's had {count:,}."
        for name, count in theirs.items()
        if ours[name] != count and (has_subjects or name != "subjects")
    ]
    if paper == "zheng" and data.task.classes:
        found.append(
            "The target is a class, so R² here is McFadden's: the share of log loss removed."
        )
    if paper == "hill" and not has_subjects:
        found.append(
            "No column names the subjects, so the split is by row. If one does, pass --group."
        )
    if paper == "hill" and data.schema.is_category.any():
        found.append("The paper has only numbers. Each category here counts as its level's number.")
    return found


def _write(result: Reproduction, folder: Path) -> None:
    from evosift.report.papers import write_report  # Matplotlib is slow to load

    for name, table in result.tables.items():
        write_table(table, folder / "tables" / f"{name}.csv")
    write_report(result.summary, result.tables, folder)
    write_json(folder / SUMMARY_FILE, result.summary)
