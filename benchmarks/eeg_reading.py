"""Time the reading of UCI trials, and measure memory on a tree the size of the full study.

    python benchmarks/eeg_reading.py [--data FOLDER] [--jobs N] [--trials 11057]

Speed is compared with a ``pandas.read_csv`` loop on as many processes. That loop only parses;
evosift's time includes the default features and the finished table.
"""

import argparse
import gzip
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from evosift import eeg
from evosift.eeg.uci_features import UCI_CHANNELS
from evosift.workers import count_workers

TRIALS_FOR_SPEED = 600
TRIALS_OF_A_SUBJECT = 91


def write_tree(folder: Path, n_trials: int) -> None:
    """Write trials in UCI's layout. Subjects share signals, so that this takes seconds."""
    rng = np.random.default_rng(0)
    bodies = [gzip.compress(trial_body(rng, n)) for n in range(min(n_trials, TRIALS_OF_A_SUBJECT))]
    for count in range(n_trials):
        person, number = divmod(count, TRIALS_OF_A_SUBJECT)
        subject = f"co2{'ac'[person % 2]}{person:07}"
        header = (
            f"# {subject}.rd\n# 120 trials, 64 chans, 416 samples 368 post_stim samples\n"
            f"# 3.906000 msecs uV\n# S1 obj , trial {number}\n"
        )
        (folder / subject).mkdir(exist_ok=True)
        path = folder / subject / f"{subject}.rd.{number:03}.gz"
        path.write_bytes(gzip.compress(header.encode()) + bodies[number])


def trial_body(rng: np.random.Generator, number: int) -> bytes:
    lines = []
    for at, channel in enumerate(UCI_CHANNELS.split()):
        signal = rng.normal(0, 5) + 0.488 * rng.normal(0, 2, 256).cumsum().round()
        lines.append(f"# {channel} chan {at}\n")
        lines += [f"{number} {channel} {sample} {v:.3f}\n" for sample, v in enumerate(signal)]
    return "".join(lines).encode()


def read_with_pandas(path: Path) -> int:
    return len(pd.read_csv(path, sep=" ", comment="#", header=None))


def best_of_three(work: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def compare_speed(folder: Path, jobs: int) -> None:
    files = sorted(folder.rglob("*.rd.*"))[:TRIALS_FOR_SPEED]
    with ProcessPoolExecutor(jobs) as pool:
        theirs = best_of_three(lambda: list(pool.map(read_with_pandas, files, chunksize=16)))
    ours = best_of_three(lambda: eeg.features(files, n_jobs=jobs))
    print(
        f"{len(files)} trials, {jobs} at a time: pandas.read_csv {theirs:.2f} s, "
        f"evosift {ours:.2f} s, {theirs / ours:.1f}× as fast"
    )


def measure_command(tree: Path, out: Path, jobs: int) -> None:
    command = [sys.executable, "-c", "from evosift.cli import main; main()", "eeg", "features"]
    start = time.perf_counter()
    with subprocess.Popen(
        [*command, tree, "--out", out, "--jobs", str(jobs)], stdout=subprocess.PIPE, text=True
    ) as process:
        headline = process.stdout.read().splitlines()[0]
        _, _, usage = os.wait4(process.pid, 0)
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"{headline} To {out.suffix}: {time.perf_counter() - start:.1f} s, {megabytes:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, help="real trials to time, not generated ones")
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--trials", type=int, default=11_057)
    options = parser.parse_args()
    jobs = count_workers(options.jobs)
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch, "tree")
        tree.mkdir()
        write_tree(tree, options.trials)
        for name in ("table.parquet", "table.csv"):
            measure_command(tree, Path(scratch, name), jobs)
        for count in sorted({1, jobs}):
            compare_speed(options.data or tree, count)


if __name__ == "__main__":
    main()
