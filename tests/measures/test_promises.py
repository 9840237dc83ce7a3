"""What holds for every measure, on awkward inputs."""

from dataclasses import replace

import numpy as np
import pytest
from measures.made_up import CONSTANT, EMPTY, UNUSED, messy_ensemble, plain_network

from evosift.errors import EvosiftError, EvosiftWarning
from evosift.measures import DEFAULT_MEASURES, explain_rows, rank_key, score_inputs
from evosift.workers import Workers


@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("measure", DEFAULT_MEASURES)
@pytest.mark.filterwarnings("error")
def test_finite_scores_and_zero_for_what_cannot_matter(measure, n_classes):
    model, data = messy_ensemble(n_classes)
    rows = data.take(np.arange(20))
    scores = score_inputs(measure, model, rows, data, seed=0)
    assert np.isfinite(scores).all()
    assert np.flatnonzero(scores == 0).tolist() == [CONSTANT, EMPTY, UNUSED]
    with Workers(3) as workers:
        threaded = score_inputs(measure, model, rows, data, seed=0, workers=workers)
    assert np.array_equal(threaded, scores)
    tied = score_inputs(measure, model, rows, data, seed=0, ties=[[7, 0], [UNUSED], [9]])
    assert (tied != 0).tolist() == [True, False, True]


@pytest.mark.parametrize("n_classes", [0, 3])
@pytest.mark.parametrize(
    ("measure", "options"), [("shap", {}), ("lime", {}), ("lime", {"bins": False})]
)
def test_a_row_is_explained_the_same_in_any_company(measure, options, n_classes):
    model, data = messy_ensemble(n_classes)
    together = explain_rows(measure, model, data.values[:19], data, seed=3, **options)
    alone = explain_rows(measure, model, data.values[14:15], data, seed=3, **options)
    assert np.array_equal(alone[0], together[14])


def test_magnitudes_sum_to_one():
    model, data = messy_ensemble(3)
    assert score_inputs("magnitude", model, data, data, seed=0).sum() == pytest.approx(1)


def test_olden_ranks_by_size_and_permutation_by_sign():
    scores = np.array([-2.0, 1.0])
    assert rank_key("olden", scores).argmax() == 0
    assert rank_key("permutation", scores).argmax() == 1


@pytest.mark.parametrize("measure", [m for m in DEFAULT_MEASURES if "angle" not in m])
def test_a_driver_is_found_among_thousands(measure):
    model, data = plain_network(0, 3000, 24)
    model.ensemble.networks[0].hidden_weights[1234] *= 60
    data = replace(data, truth=model.predict(data.values))
    options = {"n_samples": 500} if measure == "lime" else {}
    scores = score_inputs(measure, model, data.take(np.arange(8)), data, seed=0, **options)
    assert rank_key(measure, scores).argmax() == 1234


@pytest.mark.parametrize("bins", [True, False])
def test_a_kernel_that_leaves_only_the_row_is_refused(bins):
    model, data = plain_network(2, 192, 50)
    with pytest.raises(EvosiftError, match="nearly all the weight"):
        explain_rows("lime", model, data.values[:1], data, seed=0, bins=bins, kernel_width=0.25)


def test_a_row_beyond_all_samples_is_warned_of():
    model, data = plain_network(2, 5, 50)
    with pytest.warns(EvosiftWarning, match="too far from 1 row"):
        found = explain_rows(
            "lime", model, data.values[:2] + np.c_[[0, 99]], data, seed=0, bins=False
        )
    assert np.isfinite(found).all()
