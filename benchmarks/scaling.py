"""Time and peak memory of whole runs on large tables, each in a process of its own (Unix).

python benchmarks/scaling.py [11000x192 110000x192 200x2000 200x20000] [--candidates 10]
python benchmarks/scaling.py 400000x50 --time 60
"""

import argparse
import json
from pathlib import Path
from tempfile import TemporaryDirectory

import machine
import numpy as np
import pandas as pd

SHAPES = ["11000x192", "110000x192", "200x2000", "200x20000"]


def write_table(path, rows, columns):
    """Half the inputs are skewed, as band power is, which gives each a second encoding."""
    rng = np.random.default_rng(0)
    values = rng.standard_normal((rows, columns), np.float32)
    outcome = values[:, 0] + values[:, 1] * values[:, 2] + rng.normal(size=rows) > 0
    values[:, ::2] = np.exp(values[:, ::2])
    pd.DataFrame(values).add_prefix("x").assign(y=outcome).to_parquet(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=SHAPES)
    parser.add_argument("--candidates", default="10")
    parser.add_argument("--time")
    parser.add_argument("--jobs", default="-1")
    options = parser.parse_args()
    budget = ["--time", options.time] if options.time else ["--candidates", options.candidates]
    print("shape        candidates  progress s  wall s   CPU s  CPU ms a network  peak MB  allowed")
    for shape in options.shapes:
        rows, columns = map(int, shape.split("x"))
        with TemporaryDirectory() as scratch:
            table, out = Path(scratch, "table.parquet"), Path(scratch, "run")
            write_table(table, rows, columns)
            command = ["run", table, "--target", "y", "--out", out, "--jobs", options.jobs]
            wall, cpu, peak, first = machine.command_cost(*command, *budget)
            search = json.loads((out / "results.json").read_text(encoding="utf-8"))["search"]
        print(
            f"{shape:12} {search['candidates']:10} {first:11.1f} {wall:7.1f} {cpu:7.1f} "
            f"{1000 * cpu / search['networks_trained']:17.1f} {peak:8.0f} "
            f"{800 + 16 * rows * columns / 1e6:8.0f}",
            f"({cut} searches cut short)" if (cut := search["searches_cut_short"]) else "",
        )


if __name__ == "__main__":
    main()
