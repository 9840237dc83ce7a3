import numpy as np
import pandas as pd
import pytest
from mistakes import screened

from evosift.threats.giveaways import giveaways

rng = np.random.default_rng(0)
N = 300
NOISE, AMOUNT = rng.normal(size=(2, N))
SCORE = np.round(10 + 4 * AMOUNT)
KIND = rng.integers(3, size=N)


def table(target, suspect):
    return pd.DataFrame({"x": NOISE, "suspect": suspect, "y": target})


def hazards(target, suspect):
    return screened(table(target, suspect), allow=["suspect"]).warnings


@pytest.mark.parametrize(
    ("target", "suspect"),
    [
        (AMOUNT, np.exp(-3 * AMOUNT)),
        (AMOUNT, np.where(NOISE > 0, AMOUNT + 0.02 * NOISE, np.nan)),
        (SCORE, SCORE * 2),
        (SCORE > 9, SCORE),
        (AMOUNT > 1.5, AMOUNT),
        (KIND, np.array([5, 1, 3])[KIND] + 0.1 * NOISE),
        (KIND, np.array(["b", "c", "a"])[KIND]),
        (KIND == 1, KIND),
        ([f"c{i % 15}" for i in range(N)], np.arange(N) * 7 % 15),
        (KIND == 1, (KIND == 1) ^ (np.arange(N) < 3)),
        (KIND == 1, np.where(KIND == 1, AMOUNT, np.nan)),
        (KIND, np.where((KIND == 2) & (NOISE < 0.5), np.nan, AMOUNT)),
    ],
)
def test_an_input_that_gives_the_target_away(target, suspect):
    assert any("'suspect'" in text and "'y'" in text for text in hazards(target, suspect))


@pytest.mark.parametrize(
    ("target", "suspect"),
    [
        (AMOUNT, AMOUNT + 0.4 * NOISE),
        (KIND == 1, (KIND == 1) + 0.4 * NOISE),
        (KIND, KIND + 0.35 * NOISE),
        (AMOUNT > 2, NOISE > 2),
        (KIND, np.where(NOISE > 0, np.nan, AMOUNT)),
        (AMOUNT > -2.2, np.where(np.arange(N) < 150, np.nan, KIND)),
    ],
)
def test_a_good_or_useless_input_is_no_hazard(target, suspect):
    assert list(giveaways(screened(table(target, suspect), allow=["*"]).data)) == []


def test_wide_noise_with_a_rare_class_is_no_hazard():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3000))).add_prefix("x")
    frame["y"] = np.arange(30) < 3
    assert screened(frame).threats == []


def test_repeated_rows_are_counted_whatever_their_identifiers():
    frame = pd.DataFrame({"x": NOISE, "gaps": np.where(KIND, np.nan, NOISE), "y": SCORE})
    frame = pd.concat([frame, frame[:7]]).assign(id=np.arange(N + 7))
    (warning,) = screened(frame).warnings
    assert "7 repeated rows" in warning
    assert "data row 301, 302" in warning


def test_rows_that_repeat_by_chance_are_not_called_copies():
    frame = pd.DataFrame(np.random.default_rng(0).integers(3, size=(200, 5)), columns=[*"abcdy"])
    assert frame.duplicated().sum() > 20
    assert screened(frame).warnings == []


def test_na_as_a_class_is_pointed_out():
    (warning,) = hazards(np.array(["case", "control", "NA"])[KIND], AMOUNT)
    assert "'NA' is taken as a class" in warning
