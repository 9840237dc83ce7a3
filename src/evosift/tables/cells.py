"""Give each column of a frame one type."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from evosift.tables.names import fold_text


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame
    notes: list[str] = field(default_factory=list)


def tidy_frame(frame: pd.DataFrame) -> Table:
    return Table(frame.rename(columns=str).infer_objects())


def level_key(value: object) -> str:
    return re.sub(r"^(-?\d+)\.0+$", r"\1", fold_text(str(value)))


def as_numbers(series: pd.Series) -> np.ndarray:
    return pd.to_numeric(series, errors="coerce").to_numpy(dtype=np.float64, na_value=np.nan)


def as_dates(series: pd.Series) -> np.ndarray:
    return pd.to_datetime(series).to_numpy(dtype="datetime64[us]")
