import numpy as np
import pytest
from sklearn.linear_model import Ridge

from evosift.nets.closed_form import LeastSquares, RowSpace, bagged_lasso, ridge


def problem_of(rows, columns):
    rng = np.random.default_rng(0)
    table = rng.normal(size=(rows, columns)).astype(np.float32)
    targets = table[:, :1] - table[:, 1:2] + 0.5 * rng.normal(size=(rows, 1))
    return LeastSquares.of(table, targets, np.ones(rows), np.arange(rows))


@pytest.mark.parametrize("columns", [5, 200])
def test_ridge_and_its_held_out_rows_agree_with_scikit_learn(columns):
    problem = problem_of(40, columns)
    x, y, found = problem.table, problem.targets[:, 0], ridge(problem, 0.5)
    reference = Ridge(0.5 * x.var(axis=0).sum())
    np.testing.assert_allclose(found.weights[:, 0], reference.fit(x, y).coef_, atol=1e-4)
    assert found.held_out[0, 0] == pytest.approx(
        reference.fit(x[1:], y[1:]).predict(x[:1])[0], abs=1e-3
    )


def test_the_bagged_lasso_finds_planted_columns():
    weights = bagged_lasso(problem_of(80, 2000), np.random.default_rng(0))[:, 0]
    assert (weights.argmax(), weights.argmin()) == (0, 1)


def test_weights_on_components_give_the_same_sums_on_columns():
    table = problem_of(30, 400).table
    space = RowSpace.of(table, np.arange(20))
    weights = np.random.default_rng(0).standard_normal((20, 3), np.float32)
    on_columns = space.on_columns(table, weights)
    np.testing.assert_allclose(table @ on_columns, space.components @ weights, atol=1e-3)
