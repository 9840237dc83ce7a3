"""How often does the test of association raise a false alarm, and how often find a real effect?

python benchmarks/association.py --runs 1000
"""

import argparse

import numpy as np
import pandas as pd
from intervals import dataset, noise, quantity, state, table, trait
from joblib import Parallel, delayed

from evosift.evidence.association import association


def heavy_tails(rng, n):
    return table(rng.standard_cauchy((n, 50)), rng.standard_cauchy(n))


def rows_by_class(rng, n):
    """A third of the people are ill and have 2 rows. The others have 12, of skewed noise."""
    label = rng.permutation(n) % 3 == 0
    subject = np.repeat(np.arange(n), np.where(label, 2, 12))
    values = 0.3 * rng.normal(size=(n, 30))[subject] + rng.lognormal(size=(len(subject), 30))
    return table(values, label[subject] * 1, subject)


def some_change(rng, n):
    """Three people change class, and the others keep theirs."""
    frame = trait(0.0)(rng, n)
    frame.loc[[0, 4, 8], "outcome"] = 1 - frame.loc[[0, 4, 8], "outcome"]
    return frame


SCENARIOS = {
    "noise-120": (noise, 120),
    "fingerprint-60": (trait(0.0, rows=8, inputs=20), 60),
    "trait-null-20": (trait(0.0), 20),
    "quantity-null-20": (quantity(0.0), 20),
    "state-null-20": (state(0.0), 20),
    "heavy-tails-30": (heavy_tails, 30),
    "rows-by-class-30": (rows_by_class, 30),
    "some-change-30": (some_change, 30),
    **{f"trait-{n}": (trait(1.5), n) for n in (20, 40)},
}


def one_test(scenario, seed):
    make, n = SCENARIOS[scenario]
    found = association(dataset(make(np.random.default_rng([seed, n]), n)), [], seed)[0]
    return {
        "anything": found["p"] <= 0.05,
        "family-wise": found["family_wise"] > 0,
        "q": len(found["inputs"]) > 0,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", default=list(SCENARIOS))
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    for scenario in options.scenarios:
        jobs = (delayed(one_test)(scenario, seed) for seed in range(options.runs))
        means = pd.DataFrame(Parallel(options.jobs)(jobs)).mean()
        print(f"{scenario:18}", *(f"{k} {mean:.3f} " for k, mean in means.items()), flush=True)


if __name__ == "__main__":
    main()
