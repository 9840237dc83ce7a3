import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils.estimator_checks import parametrize_with_checks

from evosift import (
    EvolvedClassifier,
    EvolvedRegressor,
    EvolvedSearchCV,
    EvolvedSelector,
    NetClassifier,
    NetRegressor,
)

QUICK = {"optimizer": "adam", "learning_rate": 0.02, "epochs": 60}
BRIEF = {"n_candidates": 1, "cv": 2}


def justified_exceptions(estimator):
    if isinstance(estimator, NetClassifier | NetRegressor):
        reason = "float32 sums differ from repeated rows' by more than the check's 1e-7"
    elif isinstance(estimator, EvolvedClassifier | EvolvedRegressor):
        reason = "repeating rows changes the folds and the encoding's quantiles; weights do not"
    elif isinstance(estimator, EvolvedSelector):
        reason = "transform lets NaN through, as a pipeline's tags do not say that it imputes"
        own = justified_exceptions(EvolvedRegressor()) if estimator.estimator is None else {}
        return {"check_estimators_nan_inf": reason, **own}
    else:
        return {}
    return {"check_sample_weight_equivalence_on_dense_data": reason}


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [
        NetClassifier(**QUICK),
        NetRegressor(**QUICK),
        EvolvedClassifier(**BRIEF),
        EvolvedRegressor(**BRIEF),
        EvolvedSelector(**BRIEF),
        EvolvedSelector(Ridge(), **BRIEF),
        EvolvedSearchCV(LogisticRegression(), {"C": [0.5, 1.0]}, **BRIEF),
        EvolvedSearchCV(Ridge(), {"alpha": [0.5, 1.0]}, **BRIEF),
    ],
    expected_failed_checks=justified_exceptions,
)
def test_estimator_checks(estimator, check):
    check(estimator)
