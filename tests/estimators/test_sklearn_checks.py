from sklearn.utils.estimator_checks import parametrize_with_checks

from evosift import EvolvedClassifier, EvolvedRegressor, NetClassifier, NetRegressor

QUICK = {"optimizer": "adam", "learning_rate": 0.02, "epochs": 60}


def justified_exceptions(estimator):
    if isinstance(estimator, NetClassifier | NetRegressor):
        reason = "float32 sums differ from repeated rows' by more than the check's 1e-7"
    else:
        reason = "repeating rows changes the folds and the encoding's quantiles; weights do not"
    return {"check_sample_weight_equivalence_on_dense_data": reason}


@parametrize_with_checks(
    [
        NetClassifier(**QUICK),
        NetRegressor(**QUICK),
        EvolvedClassifier(n_candidates=2),
        EvolvedRegressor(n_candidates=2),
    ],
    expected_failed_checks=justified_exceptions,
)
def test_estimator_checks(estimator, check):
    check(estimator)
