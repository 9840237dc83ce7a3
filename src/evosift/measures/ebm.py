"""A second opinion from an Explainable Boosting Machine, which is fitted to the background."""

import warnings

import numpy as np

from evosift.errors import import_extra
from evosift.measures.request import Request


def ebm(request: Request, *, n_bags: int = 4, n_interactions: int = 10) -> np.ndarray:
    """Return term importances. A term of two inputs gives half of its own to each."""
    glassbox = import_extra("interpret.glassbox", "ebm", "The measure 'ebm'")
    data, n_classes = request.background, len(request.model.task.classes)
    kind = "Classifier" if n_classes else "Regressor"
    machine = getattr(glassbox, f"ExplainableBoosting{kind}")(
        feature_types=np.where(data.schema.is_category, "nominal", "continuous").tolist(),
        interactions=n_interactions if n_classes <= 2 else 0,
        outer_bags=n_bags,
        n_jobs=1,
        random_state=request.seed % 2**31,
    )
    with warnings.catch_warnings():  # about its own plots, which are not drawn
        warnings.filterwarnings("ignore", "Missing values detected")
        machine.fit(data.values, data.truth, sample_weight=data.weights)
    scores = np.zeros(data.values.shape[1])
    for inputs, importance in zip(machine.term_features_, machine.term_importances(), strict=True):
        scores[list(inputs)] += importance / len(inputs)
    return request.sum_over_ties(scores)
