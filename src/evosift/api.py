"""The public functions: run a study, save it, and open it again."""

import shutil
import time
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from evosift.errors import EvosiftError, check_choice
from evosift.estimators.inputs import as_frame, seed_from
from evosift.results.disk import read_result, write_parts, write_summary
from evosift.results.folder import WORK, claim
from evosift.results.result import ResultData
from evosift.studies.default import DefaultStudy
from evosift.studies.listener import Listener
from evosift.studies.preparation import prepare
from evosift.studies.resuming import open_journals
from evosift.studies.settings import StudySettings
from evosift.tables.options import ReadOptions
from evosift.tables.read import read_table
from evosift.workers import Workers


class Result(ResultData):
    """What a study found: ``score``, ``selected``, ``confirmed``, ``rankings`` and ``tables``."""

    def save(self, folder: str | PathLike[str]) -> None:
        """Write the report, the tables and the model to a new or empty folder."""
        with claim(Path(folder)):
            self._write(Path(folder))

    def _write(self, folder: Path) -> None:
        from evosift.report.study import write_report  # Matplotlib is slow to load

        write_parts(self, folder)
        write_report(self, folder)
        write_summary(self, folder)

    def predict(self, frame: Any, per: str | None = None) -> pd.DataFrame:
        return super().predict(as_frame(frame)[0], per)

    def __repr__(self) -> str:
        from evosift.report.words import answer

        return "\n".join(answer(self.summary))


def load(folder: str | PathLike[str]) -> Result:
    """Open the folder of a finished run. Nothing in it is executed."""
    return Result(**vars(read_result(Path(folder))))


def study(
    table: Any,
    target: str,
    *,
    test: Any = None,
    out: str | PathLike[str] | None = None,
    resume: bool = False,
    n_jobs: int | None = -1,
    random_state: Any = 0,
    read_options: ReadOptions | None = None,
    listener: Listener | None = None,
    **options: Any,
) -> Result:
    """Say how well ``target`` is predicted for new groups and from which inputs, and fit a model.

    Parameters
    ----------
    table : a pandas or Polars frame, or the path of a table.
    target : the column to predict.
    group : the column that says whose each row is. Groups are held out whole.
    group_pattern : a regular expression that finds the subject inside each label of ``group``.
    unit : the column that names each row's recording. Each recording then counts alike.
    ignore, use : columns, or patterns, to leave out, and to use though they would be left out.
    task, positive : override the inferred "classification" or "regression", and positive class.
    baseline : known predictors. They are scored alone, beside what the other inputs add.
    normalise_within : scale the inputs within each value of this column, blind to the target.
    order, gap : score each stretch of this time column from earlier rows, less ``gap`` times.
    test, fold : your own held-out table, or your own column of folds.
    folds, repeats : the outer split. By default it is repeated on small studies.
    permutations : rerun everything this many times on shuffled outcomes, as a test.
    strategy, n_candidates, max_features, always_keep, feature_groups, space, fitness :
        as for ``EvolvedClassifier``, for each search.
    max_time : seconds for the whole study.
    ebm : also rank the inputs by an Explainable Boosting Machine.
    map_subject : also draw the scalp map of this one group.
    out : a folder to save the result in. An interrupted study goes on there with ``resume=True``.
    n_jobs : threads. They change the time and nothing else.
    random_state : the seed.
    """
    started, listener = time.monotonic(), listener or Listener()
    for name in options:
        check_choice("option", name, StudySettings.__dataclass_fields__)
    if resume and out is None:
        raise EvosiftError("Resuming needs the folder of the interrupted run. Name it with out=.")
    settings = StudySettings(target, random_state=seed_from(random_state), **options)
    frame, notes = _read(table, settings, read_options)
    held_out = None if test is None else _read(test, settings, read_options)[0]
    prepared = prepare(frame, settings, held_out)
    prepared.notes[:0] = notes
    del frame, held_out
    planned = DefaultStudy(prepared, settings, listener)
    if out is None:
        return Result(**vars(planned.run(Workers(n_jobs), None, time.monotonic() - started)))
    folder, workers = Path(out), Workers(n_jobs)
    with claim(folder, resume=resume):
        open_journals(folder / WORK, planned.data, planned.outer, settings)
        result = Result(**vars(planned.run(workers, folder / WORK, time.monotonic() - started)))
        listener.progress(1.0, "Writing the report")
        result._write(folder)
        shutil.rmtree(folder / WORK)
    return result


def _read(
    table: Any, settings: StudySettings, options: ReadOptions | None
) -> tuple[pd.DataFrame, list[str]]:
    if not isinstance(table, str | PathLike):
        return as_frame(table)[0], []
    found = read_table(Path(table), options or ReadOptions(), text_columns=settings.label_columns)
    return found.frame, found.notes
