"""Speed of the input measures against lime, shap and scikit-learn, and their agreement.

Both sides explain one network of 192 inputs and 14 hidden units, at equal sample counts. Times are
CPU time on one thread, after compiling.
"""

import time

import numpy as np
from threadpoolctl import threadpool_limits

import evosift

INPUTS, TRAINING_ROWS, HELD_OUT_ROWS = 192, 7760, 1667
OUR_ROWS, THEIR_ROWS = 200, 5


def timed(function, *args, **options):
    start = time.process_time()
    result = function(*args, **options)
    return np.asarray(result), time.process_time() - start


def report(name, unit, ours, theirs, again, our_time, their_time):
    """``again`` is the reference under another seed, which shows its own sampling noise."""
    size = np.linalg.norm(theirs)
    print(
        f"{name:<16}{our_time * 1e3:9.2f}{their_time * 1e3:11.0f} ms {unit:<7}"
        f"{their_time / our_time:7.0f}×{np.linalg.norm(ours - theirs) / size:12.1%}"
        f"{np.linalg.norm(again - theirs) / size:12.1%}"
    )


def compare_lime(model, train, rows, bins):
    from lime.lime_tabular import LimeTabularExplainer

    def reference(explainer):
        found = [
            explainer.explain_instance(row, model.predict_proba, num_features=INPUTS)
            for row in rows[:THEIR_ROWS]
        ]
        return [[weight for _, weight in sorted(each.local_exp[1])] for each in found]

    options = {"discretize_continuous": bins, "feature_selection": "none"}
    (theirs, their_time), (again, _) = (
        timed(reference, LimeTabularExplainer(train, random_state=seed, **options))
        for seed in (1, 2)
    )
    ours, our_time = timed(evosift.explain, model, rows, train, "lime", bins=bins)
    times = our_time / len(rows), their_time / THEIR_ROWS
    report(f"lime, {'' if bins else 'no '}bins", "a row", ours[:THEIR_ROWS], theirs, again, *times)


def compare_shap(model, background, rows):
    import shap

    def reference(seed, count=THEIR_ROWS):
        def positive(table):
            return model.predict_proba(table)[:, 1]

        explainer = shap.PermutationExplainer(positive, background, seed=seed)
        return explainer(rows[:count], max_evals=2 * INPUTS + 1, silent=True).values

    again = reference(1)  # this also compiles it
    theirs, their_time = timed(reference, 2)
    ours, our_time = timed(evosift.explain, model, rows, background, "shap", n_permutations=1)
    times = our_time / len(rows), their_time / THEIR_ROWS
    report("shap", "a row", ours[:THEIR_ROWS], theirs, again, *times)


def compare_permutation(model, X, y):
    from sklearn.inspection import permutation_importance

    def reference(seed):
        found = permutation_importance(model, X, y, scoring="neg_log_loss", random_state=seed)
        return found.importances_mean

    (theirs, their_time), again = timed(reference, 1), reference(2)
    ours, our_time = timed(evosift.importance, model, X, y, "permutation")
    report("permutation", "in all", ours, theirs, again, our_time, their_time)


def against_references():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(TRAINING_ROWS + HELD_OUT_ROWS, INPUTS))
    y = X[:, :12] @ np.linspace(1, 0.2, 12) + X[:, 12] * X[:, 13] + rng.normal(size=len(X)) > 0
    train, test = np.split(X, [TRAINING_ROWS])
    model = evosift.NetClassifier(learning_rate=0.01, random_state=0).fit(train, y[:TRAINING_ROWS])
    for measure in ("lime", "shap", "permutation"):
        evosift.importance(model, train[:20], y[:20], measure)
    print(
        f"{'':<16}{'ours':>9}{'reference':>11}{'':11}{'ratio':>8}{'our gap':>12}{'its noise':>12}"
    )
    for bins in (True, False):
        compare_lime(model, train, test[:OUR_ROWS], bins)
    compare_shap(model, train[:100], test[:OUR_ROWS])
    compare_permutation(model, test, y[TRAINING_ROWS:])


if __name__ == "__main__":
    with threadpool_limits(1):
        against_references()
