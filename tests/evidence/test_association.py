import numpy as np
import pandas as pd
import pytest
from mistakes import noise, screened
from scipy import stats

from evosift.evidence.association import association


def associate(frame, known=(), **options):
    record, tables = association(screened(frame, **options).data, known, 0)
    return record, tables["association"].set_index("input")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_two_classes_agree_with_mann_whitney(rng):
    y = rng.permutation(70) < 25
    frame = noise(rng, 70, 8).round(1) + np.outer(y, np.linspace(-1, 1, 8)).round(1)
    table = associate(frame.assign(y=y))[1].loc[frame.columns]
    expected = stats.mannwhitneyu(frame[y], frame[~y], use_continuity=False).pvalue
    np.testing.assert_allclose(table["p"], expected, rtol=1e-3)
    np.testing.assert_allclose(table["q"], stats.false_discovery_control(expected), rtol=1e-3)
    np.testing.assert_allclose(
        table["effect"], frame.corrwith(pd.Series(y), method="spearman"), atol=1e-5
    )
    assert table["direction"].iloc[0].startswith("lower")
    assert table["direction"].iloc[-1].startswith("higher")


def test_several_classes_agree_with_kruskal_wallis_and_chi_square(rng):
    y = np.arange(90) % 3
    kind = np.where(rng.random(90) < 0.3, y, rng.integers(4, size=90))
    frame = pd.DataFrame({"x": rng.normal(size=90) + (y == 1), "kind": np.array([*"abcd"])[kind]})
    table = associate(frame.assign(y=np.array([*"uvw"])[y]))[1]
    by_class = stats.kruskal(*(frame.x[y == k] for k in range(3)))
    pearson = stats.chi2_contingency(pd.crosstab(kind, y)).statistic
    assert table["p"]["x"] == pytest.approx(by_class.pvalue, rel=1e-3)
    assert table["p"]["kind"] == pytest.approx(stats.chi2.sf(pearson * 89 / 90, 6), rel=1e-3)
    assert table["direction"]["x"] == "higher in v"


def test_pairs_agree_with_wilcoxon_on_their_ranks(rng):
    who, y = np.divmod(np.arange(60), 2)
    frame = noise(rng, 60, 3) + 3 * rng.normal(size=(30, 3))[who] + np.outer(y, [1.2, 0, 0.4])
    table = associate(frame.assign(subject=who, y=y), group="subject")[1].loc[frame.columns]
    changes = np.diff(frame.rank().to_numpy().reshape(30, 2, 3), axis=1)[:, 0]
    expected = stats.wilcoxon(changes, zero_method="pratt", method="asymptotic").pvalue
    np.testing.assert_allclose(np.log(table["p"]), np.log(expected), rtol=0.1, atol=0.05)


def test_family_wise_p_agrees_with_mnes_max_t(rng):
    from mne.stats import permutation_t_test

    who, y = np.divmod(np.arange(80), 2)
    frame = noise(rng, 80, 30) + np.outer(y * 0.9, np.arange(30) == 0)
    table = associate(frame.assign(subject=who, y=y), group="subject")[1]
    changes = np.diff(frame.rank().to_numpy().reshape(40, 2, 30), axis=1)[:, 0]
    signed = np.sign(changes) * stats.rankdata(np.abs(changes), axis=0)
    expected = permutation_t_test(signed, 5000, verbose=False)[1]
    assert table["p_adjusted"].iloc[0] == pytest.approx(expected.min(), abs=0.025)


def test_gaps_that_go_with_the_outcome_are_found(rng):
    y = np.arange(120) % 2
    frame = noise(rng, 120, 4).assign(y=y)
    frame.loc[rng.random(120) < 0.05 + 0.45 * y, "m2"] = np.nan
    (found,) = associate(frame)[0]["inputs"]
    assert (found["input"], found["direction"]) == ("m2", "more often missing where y is 1")


def test_a_site_or_a_known_predictor_explains_an_association_away(rng):
    lab = np.arange(150) % 3
    frame = noise(rng, 150, 4).assign(lab=lab, y=2 * lab + rng.normal(size=150))
    frame["m0"] += lab
    frame["m1"] += frame.y - 2 * lab
    assert associate(frame)[1]["p_adjusted"]["m0"] < 0.01
    for record, table in (associate(frame, site="lab"), associate(frame, known=[4])):
        assert [each["input"] for each in record["inputs"]] == ["m1"]
        assert table["p"]["m0"] > 0.05


def test_people_are_counted_and_not_their_rows():
    alarms = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        y = np.arange(18) % 3 == 0
        who = np.repeat(np.arange(18), np.where(y, 2, 10))
        frame = np.exp(noise(rng, len(who), 6)) + rng.normal(size=(18, 6))[who]
        alarms += associate(frame.assign(subject=who, y=y[who]), group="subject")[0]["p"] <= 0.05
    assert alarms <= 5


def test_random_walks_are_seldom_associated():
    alarms = 0
    for seed in range(20):
        walks = noise(np.random.default_rng(seed), 200, 6).cumsum().rename(columns={"m0": "y"})
        record = associate(walks.assign(day=np.arange(200) * 1.5), order="day")[0]
        alarms += record["p"] <= 0.05
    assert alarms <= 3
    assert not record["exact"]
