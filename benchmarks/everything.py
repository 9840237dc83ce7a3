"""Every feature beside a peer or a baseline: small and large, cold and warm, Python and command.

    python benchmarks/everything.py [--size small|large] [WORD...]

Words choose the features whose names hold them. Each call runs in a forked process (Unix) that has
the libraries loaded. Cold is its first call, and warm its second if the first was short. A command
also pays for starting Python. The scripts beside this one compare scores as well as times.
"""

import argparse
import multiprocessing
import resource
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import machine
import mne
import numpy as np
import pandas as pd
import shap
from joblib.externals.loky import get_reusable_executor
from lime.lime_tabular import LimeTabularExplainer
from matplotlib.figure import Figure
from sklearn.inspection import permutation_importance
from sklearn.model_selection import cross_val_score
from sklearn.neural_network import MLPClassifier

import evosift
from evosift.measures import DEFAULT_MEASURES
from evosift.report.study import write_report
from evosift.search.strategies import STRATEGIES
from evosift.tables.read import read_table

SIZES = {"small": (300, 20, 8), "large": (5000, 192, 120)}  # rows, inputs, recordings
CANDIDATES, EXPLAINED, THEIR_EXPLAINED = 10, 200, 10
STUDY = {"n_candidates": CANDIDATES}


class Bench:
    """A planted table, simulated recordings, and each feature as a function to time."""

    def __init__(self, folder, rows, inputs, recordings):
        rng, self.folder = np.random.default_rng(0), folder
        self.X = X = rng.standard_normal((rows, inputs), np.float32)
        self.y = X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=rows) > 0
        self.frame = pd.DataFrame(X).add_prefix("x").assign(y=self.y)
        self.csv, self.run = folder / "table.csv", folder / "run"
        self.frame.to_csv(self.csv, index=False)
        self.eeg = evosift.eeg.simulate_study(folder, n_subjects=recordings)
        self.running = ["run", self.csv, "--target", "y", "--candidates", CANDIDATES]
        machine.command_cost(*self.running, "--out", self.run)
        self.net = evosift.NetClassifier(random_state=0)
        self.mlp = MLPClassifier((14,), solver="sgd", max_iter=100, n_iter_no_change=100)

    def new(self, name=""):
        return Path(mkdtemp(dir=self.folder), name)

    def features(self):
        """Yield the name, ours, the command, the peer's name, and the peer.

        Ours and the peer prepare, and return what to time. A peer may return a factor with it.
        """
        X, y, result = self.X, self.y, partial(evosift.load, self.run)
        fit = lambda model: lambda: partial(model.fit, X, y)  # noqa: E731
        pyarrow = partial(pd.read_csv, self.csv, engine="pyarrow")
        yield "reading", lambda: partial(read_table, self.csv), None, "pandas", lambda: pyarrow
        extract = partial(evosift.eeg.features, self.eeg.recordings, families="none", n_jobs=-1)
        command = [
            "eeg",
            "features",
            self.eeg.recordings,
            "--family",
            "none",
            "--out",
            self.new("eeg.parquet"),
        ]
        yield "EEG features", lambda: extract, command, "an MNE loop", lambda: self.mne_loop
        yield "training", fit(self.net), None, "MLPClassifier", fit(self.mlp)
        for name in STRATEGIES:
            search = evosift.EvolvedClassifier(strategy=name, random_state=0, n_jobs=-1, **STUDY)
            yield f"strategy {name}", fit(search), None, "as many MLPs", self.plain_search
        for name in DEFAULT_MEASURES:
            peer = name if name in ("lime", "shap") else "permutation_importance"
            yield f"measure {name}", partial(self.measure, name), None, peer, getattr(self, peer)
        study = partial(evosift.study, self.frame, "y", **STUDY)
        bare = partial(study, rank_inputs=False)
        command = [*self.running, "--out", self.new()]
        yield "evidence", lambda: study, command, "the study without it", lambda: bare
        report = lambda: partial(write_report, result(), self.new())  # noqa: E731
        yield "report", report, ["report", self.run], "as many line plots", lambda: self.line_plots
        predict = lambda: partial(result().predict, self.frame)  # noqa: E731
        command = ["predict", self.run, self.csv, "--out", self.new("predictions.csv")]
        yield "prediction", predict, command, "eight MLPs", self.mlp_prediction

    def mne_loop(self):
        for path in self.eeg.recordings.iterdir():
            raw = mne.io.read_raw(path, preload=True)
            epochs = mne.make_fixed_length_epochs(raw, 2.0, preload=True)
            power = epochs.compute_psd("welch", n_fft=len(epochs.times))
            for band in [(1, 4), (4, 8), (8, 13), (13, 30), (30, 45)]:
                power.get_data(fmin=band[0], fmax=band[1]).sum(axis=-1)

    def plain_search(self):
        """Cross-validate one MLP on every core, and count that for each candidate."""
        once = partial(cross_val_score, self.mlp, self.X, self.y, cv=5, n_jobs=-1)
        once()
        return once, CANDIDATES

    def measure(self, name):
        rows = slice(EXPLAINED if name in ("lime", "shap") else None)
        options = {"n_permutations": 1} if name == "shap" else {}
        model, X, y = self.net.fit(self.X, self.y), self.X[rows], self.y[rows]
        return partial(evosift.importance, model, X, y, name, background=self.X, **options)

    def lime(self):
        explainer, model = LimeTabularExplainer(self.X), self.mlp.fit(self.X, self.y)
        one = partial(explainer.explain_instance, self.X[0], model.predict_proba)
        return one, EXPLAINED

    def shap(self):
        model, rows = self.mlp.fit(self.X, self.y), self.X[:THEIR_EXPLAINED]
        explainer = shap.PermutationExplainer(lambda X: model.predict_proba(X)[:, 1], self.X[:100])
        some = partial(explainer, rows, max_evals=2 * self.X.shape[1] + 1, silent=True)
        some()
        return some, EXPLAINED / THEIR_EXPLAINED

    def permutation_importance(self):
        model = self.mlp.fit(self.X, self.y)
        return partial(permutation_importance, model, self.X, self.y, scoring="neg_log_loss")

    def line_plots(self):
        for _ in (self.run / "figures").glob("*.png"):
            figure = Figure((4.5, 3.2), layout="constrained")
            figure.subplots().plot(self.X[:50, 0])
            figure.savefig(self.folder / "line.png", dpi=300)
            figure.savefig(self.folder / "line.svg")

    def mlp_prediction(self):
        return partial(self.mlp.fit(self.X, self.y).predict_proba, self.X), 8


_inherited = []  # by the forked process, since these functions cannot be pickled


def _time_inherited():
    work = _inherited[-1]()
    work, factor = work if isinstance(work, tuple) else (work, 1)
    cold = machine.best_seconds(work, 1)
    warm = machine.best_seconds(work, 1 if cold > 0.3 else 5) if cold < 3 else cold
    get_reusable_executor().shutdown()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * machine.MB_OF_MAXRSS
    return cold * factor, warm * factor, peak


@cache
def forked(prepare):
    _inherited.append(prepare)
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as process:
        return process.submit(_time_inherited).result()


def table(bench, words):
    print("| Feature | Cold s | Warm s | MB | Command s | MB | Peer | Warm s | MB | Ratio |")
    for name, ours, command, peer, theirs in bench.features():
        if words and not any(word in name for word in words):
            continue
        (cold, warm, peak), (_, their_warm, their_peak) = forked(ours), forked(theirs)
        cost = command and machine.command_cost(*command)
        print(
            f"| {name} | {cold:.3g} | {warm:.3g} | {peak:.0f} |",
            f"{cost.seconds:.1f} | {cost.peak_mb:.0f} |" if cost else "| |",
            f"{peer} | {their_warm:.3g} | {their_peak:.0f} | {their_warm / warm:.3g} |",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--size", choices=SIZES)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    mne.set_log_level("ERROR")
    machine.describe()
    print(f"--help: {min(machine.command_cost('--help').seconds for _ in range(3)):.2f} s")
    for size in [options.size] if options.size else SIZES:
        with TemporaryDirectory() as folder:
            bench = Bench(Path(folder), *SIZES[size])
            if size == "small":
                uncached = {"NUMBA_CACHE_DIR": str(bench.new())}
                first, later = (
                    machine.command_cost(*bench.running, "--out", bench.new(), **uncached).seconds
                    for _ in range(2)
                )
                print(f"The first run compiles for {first - later:.1f} s.")
            print("\n{}: {:,} rows, {} inputs, {} recordings".format(size, *SIZES[size]))
            table(bench, options.words)


if __name__ == "__main__":
    main()
