"""One network as a scikit-learn estimator, on numeric input as given."""

import warnings
from dataclasses import fields
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from evosift.errors import EvosiftError
from evosift.estimators.inputs import input_names, read_targets, read_weights, seed_from
from evosift.estimators.mixins import Classifier, Regressor
from evosift.nets.ensemble import Ensemble
from evosift.nets.model import Model
from evosift.nets.settings import NetSettings
from evosift.nets.training import Job, TrainingSet, train
from evosift.tables.encoding import Encoding
from evosift.tables.schema import Input, Schema
from evosift.tasks import task_of


class _Net(BaseEstimator):
    """One hidden layer, trained by the compiled trainer. Scale the inputs first.

    Parameters
    ----------
    hidden : number of hidden units.
    activation : "relu", "sigmoid", "tanh" or "identity".
    optimizer : "sgd" or "adam", with PyTorch's update rules.
    learning_rate : step size.
    momentum : used by "sgd".
    weight_decay : added to the gradient of every weight and bias, times that weight.
    batch_size : rows in a step, or None for all of them.
    epochs : passes over the rows.
    group_lasso : penalty on the length of each input's weights, which switches weak inputs off.
    schedule : "constant", or "linear" for a rate that falls to zero.
    random_state : seeds the initial weights and the order of rows.

    Attributes
    ----------
    coefs_, intercepts_ : the two layers' weights and biases, as in scikit-learn's MLP.
    """

    def __init__(
        self,
        hidden: int = 14,
        activation: str = "relu",
        optimizer: str = "sgd",
        learning_rate: float = 0.002,
        momentum: float = 0.8,
        weight_decay: float = 0.002,
        batch_size: int | None = 200,
        epochs: int = 100,
        *,
        group_lasso: float = 0.0,
        schedule: str = "constant",
        random_state: Any = None,
    ) -> None:
        self.hidden = hidden
        self.activation = activation
        self.optimizer = optimizer
        self.learning_rate = learning_rate
        self.momentum = momentum
        self.weight_decay = weight_decay
        self.batch_size = batch_size
        self.epochs = epochs
        self.group_lasso = group_lasso
        self.schedule = schedule
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train the network. Rows of weight zero play no part."""
        settings = NetSettings(**{f.name: getattr(self, f.name) for f in fields(NetSettings)})
        table = validate_data(self, X, dtype=np.float32, order="C")
        weights = read_weights(sample_weight, len(table))
        kept = weights > 0
        truth, classes = read_targets(y, kept, is_classifier(self))
        task = task_of("y", classes.tolist())
        if len(classes):
            self.classes_ = classes
        centre, scale = task.standardisation(truth, weights[kept])
        targets = np.zeros(len(table))
        targets[kept] = (truth - centre) / scale
        data = TrainingSet(table, targets, task.output, n_outputs=task.n_outputs, weights=weights)
        seed = seed_from(self.random_state)
        network = train(data, Job(settings, weight_seed=seed, order_seed=seed))
        if network.diverged:
            message = "The network diverged. Scale the inputs, or lower learning_rate."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        self.model_ = Model(
            Schema(tuple(map(Input, input_names(self)))),
            task,
            Encoding.linear(np.zeros(table.shape[1]), np.ones(table.shape[1])),
            Ensemble((network,), scale, centre),
        )
        return self

    @property
    def coefs_(self) -> list[np.ndarray]:
        network, slope = self.model_.ensemble.networks[0], np.float64(self.model_.ensemble.slope)
        return [network.hidden_weights, network.output_weights * slope]

    @property
    def intercepts_(self) -> list[np.ndarray]:
        ensemble = self.model_.ensemble
        network, slope = ensemble.networks[0], np.float64(ensemble.slope)
        return [network.hidden_bias, network.output_bias * slope + ensemble.offset]

    def _predictions(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        ensemble = self.model_.ensemble
        if ensemble.networks[0].diverged:
            raise EvosiftError("The network diverged. Scale the inputs, or lower learning_rate.")
        table = validate_data(self, X, dtype=np.float32, order="C", reset=False)
        return self.model_.task.link(ensemble.logits(table))


class NetClassifier(Classifier, _Net):
    __doc__ = _Net.__doc__


class NetRegressor(Regressor, _Net):
    __doc__ = _Net.__doc__
