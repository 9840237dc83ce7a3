"""A default `evosift run` on each real table, and how much of a search is compiled code.

python benchmarks/runs.py [TABLE...]
"""

import json
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import machine
from suite import TASKS, real_tasks

import evosift
from evosift.nets import kernels


def search_shares(task):
    """Return a default search's share of processor time in training, and the cores it kept busy."""
    compiled, train_steps = [], kernels.train_steps

    def timed(*arguments):
        started = time.thread_time()
        train_steps(*arguments)
        compiled.append(time.thread_time() - started)

    kind = evosift.EvolvedClassifier if task.classify else evosift.EvolvedRegressor
    kind(n_candidates=1).fit(task.X, task.y)
    wall, cpu = time.perf_counter(), time.process_time()
    with mock.patch.object(kernels, "train_steps", timed):
        kind(random_state=0, n_jobs=-1).fit(task.X, task.y, groups=task.groups)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    return sum(compiled) / cpu, cpu / wall


def main():
    machine.describe()
    tasks, about = real_tasks(), json.loads((TASKS / "tasks.json").read_text())
    for name in sys.argv[1:] or tasks:
        compiled, cores = search_shares(tasks[name])
        roles = ["--target", about[name]["target"], "--ignore", "fold"]
        roles += ["--group", about[name]["group"]] if about[name]["group"] else []
        with TemporaryDirectory() as out:
            cost = machine.command_cost("run", TASKS / f"{name}.parquet", *roles, "--out", out)
            result = evosift.load(Path(out))
        print(
            f"{name:12} {cost.seconds:4.0f} s {cost.peak_mb:4.0f} MB "
            f"{result.summary['search']['networks_trained']:6,} networks, "
            f"score {result.score['value']:.2f}, {len(result.selected)} inputs, "
            f"{len(result.confirmed)} confirmed; a search is {compiled:.0%} compiled training "
            f"on {cores:.1f} cores",
            flush=True,
        )


if __name__ == "__main__":
    main()
