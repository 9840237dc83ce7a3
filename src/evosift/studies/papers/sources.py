"""From what the user names to a frame and its roles, with each paper's defaults."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from evosift import eeg
from evosift.config import StudyConfig
from evosift.errors import EvosiftError, listing
from evosift.studies.papers import listing as marks
from evosift.studies.reading import read_frame
from evosift.tables.names import present_columns

_USUAL_TARGET = {"hill": "alcoholic", "zheng": marks.TARGET}
_UCI_GROUP, _UCI_LABELS = "subject", ("trial", "stimulus")


def read_source(
    paper: str,
    source: Any,
    config: StudyConfig,
    column_order: str | None,
    n_jobs: int | None,
) -> tuple[pd.DataFrame, list[str]]:
    """Return a frame, and notes on how it was read."""
    if not isinstance(source, str | PathLike):
        return read_frame(source, config)
    path = Path(source).expanduser()
    if paper == "hill" and eeg.is_recording(path):
        return eeg.features(path, recipe="hill", column_order=column_order, n_jobs=n_jobs), []
    if paper == "zheng" and (frame := marks.read_listing(path)) is not None:
        return frame, [f"Read {path.name} as a listing of marks in Zheng's format."]
    return read_frame(path, config)


def with_papers_roles(paper: str, frame: pd.DataFrame, config: StudyConfig) -> StudyConfig:
    """Fill in the roles that the paper gives its own columns, where the user has not spoken."""
    columns = [str(name) for name in frame.columns]
    if not config.target:
        if not (found := present_columns([_USUAL_TARGET[paper]], columns)):
            raise EvosiftError(
                f"The data has no column {_USUAL_TARGET[paper]!r}, which the paper predicts. Name "
                f"the one to predict with --target. The columns are: {listing(columns)}."
            )
        config = replace(config, target=found[0])
    spoken = {*present_columns([config.target, *config.ignore, *config.use], columns)}
    spoken |= {*present_columns(config.label_columns, columns)}

    def left_to_us(names: Any) -> list[str]:
        return [name for name in present_columns(names, columns) if name not in spoken]

    def has_all(*names: str) -> bool:
        return len(present_columns(names, columns)) == len(names)

    if paper == "hill" and has_all(_USUAL_TARGET[paper], _UCI_GROUP):
        group = config.group or next(iter(left_to_us([_UCI_GROUP])), None)
        return replace(config, group=group, ignore=[*config.ignore, *left_to_us(_UCI_LABELS)])
    if paper == "zheng" and has_all(*marks.COLUMNS):
        ignore = [*config.ignore, *left_to_us([marks.IDENTIFIER])]
        return replace(config, ignore=ignore, use=[*config.use, *left_to_us(marks.COLUMNS[1:])])
    return config
