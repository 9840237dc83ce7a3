import io

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from search.planted import linear_problem
from sklearn.linear_model import Ridge

from evosift import EvolvedSelector, EvosiftError, plot_allele_frequencies, plot_fitness


def drawn(plot, table):
    before = pyplot.get_fignums()
    ax = plot(table, ax=Figure().subplots())
    ax.figure.savefig(io.BytesIO(), format="svg")
    assert pyplot.get_fignums() == before
    return ax


def test_the_best_line_is_the_running_maximum_and_hidden_candidates_are_counted():
    fitness = [0.1, 0.5, np.nan, np.nan, 0.4, -1e9, 0.7, 0.6]
    ax = drawn(plot_fitness, pd.DataFrame({"generation": np.arange(8) // 2, "fitness": fitness}))
    assert list(ax.lines[-1].get_ydata()) == [0.5, 0.5, 0.5, 0.7]
    assert 0 < ax.get_ylim()[0] < 0.1
    assert "2 stopped early or failed, 1 below the axis" in ax.get_xlabel()


def test_many_inputs_show_the_lasting_ones_and_pool_the_rest():
    shares = pd.DataFrame(np.ones((3, 20_000)) * [[1], [0.5], [0]]).add_prefix("g").assign(g777=1.0)
    ax = drawn(plot_allele_frequencies, shares)
    labels = [label.get_text() for label in ax.get_yticklabels()]
    assert (len(labels), labels[0], labels[-1]) == (26, "g777", "mean of 19,975 others")
    assert ax.images[0].get_array()[[0, -1]].tolist() == [[1, 1, 1], [1, 0.5, 0]]


def test_names_are_never_read_as_mathematics():
    names = [r"$\nonsense{$", "<script>", "=1+1"]
    ax = drawn(plot_allele_frequencies, pd.DataFrame([[1, 0.5, 0]], columns=names))
    assert [label.get_text() for label in ax.get_yticklabels()] == names


@pytest.mark.parametrize("plot", [plot_fitness, plot_allele_frequencies])
def test_an_estimator_can_be_drawn_once_it_is_fitted(plot):
    selector = EvolvedSelector(Ridge(), n_candidates=1)
    with pytest.raises(EvosiftError, match="Give a fitted estimator"):
        plot(selector)
    assert drawn(plot, selector.fit(*linear_problem())).has_data()
