"""Score each family of EEG features alone, beside pyRiemann's tangent space.

    pip install pyriemann
    python benchmarks/eeg_families.py [--data FOLDER] [--extreme none] [--differences keep] [--oas]

The data is the ADHD study of Nasrabadi et al. 2020. Each person is one row, the model is ridge
regression, and the score is the AUC over ten repeats of five folds. pyRiemann gets the same folds
and the same windows, and fits its reference point on the training people.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.io
import scipy.signal
from pyriemann.estimation import Covariances, Shrinkage
from pyriemann.tangentspace import TangentSpace
from sklearn.impute import SimpleImputer
from sklearn.linear_model import RidgeCV
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from evosift import eeg
from evosift.eeg.settings import FAMILIES, STANDARD_BANDS
from evosift.tables.provenance import read_provenance

RATE, WINDOW = 128, 256

type Inputs = Callable[[np.ndarray], np.ndarray]
"""From the training people to everyone's inputs."""


def score(inputs: Inputs, truth: np.ndarray, scaled: bool = True) -> str:
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=10, random_state=0).split(truth, truth)
    predicted = np.zeros((10, len(truth)))
    for at, (train, test) in enumerate(folds):
        values = inputs(train)
        ridge = RidgeCV(np.logspace(-2, 5, 15))
        model = make_pipeline(
            SimpleImputer(keep_empty_features=True), StandardScaler(with_std=scaled), ridge
        )
        predicted[at // 5, test] = model.fit(values[train], truth[train]).predict(values[test])
    areas = [roc_auc_score(truth, each) for each in predicted]
    return f"{np.mean(areas):.3f} ± {np.std(areas):.3f}"


def covariances(path: Path, starts: np.ndarray, average: bool, oas: bool) -> np.ndarray:
    """Return pyRiemann's covariance in each band, over the windows that evosift kept."""
    signals = scipy.io.loadmat(path)[path.stem].T.astype(float)
    signals = signals - average * signals.mean(axis=0)
    samples = ((starts * RATE).astype(int)[:, None] + np.arange(WINDOW)).ravel()
    filters = (
        scipy.signal.butter(4, b, "band", fs=RATE, output="sos") for b in STANDARD_BANDS.values()
    )
    bands = [scipy.signal.sosfiltfilt(each, signals)[:, samples] for each in filters]
    if oas:
        return Covariances("oas").transform(np.array(bands))
    return Shrinkage(0.001).fit_transform(Covariances().transform(np.array(bands)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data/recordings/adhd"))
    parser.add_argument("--extreme")
    parser.add_argument("--differences")
    parser.add_argument("--oas", action="store_true", help="pyRiemann's shrinkage, not 0.1%%")
    options = parser.parse_args()
    table = eeg.features(
        options.data,
        pattern="{diagnosis}/{subject}.mat",
        rate=RATE,
        channel_names=next(options.data.glob("*.ced")),
        families=FAMILIES,
        ratios="theta/beta",
        extreme=options.extreme,
        differences=options.differences,
    )
    print(table.attrs["summary"])
    people = table.groupby("recording")
    truth = (people["diagnosis"].first() == "ADHD").to_numpy(int)
    family = eeg.parse_columns(table.columns)["family"]
    measures = table[read_provenance(table).measures].select_dtypes("number")
    tables = {name: table[columns] for name, columns in family.groupby(family).groups.items()}
    tables |= {name: np.log(tables[name]) for name in ("power", "ratio")}
    tables |= {"recording measures": measures, "hum": table[["recording_hum"]]}
    scores = {}
    for name, columns in tables.items():
        means = columns.groupby(table["recording"]).mean().to_numpy(float)
        scores[name] = [score(lambda _, x=means: x, truth, scaled) for scaled in (True, False)]
    average = "reference" in read_provenance(table).recipe
    matrices = np.array(
        [
            covariances(next(options.data.rglob(name)), starts.to_numpy(), average, options.oas)
            for name, starts in people["start"]
        ]
    ).swapaxes(0, 1)
    known: dict[bytes, np.ndarray] = {}

    def tangent(train: np.ndarray) -> np.ndarray:
        if train.tobytes() not in known:
            spaces = [TangentSpace().fit(band[train]).transform(band) for band in matrices]
            known[train.tobytes()] = np.hstack(spaces)
        return known[train.tobytes()]

    scores["pyRiemann's tangent space"] = [score(tangent, truth, each) for each in (True, False)]
    print(pd.DataFrame(scores, ["standardised", "as they are"]).T)


if __name__ == "__main__":
    main()
