"""Time the reading of large CSV files beside pandas with PyArrow.

python benchmarks/table_reading.py
"""

import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from evosift.tables.read import read_table

REPEATS = 3


def tables() -> Iterator[tuple[str, pd.DataFrame]]:
    rng = np.random.default_rng(0)

    def numbers(n_rows: int, n_columns: int) -> pd.DataFrame:
        return pd.DataFrame(rng.normal(size=(n_rows, n_columns)).round(5)).add_prefix("x")

    yield "200,000 × 50 numbers", numbers(200_000, 50)
    yield "20,000 × 500 numbers", numbers(20_000, 500)
    yield "200 × 20,000 numbers", numbers(200, 20_000)
    n_rows = 400_000
    mixed = numbers(n_rows, 20).mask(rng.random((n_rows, 20)) < 0.05)
    mixed["subject"] = [f"S{number}" for number in rng.integers(5000, size=n_rows)]
    mixed["site"] = rng.choice(["north", "south", "west"], n_rows)
    mixed["age"] = rng.integers(18, 90, n_rows)
    mixed["seen"] = (np.datetime64("2020-01-01") + rng.integers(2000, size=n_rows)).astype(str)
    yield "400,000 × 24 with gaps, text and dates", mixed


def seconds(work: Callable[[], object]) -> np.ndarray:
    """Return the best time on the clock, and the best time of the processors."""
    taken = []
    for _ in range(REPEATS):
        start = np.array([time.perf_counter(), time.process_time()])
        work()
        taken.append([time.perf_counter(), time.process_time()] - start)
    return np.min(taken, axis=0)


def main() -> None:
    print("| Table | evosift | pandas | Ratio on the clock | Ratio of processor time |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for name, frame in tables():
            unquoted = pyarrow.csv.WriteOptions(quoting_style="none")
            pyarrow.csv.write_csv(pa.Table.from_pandas(frame), path, unquoted)
            ours = seconds(partial(read_table, path))
            theirs = seconds(partial(pd.read_csv, path, engine="pyarrow"))
            clock, processor = ours / theirs
            print(
                f"| {name} | {ours[0]:.2f} s | {theirs[0]:.2f} s | {clock:.2f} | {processor:.2f} |"
            )


if __name__ == "__main__":
    main()
