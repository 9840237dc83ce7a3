"""Look over every column of a tidy frame without pandas' cost for each column."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from evosift.errors import listing

_BLOCK_CELLS = 1_000_000


def text_columns_of(frame: pd.DataFrame) -> set[str]:
    """Return the names of the columns that hold text or categories."""
    return {name for name, dtype in frame.dtypes.items() if dtype.kind in "OU"}


def name_rows(frame: pd.DataFrame, mask: np.ndarray) -> str:
    """Return "data row 3, 8", counting from 1 as before any rows were filtered out."""
    is_original = frame.index.dtype.kind == "i" and frame.index.is_unique
    places = frame.index[mask] if is_original else np.flatnonzero(mask)
    return f"data row {listing(places + 1, 5)}"


def blocks(frame: pd.DataFrame, names: list[str]) -> Iterator[tuple[list[str], np.ndarray]]:
    """Yield a few names at a time, with their values (n_names, n_rows) as float64.

    Text and dates come as the numbers of their levels. Missing values are NaN.
    """
    kinds = {name: dtype.kind for name, dtype in frame.dtypes.items()}
    numeric = [name for name in names if kinds[name] in "biuf"]
    step = max(1, _BLOCK_CELLS // max(1, len(frame)))
    for start in range(0, len(numeric), step):
        some = numeric[start : start + step]
        yield some, frame[some].to_numpy(dtype=np.float64, na_value=np.nan).T
    for name in names:
        if kinds[name] not in "biuf":
            codes = pd.factorize(frame[name], sort=kinds[name] == "M")[0]
            yield [name], np.where(codes < 0, np.nan, codes)[None]


def repeated_rows(frame: pd.DataFrame, names: list[str]) -> np.ndarray:
    """Return a mask of the rows that repeat an earlier one in all the named columns."""
    digest = np.zeros(len(frame), dtype=np.uint64)
    rng = np.random.default_rng(0)
    for some, values in blocks(frame, names):
        plain = np.where(np.isnan(values), np.inf, values + 0.0)  # one NaN and one zero
        hashed = pd.util.hash_array(plain.ravel()).reshape(values.shape)
        odd = rng.integers(2**63, size=(len(some), 1), dtype=np.uint64) * 2 + 1
        digest += (hashed * odd).sum(axis=0)
    return pd.Series(digest).duplicated().to_numpy()
