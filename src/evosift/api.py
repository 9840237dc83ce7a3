"""The public functions: run a study or a paper's, save it, and open it again."""

import math
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from evosift.cluster import workers_for
from evosift.config import ReadOptions, StudyConfig, documented, options_of
from evosift.errors import EvosiftError, check_choice
from evosift.estimators.inputs import seed_from
from evosift.evidence.nested import Runner
from evosift.results.disk import NO_SHORT_LIST, read_result, write_parts, write_summary
from evosift.results.folder import WORK, claim, drafting, is_finished, tidy_finished
from evosift.results.result import ResultData
from evosift.studies.listener import Listener
from evosift.studies.preparation import Prepared, read_and_prepare
from evosift.studies.reading import new_frame
from evosift.studies.resuming import check_same_study, open_journals
from evosift.studies.settings_file import anchored_at, relative_to, settings_toml
from evosift.studies.study import run_study
from evosift.tables.memory import release_memory

type Folder = str | PathLike[str]


class Result(ResultData):
    """What a study found: ``score``, ``selected``, ``confirmed``, ``rankings`` and ``tables``."""

    def save(self, folder: Folder) -> None:
        """Write the report, the tables and the model to a new or empty folder."""
        folder = Path(folder).expanduser()
        with claim(folder):
            self._write(folder)

    def _write(self, folder: Path) -> None:
        from evosift.report.study import write_report  # Matplotlib is slow to load

        release_memory(math.inf)  # what the study used, which drawing would add to
        with drafting(folder) as drafts:
            write_parts(
                replace(self, settings_toml=relative_to(folder, self.settings_toml)), drafts
            )
            write_report(self, drafts)
            write_summary(self, drafts)

    def predict(
        self, frame: Any, per: str | None = None, *, short_list: bool = False, **reading: Any
    ) -> pd.DataFrame:
        """Return identifiers, ``prediction`` and ``probability_<label>`` for each row, in order.

        Only the columns of the model, or of the ``short_list``, are needed. With ``per``, rows that
        share a value of that column are averaged into one answer. ``reading`` is as in ``study``.
        """
        options = ReadOptions(**reading)
        if not (predictor := self.short_predictor if short_list else self.predictor):
            raise EvosiftError(NO_SHORT_LIST)
        return predictor.predict(new_frame(frame, options), per, options)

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
        from evosift.report.words import answers, cautions

        said = {"answers": answers(self.summary), "cautions": cautions(self.summary)}
        return fill("notebook.html", tables=self.tables, **said)


def load(folder: Folder) -> Result:
    """Open the folder of a finished run. Nothing in it is executed."""
    folder = Path(folder).expanduser()
    found = read_result(folder)
    return Result(**vars(replace(found, settings_toml=anchored_at(folder, found.settings_toml))))


def study(
    table: Any,
    target: str,
    *,
    test: Any = None,
    out: Folder | None = None,
    resume: bool = False,
    n_jobs: int | None = -1,
    client: Any = None,
    listener: Listener | None = None,
    **options: Any,
) -> Result:
    """Say how well ``target`` is predicted for new groups and from which inputs, and fit a model.

    Parameters
    ----------
    table : A pandas or Polars frame, or the path of a table.
    test : Your own held-out table, in the same form.
    out : A folder to save the result in. An interrupted study goes on there with ``resume=True``.
    n_jobs : Threads. They change the time and nothing else.
    client : A Dask client, or a scheduler's address, to train on. It too changes only the time.
    {options}
    """
    config = _configure(target=target, **options)

    def analyse(prepared: Prepared, runner: Runner) -> ResultData:
        found = run_study(prepared, runner)
        reached = found.summary["search"]["candidates"]
        chosen = replace(config, map_subject=prepared.config.map_subject)  # a number, not a label
        text = settings_toml(chosen, {"table": table, "test": test, "join": config.join}, reached)
        return replace(found, settings_toml=text)

    prepare = partial(read_and_prepare, table, config, test)
    return _conduct(prepare, analyse, out, resume, n_jobs, client, listener or Listener())


study.__doc__ = documented(StudyConfig, study.__doc__)


def reproduce(
    paper: str,
    data: Any,
    target: str | None = None,
    *,
    generations: int | None = None,
    column_order: str | None = None,
    out: Folder | None = None,
    resume: bool = False,
    n_jobs: int | None = -1,
    listener: Listener | None = None,
    **options: Any,
) -> Result:
    """Run a study, and beside it a paper's own procedure, which is under ``summary["paper"]``.

    Parameters
    ----------
    paper : "hill" or "zheng".
    data : A frame, or the path of a table, of EEG trials (Hill) or of a marks listing (Zheng).
    generations : For each evolution, in place of the paper's 200 or 100.
    column_order : "by-channel" or "by-band", to name the columns of ``uci_eeg_features.mat``.

    The others are those of ``study``. By default, the columns have the roles of the paper.
    """
    from evosift.studies.papers.reproduction import Reproduction

    plan, config = (
        Reproduction(paper.lower(), generations),
        _configure(target=target or "", **options),
    )
    prepare = partial(plan.prepare, data, config, column_order, n_jobs)
    return _conduct(prepare, plan.run, out, resume, n_jobs, None, listener or Listener())


def _configure(random_state: Any = 0, **options: Any) -> StudyConfig:
    for name in options:
        check_choice("option", name, options_of(StudyConfig))
    return StudyConfig(random_state=seed_from(random_state), **options)


def _conduct(
    prepare: Callable[[], Prepared],
    analyse: Callable[[Prepared, Runner], ResultData],
    out: Folder | None,
    resume: bool,
    n_jobs: int | None,
    client: Any,
    listener: Listener,
) -> Result:
    """Take the folder, read the table, do the work and write its result."""
    started = listener.started or time.monotonic()
    folder = None if out is None else Path(out).expanduser()
    if resume and folder is None:
        raise EvosiftError("Resuming needs the folder of the interrupted run. Name it with out=.")
    if folder is not None and resume and is_finished(folder):
        result = load(folder)
        check_same_study(folder, result.summary["fingerprint"], prepare().fingerprint)
        tidy_finished(folder)
        listener.announce(
            [f"The run in {folder} had already finished."], result.summary["warnings"]
        )
        return result
    with (
        nullcontext() if folder is None else claim(folder, resume=resume),
        workers_for(client, n_jobs) as workers,
    ):
        prepared, work = prepare(), folder and folder / WORK
        if work is not None:
            open_journals(work, prepared.fingerprint)
        listener.announce(prepared.notes, prepared.warnings)
        if workers.is_remote:
            listener.note("Training on the cluster, as soon as it has a worker.")
        with (
            threadpool_limits(1),  # sums in another order would make results depend on the cores
            Runner(
                workers, prepared.config.random_state, listener.progress, work, started
            ) as runner,
        ):
            result = Result(**vars(analyse(prepared, runner)))
        listener.announce([], result.summary["warnings"][len(prepared.warnings) :])
        if folder is not None:
            listener.progress(1.0, "Writing the report")
            result._write(folder)
    return result
