"""Hill's claims, each tested over many splits of the subjects.

    python benchmarks/papers_claims.py DATA [--splits 20] [--generations 200] [--jobs N]

DATA is whatever `evosift reproduce hill` takes. The splits share their subjects, so the interval
is Nadeau and Bengio's (2003) corrected one for repeated hold-out.
"""

import argparse

import numpy as np
import pandas as pd
from scipy import stats
from threadpoolctl import threadpool_limits

from evosift.config import StudyConfig
from evosift.evidence.nested import Runner
from evosift.studies.papers.hill import HillStudy
from evosift.studies.papers.sources import read_source, with_papers_roles
from evosift.studies.preparation import prepare
from evosift.workers import Workers

TEST_OVER_TRAINING = 15 / 85


def differences(tables, score):
    """Return each claim's margin on the test set. Above zero, the claim held."""
    tuned = tables["table_3"].set_index("approach")[score]
    sets = tables["table_4"].set_index("method")
    margins = {
        "EA1 beats the grid": tuned["EA1"] - tuned["Grid"],
        "EA2 beats the grid": tuned["EA2"] - tuned["Grid"],
        "EA2 beats EA1": tuned["EA2"] - tuned["EA1"],
        "GA2 beats GA1": sets.loc["GA2", score] - sets.loc["GA1", score],
    }
    for method, row in sets.dropna(subset="contra_accuracy").iterrows():
        claim = f"{method}'s top {row['inputs']} beat the contra-set"
        margins[claim] = row[score] - row[f"contra_{score}"]
    return margins


def describe(margins):
    n = margins.count()
    reach = stats.t.ppf(0.975, n - 1) * margins.std() * np.sqrt(1 / n + TEST_OVER_TRAINING)
    wins, losses = (margins > 0).sum(), (margins < 0).sum()
    return f"{margins.mean():+.3f} ± {reach:.3f} | {wins}–{losses}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--splits", type=int, default=20)
    parser.add_argument("--generations", type=int)
    parser.add_argument("--ignore", action="append", default=[])
    parser.add_argument("--jobs", type=int, default=-1)
    arguments = parser.parse_args()
    settings = StudyConfig(target="", ignore=arguments.ignore)
    frame = read_source("hill", arguments.data, settings, None, arguments.jobs)[0]
    data = prepare(frame, with_papers_roles("hill", frame, settings), None).data
    found, context = {"accuracy": [], "auc": []}, []
    for seed in range(arguments.splits):
        with threadpool_limits(1), Runner(Workers(arguments.jobs), seed) as runner:
            summary, tables = HillStudy(data, runner, arguments.generations).run()
        for score, rows in found.items():
            rows.append(differences(tables, score))
        sizes = tables["table_4"].set_index("method")["inputs"]
        context.append({
            "picked accuracy": summary["accuracy"],
            "picked AUC": summary["auc"],
            "three tunings' accuracy": tables["table_3"]["accuracy"].mean(),
            "three tunings' AUC": tables["table_3"]["auc"].mean(),
            "GA1 inputs": sizes["GA1"],
            "GA2 inputs": sizes["GA2"],
            "GA2 is smaller": float(sizes["GA2"] < sizes["GA1"]),
        })  # fmt: skip
        print(f"split {seed + 1}: AUC {summary['auc']:.2f}", flush=True)
    accuracy, auc = map(pd.DataFrame, found.values())
    print("| Claim | Accuracy | Won–lost | AUC | Won–lost |\n|---|---|---|---|---|")
    for claim in accuracy:
        print(f"| {claim} | {describe(accuracy[claim])} | {describe(auc[claim])} |")
    print(pd.DataFrame(context).agg(["mean", "min", "max"]).T.round(3))


if __name__ == "__main__":
    main()
