"""Both papers' studies at their published size, against a plain PyTorch loop on the same cores.

    python benchmarks/papers_speed.py [hill] [zheng] [--jobs 2] [--tiny]

evosift runs each procedure whole, on a simulated table. PyTorch trains a random sample of the same
networks on one thread. Its total is scaled up to them all and divided by the number of cores, as
if it ran perfectly in parallel. The leak-free study and the report are no part of either time.
"""

import argparse
import time

import numpy as np
import pandas as pd
import torch
from threadpoolctl import threadpool_limits

from evosift.evidence.nested import Runner
from evosift.studies.papers.hill import RETRAININGS, HillStudy
from evosift.studies.papers.zheng import ZhengStudy
from evosift.tables.dataset import Dataset
from evosift.tables.schema import Schema
from evosift.tasks import task_of
from evosift.workers import Workers, count_workers


def dataset(values, truth, groups, classes=()):
    schema = Schema.of(pd.DataFrame(values).add_prefix("x"))
    return Dataset(schema, task_of("y", classes), values, truth, groups, np.ones(len(truth)))


def trials(rows, rng):
    """122 subjects, 77 of them cases. Subjects differ far more than the classes do."""
    subject, is_case = np.arange(rows) * 122 // rows, (np.arange(122) < 77).astype(np.int64)
    person = rng.normal(0, 0.3, (122, 192)) + np.outer(is_case, np.arange(192) < 24) * 0.1
    values = np.exp(person[subject] + rng.normal(0, 0.4, (rows, 192)))
    return dataset(values, is_case[subject], subject, (0, 1))


def marks(rows, rng):
    ability = rng.beta(4, 2.5, rows)
    values = np.clip(ability[:, None] + rng.normal(0, np.linspace(0.6, 0.1, 14), (rows, 14)), 0, 1)
    return dataset(values, np.clip(ability + rng.normal(0, 0.04, rows), 0, 1), np.arange(rows))


def torch_seconds(evaluator, candidate, fold):
    """Train and score one candidate as both authors' code would."""
    started, s, split = time.process_time(), candidate.settings, evaluator.folds[fold]
    classify = evaluator.output == "softmax"
    X = torch.from_numpy(evaluator.table[split.train][:, candidate.mask])
    y = torch.from_numpy(evaluator.truth[split.train])
    y = y if classify else y.float()[:, None]
    net = torch.nn.Sequential(
        torch.nn.Linear(candidate.size, s["hidden"]),
        torch.nn.ReLU() if s["activation"] == "relu" else torch.nn.Sigmoid(),
        torch.nn.Linear(s["hidden"], evaluator.n_outputs),
    )
    rule = {"lr": s["learning_rate"], "weight_decay": s["weight_decay"]}
    if s["optimizer"] == "adam":
        optimizer = torch.optim.Adam(net.parameters(), **rule)
    else:
        optimizer = torch.optim.SGD(net.parameters(), momentum=s["momentum"], **rule)
    loss = torch.nn.CrossEntropyLoss() if classify else torch.nn.MSELoss()
    for _ in range(s["epochs"]):
        size = s["batch_size"]
        for batch in torch.randperm(len(X)).split(size) if size else [slice(None)]:
            optimizer.zero_grad()
            loss(net(X[batch]), y[batch]).backward()
            optimizer.step()
    with torch.no_grad():
        net(torch.from_numpy(evaluator.table[split.test][:, candidate.mask]))
    return time.process_time() - started


def scaled_up(search, sample, rng):
    """Return PyTorch's seconds for a search's candidates: all of them, and without repeats."""
    evaluator, candidates = search.evaluator, [o.candidate for o in search.evaluations]
    keys = pd.Series([repr((c.mask.tobytes(), sorted(c.settings.items()))) for c in candidates])
    drawn = rng.integers(len(candidates), size=sample)
    seconds = [torch_seconds(evaluator, candidates[at], at % evaluator.n_folds) for at in drawn]
    total = np.mean(seconds) * len(candidates) * evaluator.n_folds
    error = np.std(seconds, ddof=1) / np.sqrt(sample) * len(candidates) * evaluator.n_folds
    return total, error, total * keys.nunique() / len(keys), np.mean(seconds)


def measure(name, data, jobs, generations, sample):
    kind, rng = HillStudy if name == "hill" else ZhengStudy, np.random.default_rng(0)
    with Runner(Workers(jobs), 0) as runner:
        kind(data.take(np.arange(0, len(data), 1 + len(data) // 100)), runner, 2).run()
        started = time.perf_counter()  # everything is compiled by now
        study = kind(data, runner, generations)
        summary = study.run()[0]
    ours = time.perf_counter() - started
    searches = list(study.searches.values()) if name == "hill" else [study.search]
    first = searches[0]
    torch_seconds(first.evaluator, first.evaluations[0].candidate, 0)  # its first is slow
    parts = np.array([scaled_up(search, sample, rng) for search in searches])
    # Hill's retrainings are priced as GA2's networks: the same settings, on fewer rows.
    retraining = RETRAININGS * 17 * parts[-1, 3] if name == "hill" else 0
    every, distinct = ((parts[:, at].sum() + retraining) / jobs for at in (0, 2))
    error = np.linalg.norm(parts[:, 1]) / jobs
    evaluated = sum(len(search.evaluations) * search.evaluator.n_folds for search in searches)
    print(
        f"{name}: {len(data):,} x {data.values.shape[1]} on {jobs} cores\n"
        f"  evosift: {ours:.1f} s, {summary['networks_trained']:,} distinct networks\n"
        f"  PyTorch, all {evaluated:,} evaluations: {every:,.0f} ± {error:,.0f} s, "
        f"{every / ours:.0f} times as long\n"
        f"  PyTorch without repeats: about {distinct:,.0f} s, {distinct / ours:.0f} times",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("papers", nargs="*", default=["zheng", "hill"])
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--tiny", action="store_true", help="only check that the script runs")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    jobs, tiny, rng = count_workers(arguments.jobs), arguments.tiny, np.random.default_rng(0)
    for name in arguments.papers:
        data = trials(244 if tiny else 11_057, rng) if name == "hill" else marks(153, rng)
        sample = 2 if tiny else 6 if name == "hill" else 80
        with threadpool_limits(1):
            measure(name, data, jobs, 2 if tiny else None, sample)


if __name__ == "__main__":
    main()
