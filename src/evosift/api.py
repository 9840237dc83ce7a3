"""The public functions: run a study, save it, and open it again."""

import math
import time
from contextlib import ExitStack
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from evosift.cluster import workers_for
from evosift.errors import EvosiftError, check_choice
from evosift.estimators.inputs import as_frame, seed_from
from evosift.results.disk import read_result, write_parts, write_summary
from evosift.results.folder import WORK, claim, drafting, is_finished, tidy_finished
from evosift.results.result import ResultData
from evosift.studies.default import DefaultStudy
from evosift.studies.listener import Listener
from evosift.studies.preparation import Prepared, prepare
from evosift.studies.resuming import check_same_study, fingerprint, open_journals
from evosift.studies.settings import StudySettings
from evosift.studies.settings_file import settings_toml
from evosift.tables.limits import check_memory_for_study
from evosift.tables.memory import release_memory
from evosift.tables.options import ReadOptions
from evosift.tables.read import read_table
from evosift.workers import Workers

_CUT_SHORT = (
    "The time ran out before {:,} of the searches had reached {:,} candidates. The score is still "
    "honest, but repeating the study with that many candidates will give a slightly different one."
)


class Result(ResultData):
    """What a study found: ``score``, ``selected``, ``confirmed``, ``rankings`` and ``tables``."""

    def save(self, folder: str | PathLike[str]) -> None:
        """Write the report, the tables and the model to a new or empty folder."""
        folder = Path(folder).expanduser()
        with claim(folder):
            self._write(folder)

    def _write(self, folder: Path) -> None:
        from evosift.report.study import write_report  # Matplotlib is slow to load

        release_memory(math.inf)  # what the study used, which drawing would add to
        with drafting(folder) as drafts:
            write_parts(self, drafts)
            write_report(self, drafts)
            write_summary(self, drafts)

    def predict(self, frame: Any, per: str | None = None) -> pd.DataFrame:
        return super().predict(as_frame(frame)[0], per)

    def plot(self, figure: str = "scores", /, **options: Any) -> Any:
        """Draw one of the figures in ``evosift.plots``, such as ``result.plot("roc", ax=ax)``."""
        from evosift import plots

        check_choice("figure", figure, plots.__all__)
        return getattr(plots, figure)(self, **options)

    def __repr__(self) -> str:
        from evosift.report.words import answer

        return "\n".join(answer(self.summary))

    def _repr_html_(self) -> str:
        from evosift.report.page import fill
        from evosift.report.words import answers

        summary = self.summary
        return fill("notebook.html", summary=summary, answers=answers(summary), tables=self.tables)


def load(folder: str | PathLike[str]) -> Result:
    """Open the folder of a finished run. Nothing in it is executed."""
    return Result(**vars(read_result(Path(folder).expanduser())))


def study(
    table: Any,
    target: str,
    *,
    test: Any = None,
    out: str | PathLike[str] | None = None,
    resume: bool = False,
    n_jobs: int | None = -1,
    client: Any = None,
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
    from_defaults : start each search around sensible settings.
    rank_inputs : rank and test the inputs. Without, the study is quicker.
    max_time : seconds for the whole study.
    ebm : also rank the inputs by an Explainable Boosting Machine.
    map_subject : also draw the scalp map of this one group.
    out : a folder to save the result in. An interrupted study goes on there with ``resume=True``.
    n_jobs : threads. They change the time and nothing else.
    client : a Dask client, or a scheduler's address, to train on. It too changes only the time.
    random_state : the seed.
    """
    listener = listener or Listener()
    started = listener.started or time.monotonic()
    for name in options:
        check_choice("option", name, StudySettings.__dataclass_fields__)
    if resume and out is None:
        raise EvosiftError("Resuming needs the folder of the interrupted run. Name it with out=.")
    settings = StudySettings(target, random_state=seed_from(random_state), **options)
    request = _Request(table, test, read_options or ReadOptions(), settings, listener, started)
    folder = None if out is None else Path(out).expanduser()
    if folder is not None and resume and is_finished(folder):
        return request.reopen(folder)
    with ExitStack() as stack:
        if folder is not None:
            stack.enter_context(claim(folder, resume=resume))
        workers = stack.enter_context(workers_for(client, n_jobs))
        result = request.run(workers, folder and folder / WORK)
        if folder is not None:
            listener.progress(1.0, "Writing the report")
            result._write(folder)
    return result


@dataclass(frozen=True)
class _Request:
    """A call of ``study``, before its tables are read."""

    table: Any
    test: Any
    reading: ReadOptions
    settings: StudySettings
    listener: Listener
    started: float

    def run(self, workers: Workers, work: Path | None) -> Result:
        prepared = self._prepare()
        check_memory_for_study(prepared.data.schema, len(prepared.data))
        planned = DefaultStudy(prepared, self.settings, self.listener)
        identity = fingerprint(prepared, self.settings)
        if work is not None:
            open_journals(work, identity)
        if workers.is_remote:
            self.listener.note("Training on the cluster, as soon as it has a worker.")
        found = planned.run(workers, work, time.monotonic() - self.started)
        found.summary["fingerprint"] = identity
        search = found.summary["search"]
        if cut := search["searches_cut_short"] * (self.settings.max_time is not None):
            found.summary["warnings"].append(_CUT_SHORT.format(cut, search["candidates"]))
            self.listener.warn(found.summary["warnings"][-1])
        sources = {"table": self.table, "test": self.test}
        text = settings_toml(self.settings, sources, self.reading, search["candidates"])
        return Result(**vars(replace(found, settings_toml=text)))

    def reopen(self, folder: Path) -> Result:
        result = load(folder)
        check_same_study(folder, result.summary, fingerprint(self._prepare(), self.settings))
        tidy_finished(folder)
        self.listener.note(f"The run in {folder} had already finished.")
        for text in result.summary["warnings"]:
            self.listener.warn(text)
        return result

    def _prepare(self) -> Prepared:
        frame, notes = _read(self.table, self.settings, self.reading)
        held_out = None if self.test is None else _read(self.test, self.settings, self.reading)[0]
        prepared = prepare(frame, self.settings, held_out)
        prepared.notes[:0] = notes
        del frame, held_out
        release_memory(prepared.data.values.nbytes)
        return prepared


def _read(
    table: Any, settings: StudySettings, options: ReadOptions
) -> tuple[pd.DataFrame, list[str]]:
    if not isinstance(table, str | PathLike):
        return as_frame(table)[0], []
    found = read_table(Path(table), options, text_columns=settings.label_columns)
    return found.frame, found.notes
