"""Which planted mistakes are caught before training, and how many ordinary tables are stopped?

python benchmarks/leaks.py --runs 100
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

from evosift import EvosiftError
from evosift.config import StudyConfig
from evosift.studies.preparation import prepare

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from mistakes import MISTAKES, ORDINARY


def verdict(make, seed):
    frame, options = make(np.random.default_rng(seed))
    started = time.process_time()
    try:
        prepared = prepare(frame, StudyConfig(target="y", **options))
        regrouped = any("held out whole" in note for note in prepared.notes)
        found = "regrouped" if regrouped else "threat" if prepared.threats else "clean"
    except EvosiftError:
        found = "stopped"
    return found, time.process_time() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*")
    parser.add_argument("--runs", type=int, default=100)
    options, tables, rows = parser.parse_args(), MISTAKES | ORDINARY, {}
    for name in options.tables or tables:
        found, seconds = zip(*(verdict(tables[name], s) for s in range(options.runs)), strict=True)
        rows[name] = {
            kind: found.count(kind) for kind in ("stopped", "regrouped", "threat", "clean")
        }
        rows[name]["seconds"] = round(np.mean(seconds), 2)
    print(pd.DataFrame.from_dict(rows, orient="index").to_string())


if __name__ == "__main__":
    main()
