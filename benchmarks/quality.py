"""Held-out AUC or R² of the default estimators, beside four peers and our all-input networks.

python benchmarks/quality.py real --seeds 3      the real tables, on their fixed folds
python benchmarks/quality.py wide --seeds 3      the same for the wide tables, or the clinical ones
python benchmarks/quality.py wider               bundled and generated tables
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from peers import peers
from suite import real_tasks, wider_tasks

from evosift import EvolvedClassifier, EvolvedRegressor, metrics


def pooled_score(task, model, **by_row):
    """Return the score of all folds' predictions together, and each fold's number of inputs."""
    warnings.simplefilter("ignore")
    truth, predicted, sizes = [], [], []
    for train, test in task.folds:
        model.fit(task.X.iloc[train], task.y[train], **{k: v[train] for k, v in by_row.items()})
        predicted.append(
            (model.predict_proba if task.classify else model.predict)(task.X.iloc[test])
        )
        truth.append(task.y[test])
        sizes.append(len(getattr(model, "selected_features_", ())))
    score = metrics.auc if task.classify else metrics.r2
    return score(np.concatenate(truth), np.concatenate(predicted)), sizes


def ours(task, seed, select):
    kind = EvolvedClassifier if task.classify else EvolvedRegressor
    model = kind(random_state=seed, always_keep=None if select else list(task.X))
    return pooled_score(task, model, **({} if task.groups is None else {"groups": task.groups}))


def compare(task, seeds, parallel):
    runs = parallel(
        delayed(ours)(task, s, select) for select in (True, False) for s in range(seeds)
    )
    scores, sizes = zip(*runs, strict=True)
    theirs = task.peers or {n: pooled_score(task, m)[0] for n, m in peers(task.classify).items()}
    best = max(theirs, key=theirs.get)
    return {
        "evosift": np.mean(scores[:seeds]),
        "all inputs": np.mean(scores[seeds:]),
        "best peer": theirs[best],
        "lead": np.mean(scores[:seeds]) - theirs[best],
        "peer": best,
        "inputs": task.X.shape[1],
        "kept": np.mean(sizes[:seeds]),
        "most kept": np.max(sizes[:seeds]),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=["real", "wide", "clinical", "wider"])
    parser.add_argument("tasks", nargs="*")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    suite = "tasks" if options.suite == "real" else options.suite
    tasks = wider_tasks() if suite == "wider" else real_tasks(suite)
    parallel = Parallel(options.jobs)
    rows = {name: compare(tasks[name], options.seeds, parallel) for name in options.tasks or tasks}
    table = pd.DataFrame.from_dict(rows, orient="index")
    print(table.round(3).to_string())
    print(f"Mean lead over the best peer: {table['lead'].mean():+.3f}")


if __name__ == "__main__":
    main()
