"""The operators, against DEAP's. Random streams differ, so distributions are compared."""

import random
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from evosift.search.genes import Choice
from evosift.search.strategies import operators

tools = pytest.importorskip("deap.tools")
algorithms = pytest.importorskip("deap.algorithms")

DRAWS = 4000
ZEROS, ONES = (False,) * 6, (True,) * 6


@pytest.fixture
def rng():
    state = random.getstate()
    random.seed(0)  # DEAP's random state is global
    yield np.random.default_rng(0)
    random.setstate(state)


def assert_alike(ours, theirs):
    ours, theirs = Counter(ours), Counter(theirs)
    assert ours.keys() == theirs.keys()
    assert stats.chi2_contingency([[c[key] for key in ours] for c in (ours, theirs)]).pvalue > 0.001


@pytest.mark.parametrize("size", [3, 4])
def test_tournament(rng, size):
    fitness = np.array([-3.0, -1.0, -2.0, -1.0])
    people = [SimpleNamespace(at=at, fitness=value) for at, value in enumerate(fitness)]
    theirs = [person.at for person in tools.selTournament(people, DRAWS, size)]
    assert_alike(operators.tournament(fitness, DRAWS, size, rng).tolist(), theirs)


def test_rank_selection_is_roulette_on_ranks(rng):
    fitness, ranks = np.array([-5.0, -np.inf, -0.1, -5.0, -0.2]), [2.5, 1, 5, 2.5, 4]

    class Rank(float):
        values = property(lambda self: (self,))

    people = [SimpleNamespace(at=at, fitness=Rank(rank)) for at, rank in enumerate(ranks)]
    theirs = [person.at for person in tools.selRoulette(people, DRAWS)]
    assert_alike(operators.by_rank(fitness, DRAWS, rng).tolist(), theirs)


@pytest.mark.parametrize(
    "ours, theirs", [(operators.one_point, "cxOnePoint"), (operators.two_point, "cxTwoPoint")]
)
def test_crossover(rng, ours, theirs):
    reference = (getattr(tools, theirs)(list(ZEROS), list(ONES)) for _ in range(DRAWS))
    assert_alike(
        [ours(ZEROS, ONES, rng) for _ in range(DRAWS)], [tuple(map(tuple, p)) for p in reference]
    )


def test_bit_flips(rng):
    bits = (True, False, True)
    theirs = [tuple(tools.mutFlipBit(list(bits), 0.3)[0]) for _ in range(DRAWS)]
    assert_alike([operators.flip_bits(bits, 0.3, rng) for _ in range(DRAWS)], theirs)


def test_neighbours_cross_as_in_the_simple_loop(rng):
    class Individual(list):
        @property
        def fitness(self):
            return SimpleNamespace(values=())

    parents = [(at, at) for at in range(5)]
    toolbox = SimpleNamespace(clone=Individual, mate=tools.cxOnePoint)
    theirs = [tuple(map(tuple, algorithms.varAnd(parents, toolbox, 0.7, 0))) for _ in range(DRAWS)]
    ours = [operators.cross_neighbours(parents, operators.one_point, 0.7, rng) for _ in theirs]
    assert_alike(map(tuple, ours), theirs)


def test_redrawing_changes_at_least_one_gene(rng):
    genes, values = [Choice((0, 1))] * 8 + [Choice((0,))], (0,) * 9
    changed = np.array([operators.redraw(values, genes, 0.1, rng) for _ in range(DRAWS)])
    assert changed.sum(axis=1).min() == 1
    assert changed.sum(axis=1).mean() == pytest.approx(8 * 0.1 + 0.9**8, abs=0.03)


def test_gray_codes_round_trip_and_neighbours_differ_in_one_bit():
    codes = [operators.to_gray(number, 9) for number in range(512)]
    assert [operators.from_gray(code) for code in codes] == list(range(512))
    assert (np.diff(np.array(codes), axis=0).sum(axis=1) == 1).all()
