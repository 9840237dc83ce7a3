"""Every strategy at one budget, on planted and real tables, scored on rows that it never saw.

    python benchmarks/strategies.py [TABLE...] [--candidates 100] [--seeds 3] [--jobs N]

Each seed has its own training and test rows, which all strategies share. The score is AUC or R².
"""

import argparse
import time

import pandas as pd
from sklearn.metrics import get_scorer
from suite import TASKS, real_tasks, wider_tasks

from evosift import EvolvedClassifier, EvolvedRegressor
from evosift.search.strategies import STRATEGIES

TABLES = ["friedman", "sparse_linear", "dense_weak", "student_mat", "parkinsons", "diabetes"]


def trial(task, strategy, seed, candidates, jobs):
    train, test = task.folds[seed % len(task.folds)]
    kind = EvolvedClassifier if task.classify else EvolvedRegressor
    model = kind(strategy=strategy, n_candidates=candidates, random_state=seed, n_jobs=jobs)
    started = time.process_time()
    model.fit(
        task.X.iloc[train], task.y[train], None if task.groups is None else task.groups[train]
    )
    seconds = time.process_time() - started
    metric = ("roc_auc_ovr" if len(model.classes_) > 2 else "roc_auc") if task.classify else "r2"
    score = get_scorer(metric)(model, task.X.iloc[test], task.y[test])
    return {"score": score, "share of inputs": model.get_support().mean(), "CPU s": seconds}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=TABLES)
    parser.add_argument("--strategy", action="append", help="by default, all")
    parser.add_argument("--candidates", type=int, default=100)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=-1)
    arguments = parser.parse_args()
    tasks = wider_tasks() | (real_tasks() if TASKS.exists() else {})
    rows = []
    for table in (name for name in arguments.tables if name in tasks):
        for seed in range(arguments.seeds):
            for strategy in arguments.strategy or STRATEGIES:
                found = trial(tasks[table], strategy, seed, arguments.candidates, arguments.jobs)
                rows.append({"table": table, "seed": seed, "strategy": strategy, **found})
        print(f"{table} done", flush=True)
    runs = pd.DataFrame(rows)
    runs["rank"] = runs.groupby(["table", "seed"])["score"].rank(ascending=False)
    scores = runs.pivot_table("score", "strategy", "table", sort=False)
    means = runs.groupby("strategy")[["score", "rank", "share of inputs", "CPU s"]].mean()
    print(scores.join(means).sort_values("score", ascending=False).round(3).to_string())


if __name__ == "__main__":
    main()
