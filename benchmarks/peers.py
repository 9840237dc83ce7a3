"""Four scikit-learn models with their defaults, after imputing, scaling and one-hot encoding."""

import numpy as np
from sklearn import ensemble, linear_model, neural_network
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def peers(classify):
    if classify:
        models = {
            "linear": linear_model.LogisticRegressionCV(
                scoring="neg_log_loss", l1_ratios=(0,), use_legacy_attributes=False, max_iter=500
            ),
            "forest": ensemble.RandomForestClassifier(200, random_state=0),
            "boosting": ensemble.HistGradientBoostingClassifier(random_state=0),
            "mlp": neural_network.MLPClassifier(random_state=0),
        }
    else:
        models = {
            "linear": linear_model.RidgeCV(np.logspace(-3, 4, 15)),
            "forest": ensemble.RandomForestRegressor(200, random_state=0),
            "boosting": ensemble.HistGradientBoostingRegressor(random_state=0),
            "mlp": neural_network.MLPRegressor(random_state=0),
        }
    return {name: make_pipeline(preparation(), model) for name, model in models.items()}


def preparation():
    return make_column_transformer(
        (
            make_pipeline(SimpleImputer(strategy="median"), StandardScaler()),
            make_column_selector(dtype_include="number"),
        ),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
