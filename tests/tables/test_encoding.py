import numpy as np
import pytest
from scipy import stats

from evosift.tables.encoding import LEVEL, MAX_LEVELS, MISSING, TAIL, VIEWS, Encoding
from evosift.tables.schema import UNSEEN_LEVEL

pytestmark = pytest.mark.filterwarnings("error")
NORMAL = np.random.default_rng(0).normal(size=500)


def fit(column, category=False):
    return Encoding.fit(np.asarray(column, float)[:, None], np.array([category]))


def seen(encoding, column, view="even"):
    return encoding.transform(np.asarray(column, float)[:, None])[:, encoding.view(view)]


@pytest.mark.parametrize(
    ("offset", "unit"), [(0, 1), (1.7e12, 1), (0, 1e-200), (0, 1e200), (-5e8, 1e-3)]
)
def test_origin_and_unit_do_not_matter(offset, unit):
    for shape in (NORMAL, np.exp(NORMAL)):
        column = offset + unit * shape
        for view in VIEWS:
            wanted = seen(fit(shape), shape, view)
            np.testing.assert_allclose(seen(fit(column), column, view), wanted, atol=0.01)


def test_a_bell_shaped_number_is_standardised():
    encoded = seen(fit(5 + 3 * NORMAL), 5 + 3 * NORMAL)[:, 0]
    within = np.abs(NORMAL) < TAIL
    np.testing.assert_allclose(encoded[within], stats.zscore(NORMAL)[within], atol=0.12)


@pytest.mark.parametrize("sign", [1, -1])
def test_skew_is_evened_out_and_order_is_kept(sign):
    column = sign * np.exp(1.5 * NORMAL)
    encoding = fit(column)
    even = seen(encoding, column)[:, 0]
    assert abs(stats.skew(even)) < 0.4 < 2 < abs(stats.skew(seen(encoding, column, "plain")[:, 0]))
    assert sign * np.corrcoef(even, NORMAL)[0, 1] > 0.98
    assert (np.diff(even[np.argsort(column)]) >= 0).all()


def test_wild_values_neither_flatten_the_rest_nor_explode():
    column = np.append(NORMAL, [1e9, -1e12])
    encoding = fit(column)
    assert seen(encoding, NORMAL).std() == pytest.approx(1, abs=0.1)
    far = seen(encoding, [4, 10, 1e3, 1e9, 1e308])[:, 0]
    assert (np.diff(far) > 0).all() and far.max() < 15
    tails = np.random.default_rng(0).standard_cauchy(500)
    assert np.abs(seen(fit(tails), tails)).max() < 7


def test_a_missing_number_is_average_and_flagged():
    column = np.where(np.arange(500) % 5, NORMAL + 50, np.nan)
    encoded = seen(fit(column), [np.nan, np.nanmean(column)])
    np.testing.assert_allclose(encoded, [[0, 0.8], [0, -0.2]], atol=0.03)
    assert seen(fit(NORMAL), [np.nan]).tolist() == [[0]]


@pytest.mark.parametrize("category", [False, True])
@pytest.mark.parametrize("value", [0, 3, np.nan])
def test_a_constant_or_empty_input_stays_silent_whatever_comes_later(value, category):
    encoding = fit([value] * 100, category)
    for view in VIEWS:
        assert seen(encoding, [0, 1, 3, 1e308, np.nan], view).tolist() == [[0]] * 5


def test_levels_are_distinct_and_an_unseen_one_is_average():
    encoding = fit(np.arange(90) % 3, category=True)
    encoded = seen(encoding, [0, 1, 2, UNSEEN_LEVEL, np.nan])
    assert encoded[:3].argmax(axis=1).tolist() == [0, 1, 2]
    assert not encoded[3:].any()
    assert encoded[:3].var(axis=0).sum() == pytest.approx(1)


def test_levels_that_only_held_out_rows_have_get_no_column():
    encoded = seen(fit([1, 2, 4] * 20, category=True), [0, 3])
    assert encoded.shape == (2, 3) and (encoded == encoded[0, 0]).all()


def test_only_the_commonest_levels_get_columns():
    encoding = fit([*range(500), *[499] * 9, np.nan], category=True)
    levels = encoding.columns[encoding.columns["kind"] == LEVEL]
    assert len(levels) == MAX_LEVELS and 499 in levels["origin"]
    assert encoding.columns["kind"][-1] == MISSING


def test_ramps_let_a_linear_model_bend():
    def unexplained(view):
        table = np.column_stack([seen(fit(NORMAL), NORMAL, view), np.ones(500)])
        bent = np.abs(NORMAL)
        return (table @ np.linalg.lstsq(table, bent)[0] - bent).var() / bent.var()

    assert unexplained("steps") < 0.03 and unexplained("even") > 0.9


def test_a_rare_flag_in_a_long_table_is_not_lost():
    flags = np.zeros((40_000, 12))
    for column in range(12):
        flags[3000 * column : 3000 * column + 8, column] = 1
    encoding = Encoding.fit(flags, np.zeros(12, bool))
    encoded = encoding.transform(flags)[:, encoding.view("plain")]
    assert (encoded.max(axis=0) > 1).all()


@pytest.mark.parametrize("rows", [1, 2, 19, 200])
def test_any_table_gives_finite_columns_and_rows_are_encoded_alone(rows):
    rng = np.random.default_rng(rows)
    shapes = [rng.normal(size=rows + 30), rng.pareto(0.5, rows + 30), rng.poisson(0.2, rows + 30)]
    values = np.column_stack([*shapes, rng.integers(5, size=rows + 30)]).astype(float)
    values[rng.random(values.shape) < 0.2] = np.nan
    encoding = Encoding.fit(values[:rows], np.array([False, False, False, True]))
    recipe, table = encoding.columns.copy(), encoding.transform(values)
    assert np.isfinite(table).all() and table.dtype == np.float32
    assert np.array_equal(table, np.vstack([encoding.transform(row[None]) for row in values]))
    assert np.array_equal(recipe, encoding.columns)
    assert (np.diff(encoding.owners) >= 0).all()
    assert all(set(encoding.owners[encoding.view(view)]) == {0, 1, 2, 3} for view in VIEWS)


def test_a_linear_encoding_is_min_max_scaling():
    encoding = Encoding.linear(np.array([2.0, 5.0]), np.array([4.0, 0.0]), fill=0.5)
    assert encoding.transform(np.array([[4, 5], [42, np.nan]])).tolist() == [[0.5, 0], [10, 0.5]]
