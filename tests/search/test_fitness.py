import pickle

import numpy as np
import pytest
from sklearn import metrics as reference

from evosift import EvolvedClassifier, EvosiftError
from evosift.search.fitness import net_fitness, parse_fitness
from evosift.search.strategies import STRATEGIES
from evosift.tasks import task_of

TWO, THREE, NUMBER = task_of("y", ("well", "ill")), task_of("y", (1, 2, 3)), task_of("y")
RNG = np.random.default_rng(0)
TRUTH, WEIGHTS = RNG.integers(2, size=80), RNG.uniform(0.5, 2, 80)
RISK = 0.3 * TRUTH + 0.7 * RNG.random(80)
PREDICTED, DECIDED = np.column_stack([1 - RISK, RISK]), RISK > 0.5


def value(wanted, target=TWO, truth=TRUTH, predicted=PREDICTED, size=1):
    fitness, scorers = pickle.loads(pickle.dumps(net_fitness(wanted, target)))
    scores = {name: scorer(truth, predicted, WEIGHTS) for name, scorer in scorers.items()}
    return fitness(scores, size, 192)


def test_ga2s_fitness_is_one_less_equation_9():
    error = 1 - reference.accuracy_score(TRUTH, DECIDED, sample_weight=WEIGHTS)
    auc = reference.roc_auc_score(TRUTH, RISK, sample_weight=WEIGHTS)
    cost = 0.5 * error + 0.5 * (1 - auc) + 0.3 * 56 / 192
    assert value(STRATEGIES["ga2"].fitness["classification"], size=56) == pytest.approx(1 - cost)


def test_false_positives_and_negatives_have_their_own_costs():
    table = reference.confusion_matrix(TRUTH, DECIDED, sample_weight=WEIGHTS, normalize="all")
    costs = "false_positives=-1, false-negatives=-5"
    assert value(costs) == pytest.approx(-table[0, 1] - 5 * table[1, 0])


@pytest.mark.parametrize(
    "wanted, score, given",
    [
        ("f1", reference.f1_score, DECIDED),
        ("roc_auc", reference.roc_auc_score, RISK),
        ("AUC", reference.roc_auc_score, RISK),
        (reference.make_scorer(reference.f1_score, pos_label="ill"), reference.f1_score, DECIDED),
        (reference.get_scorer("roc_auc"), reference.roc_auc_score, RISK),
    ],
)
def test_scorers_are_about_the_positive_class(wanted, score, given):
    assert value(wanted) == pytest.approx(score(TRUTH, given, sample_weight=WEIGHTS))


def test_regression_terms():
    truth, options = TRUTH.astype(float), {"sample_weight": WEIGHTS}
    assert value("loss,r2=2,neg_mean_absolute_error", NUMBER, truth, RISK) == pytest.approx(
        2 * reference.r2_score(truth, RISK, **options)
        - reference.mean_squared_error(truth, RISK, **options)
        - reference.mean_absolute_error(truth, RISK, **options)
    )


def test_a_fold_of_one_class_still_tells_candidates_apart():
    ill = np.ones(80, int)
    assert value("auc", truth=ill, predicted=np.tile([0.2, 0.8], (80, 1))) == pytest.approx(0.8)


def test_the_command_lines_spelling():
    assert parse_fitness("accuracy=1, AUC = 1,size=-0.3,") == {
        "accuracy": 1,
        "auc": 1,
        "size": -0.3,
    }


@pytest.mark.parametrize(
    "wanted, target, message",
    [
        ("acuracy", TWO, "Did you mean 'accuracy'"),
        ("auc=high", TWO, "Cannot read 'auc=high'"),
        ("auc,auc=2", TWO, "twice"),
        ("auc,size=0.3", TWO, "Write size=-0.3"),
        ({"auc": -1}, TWO, "Write auc=1"),
        ({"auc": float("nan")}, TWO, "must be a number"),
        ("size", TWO, "no weight to prediction"),
        ("auc", NUMBER, "'y' is a number"),
        ("false_positives", THREE, "has 3 classes"),
        ("f1", THREE, "'f1' cannot score"),
        (reference.f1_score, TWO, "make_scorer"),
        (3, TWO, "not 3"),
    ],
)
def test_mistakes_are_named(wanted, target, message):
    with pytest.raises(ValueError, match=message) as caught:
        net_fitness(wanted, target)
    assert isinstance(caught.value, EvosiftError)


def test_costs_steer_the_search():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 2))
    y = X[:, 0] + rng.normal(size=200) > 0.8

    def flagged(costs):
        model = EvolvedClassifier(strategy="ea1", n_candidates=24, fitness=costs, random_state=0)
        return model.fit(X, y).predict(X).mean()

    assert flagged("false_negatives=-20,false_positives") > 0.1 + flagged(
        "false_negatives,false_positives=-20"
    )
