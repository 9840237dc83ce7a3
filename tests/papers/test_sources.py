"""Each form of Hill's data gives his 192 inputs, split by subject."""

import numpy as np
import pytest
import scipy.io

from evosift.config import StudyConfig
from evosift.studies.papers.sources import read_source, with_papers_roles
from evosift.studies.preparation import prepare


def prepared(path, column_order=None):
    settings = StudyConfig(target="")
    frame = read_source("hill", path, settings, column_order, 1)[0]
    return prepare(frame, with_papers_roles("hill", frame, settings), None)


@pytest.mark.parametrize(
    "path, rows", [("uci_eeg/SMNI_CMI_TRAIN", 600), ("uci_eeg/expected_features.parquet", 1176)]
)
def test_raw_trials_and_their_table(shared_data, path, rows):
    data = prepared(shared_data / path).data
    assert (data.values.shape, data.n_groups, data.task.name) == ((rows, 192), 20, "alcoholic")


def test_his_matlab_file(tmp_path):
    rng, subject, path = np.random.default_rng(0), np.arange(60) // 5, tmp_path / "features.mat"
    labels = {"subjectid": subject, "y_alcoholic": subject % 2, "trialnum": np.arange(60) % 5}
    stimulus = rng.integers(1, 6, 60)
    scipy.io.savemat(path, {"data": rng.random((60, 192)), "y_stimulus": stimulus, **labels})
    data = prepared(path, "by-band").data
    assert (data.values.shape, data.n_groups) == ((60, 192), 12)
    assert data.schema.names[:2] == ["FP1_theta", "FP2_theta"]
