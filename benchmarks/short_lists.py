"""Held-out scores of the full model, the short list and its starting lists, on fixed folds.

python benchmarks/short_lists.py wide clinical --seeds 3
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from suite import real_tasks

from evosift.config import SearchConfig
from evosift.estimators.inputs import read_dataset
from evosift.search.fitting import fit
from evosift.workers import Workers


def scores(task, seed):
    warnings.simplefilter("ignore")
    truth, predicted = [], []
    for train, test in task.folds:
        groups = None if task.groups is None else task.groups[train]
        data = read_dataset(task.X.iloc[train], task.y[train], groups, None, task.classify)[0]
        with Workers(1) as workers:
            found = fit(SearchConfig().check(), data, seed, workers, short_list=10)
        models = found.model, found.short_list.model, found.short_list.start
        truth.append(task.y[test])
        predicted.append([model.predict_frame(task.X.iloc[test]) for model in models])
    pooled = (np.concatenate(each) for each in zip(*predicted, strict=True))
    return [data.task.score(np.concatenate(truth), each) for each in pooled]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="+", choices=["tasks", "wide", "clinical"])
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    for suite in options.suites:
        tasks = real_tasks(suite)
        jobs = (delayed(scores)(t, seed) for t in tasks.values() for seed in range(options.seeds))
        means = np.reshape(Parallel(options.jobs)(jobs), (len(tasks), options.seeds, 3)).mean(
            axis=1
        )
        table = pd.DataFrame(means, list(tasks), ["full model", "short list", "starting lists"])
        peers = pd.DataFrame([task.peers for task in tasks.values()], table.index)
        table["lasso_10"] = peers.pop("lasso_10") if "lasso_10" in peers else np.nan
        table["best other peer"] = peers.max(axis=1)
        table.loc["mean"] = table.mean()
        print(table.round(3).to_string(), flush=True)


if __name__ == "__main__":
    main()
