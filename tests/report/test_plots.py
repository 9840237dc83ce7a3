import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import evosift
from evosift import plots

FOR_REGRESSION = {"predictions", "residuals"}


@pytest.fixture
def ax():
    return Figure().subplots()


def names_down(ax):
    return [text.get_text() for text in ax.get_yticklabels()]


@pytest.mark.parametrize("name", sorted({*plots.__all__} - {"scalp"}))
def test_each_figure_draws_into_the_given_axes(name, patients, noise, ax):
    result = noise if name in FOR_REGRESSION else patients
    assert result.plot(name, ax=ax) is ax
    assert ax.has_data()


def test_a_scalp_map_draws_into_the_given_axes(patients, ax):
    assert plots.scalp(patients, features="alpha", ax=ax) is ax.figure
    assert "C3" in [text.get_text() for text in ax.texts]


def test_a_figure_of_its_own_is_known_to_pyplot(patients):
    figure = plots.roc(patients).figure
    assert pyplot.fignum_exists(figure.number)
    pyplot.close(figure)


def test_scores_are_drawn_beside_their_own_names(patients, ax):
    plots.scores(patients, ax=ax)
    dots = [line.get_xydata()[0] for line in ax.lines if line.get_marker() == "o"]
    drawn = {names_down(ax)[int(row)]: value for value, row in dots}
    assert drawn["Evolved model"] == patients.score["value"]
    assert drawn["Gradient boosting"] == patients.summary["baselines"]["boosting"]["value"]


def test_confusion_has_true_classes_in_rows(patients, ax):
    shares = plots.confusion(patients, ax=ax).images[0].get_array()
    assert names_down(ax) == ["control", "patient"]
    assert shares[1, 1] == pytest.approx(patients.score["sensitivity"])
    assert shares[0, 1] == pytest.approx(1 - patients.score["specificity"])


def test_the_planted_input_leads_and_raises_the_probability(patients, ax):
    assert names_down(plots.importance(patients, ax=ax))[0] == "C3_alpha"
    curve = plots.effect(patients, "C3_alpha", ax=Figure().subplots()).lines[0].get_ydata()
    assert curve[-1] > curve[0] + 0.3


def test_residuals_are_observed_less_predicted(noise, ax):
    predicted, residual = plots.residuals(noise, ax=ax).lines[0].get_data()
    assert np.allclose(predicted + residual, noise.tables["held_out"]["observed"])


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda result: result.plot("rock"), "Did you mean 'roc'"),
        (lambda result: plots.residuals(result), "for regression"),
        (lambda result: plots.effect(result, "C3_alfa"), "Did you mean 'C3_alpha'"),
        (lambda result: plots.importance(result, "shapp"), "Did you mean 'shap'"),
        (lambda result: plots.roc(result.summary), "needs the Result"),
    ],
)
def test_mistakes_are_named(patients, draw, message):
    with pytest.raises(evosift.EvosiftError, match=message):
        draw(patients)


def test_a_figure_that_does_not_apply_says_so(noise):
    with pytest.raises(evosift.EvosiftError, match="'roc'"):
        plots.roc(noise)
