import numpy as np
import pytest

from evosift import EvosiftError
from evosift.config import SearchConfig
from evosift.search.space import SearchSpace, space_for
from evosift.search.strategies import strategy_named


def on(mask):
    return np.flatnonzero(mask).tolist()


def test_every_way_to_make_a_mask_obeys_the_rules():
    rng = np.random.default_rng(0)
    for _ in range(150):
        count = int(rng.integers(1, 14))
        ties = [rng.choice(count, rng.integers(1, 4)).tolist() for _ in range(rng.integers(4))]
        forced = rng.choice(count, rng.integers(3)).tolist()
        try:
            space = SearchSpace(count, {}, forced, ties, int(rng.integers(1, count + 2)))
        except EvosiftError:
            continue
        for mask in (
            space.best_mask(rng.random(count), int(rng.integers(count + 2))),
            space.mask_around(rng.random(count) < rng.random()),
            space.mask_of(rng.random(space.n_loci) < rng.random(), rng),
        ):
            assert 1 <= mask.sum() <= space.cap and mask[forced].all()
            assert all(len(set(mask[tie])) == 1 for tie in ties)


def test_the_best_mask_takes_the_highest_merits():
    merits = np.array([0.1, 0.9, 0.0, 0.5, 0.7])
    assert on(SearchSpace(5).best_mask(merits, 2)) == [1, 4]
    assert on(SearchSpace(5, always_keep=[2]).best_mask(merits, 2)) == [1, 2]
    assert on(SearchSpace(5, ties=[[0, 1]]).best_mask(merits, 4)) == [0, 1, 3, 4]


def test_overlapping_ties_become_one():
    space = SearchSpace(5, ties=[[0, 1], [3, 1]])
    assert space.n_loci == 3
    assert on(space.mask_around(np.arange(5) == 3)) == [0, 1, 3]


def test_legal_bits_are_left_as_they_are():
    bits = np.array([True, False, True])
    assert on(SearchSpace(3).mask_of(bits, np.random.default_rng(0))) == [0, 2]


def test_a_configuration_finds_inputs_by_name_or_position():
    config = SearchConfig(always_keep=["age", 2], starts=[{"features": ["dose"]}]).check()
    assert on(space_for(config, ["age", "dose", "sex", "site"]).proposals[0][0]) == [0, 1, 2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"always_keep": ["a", "b"], "max_features": 1}, "room for 2"),
        ({"feature_groups": [["a", "b", "dose"]], "max_features": 2}, "room for 3"),
        ({"always_keep": ["doze"]}, "Did you mean 'dose'"),
        ({"always_keep": [3]}, "no input number 3"),
        ({"always_keep": [False, False, True]}, "not as a mask"),
        ({"feature_groups": ["a", "b"]}, "list of lists"),
        ({"feature_groups": [0, 0, 1]}, "list of lists"),
        ({"starts": [{"depth": 2}]}, "depth"),
        ({"n_candidates": 0}, "n_candidates"),
        ({"strategy": "guded"}, "Did you mean 'guided'"),
    ],
)
def test_impossible_rules_are_explained(options, message):
    with pytest.raises(EvosiftError, match=message):
        config = SearchConfig(**options).check()
        strategy_named(config.strategy)
        space_for(config, ["a", "b", "dose"])
