"""Models with random weights, and rows for them."""

from dataclasses import dataclass

import numpy as np

from evosift.nets.ensemble import Ensemble
from evosift.nets.model import Model
from evosift.nets.network import Network
from evosift.nets.settings import ACTIVATIONS
from evosift.tables.dataset import Dataset
from evosift.tables.encoding import Encoding
from evosift.tables.schema import Input, Schema
from evosift.tasks import task_of

CATEGORY, GAPPY, CONSTANT, EMPTY, SKEWED, UNUSED = range(6)


def random_network(rng, columns, units, activation, n_classes):
    task = task_of("y", range(n_classes))
    output, outputs = task.output, task.n_outputs
    layers = (
        rng.normal(size=(len(columns), units)) / len(columns) ** 0.5,
        rng.normal(size=units) / 2,
        rng.normal(size=(units, outputs)) * 2 / units**0.5,
        rng.normal(size=outputs) / 2,
    )
    return Network(columns, *(layer.astype(np.float32) for layer in layers), activation, output)


def with_outcomes(model, values):
    predicted = model.predict(values)
    truth = predicted.argmax(axis=1) if model.task.classes else predicted
    weights = np.ones(len(values))
    return Dataset(model.schema, model.task, values, truth, np.arange(len(values)), weights)


def messy_ensemble(n_classes, n_inputs=12, n_rows=150, units=(5, 17, 8, 3, 6)):
    """Networks of every activation and view, on inputs of every awkward kind."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(n_rows, n_inputs)) * rng.uniform(0.1, 50, n_inputs)
    values[:, CATEGORY] = rng.integers(4, size=n_rows)
    values[::7, GAPPY] = values[::11, CATEGORY] = values[:, EMPTY] = np.nan
    values[:, CONSTANT], values[:, SKEWED] = 0.1, rng.lognormal(size=n_rows)
    inputs = [Input("kind", "category", tuple("abcd")), *map(Input, map(str, range(1, n_inputs)))]
    schema = Schema(tuple(inputs))
    encoding = Encoding.fit(values, schema.is_category)
    networks = []
    for at, count in enumerate(units):
        view = encoding.view(encoding.views[at % len(encoding.views)])
        columns = np.flatnonzero(view & (encoding.owners != UNUSED))
        networks.append(random_network(rng, columns, count, ACTIVATIONS[at % 4], n_classes))
    ensemble = Ensemble(tuple(networks), 1.7, np.full(len(networks[0].output_bias), 0.3))
    model = Model.of(schema, task_of("y", tuple(range(n_classes))), encoding, ensemble)
    return model, with_outcomes(model, values)


def plain_network(n_classes, n_inputs, n_rows, activation="tanh", units=14):
    """One network on numbers as they are."""
    rng = np.random.default_rng(0)
    model = Model(
        Schema(tuple(Input(f"x{at}") for at in range(n_inputs))),
        task_of("y", tuple(range(n_classes))),
        Encoding.linear(np.zeros(n_inputs), np.ones(n_inputs)),
        Ensemble((random_network(rng, np.arange(n_inputs), units, activation, n_classes),)),
    )
    return model, with_outcomes(model, rng.normal(size=(n_rows, n_inputs)))


@dataclass
class Opaque:
    """Hides a model's weights, so that measures take their general path."""

    model: Model

    def __getattr__(self, name):
        return getattr(self.model, name)
