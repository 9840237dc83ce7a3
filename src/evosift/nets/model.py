"""A whole model as plain data: which columns it reads, their encoding, and its networks."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from evosift.nets.ensemble import Ensemble
from evosift.tables.encoding import Encoding
from evosift.tables.schema import Schema
from evosift.tasks import Task

_BLOCK_CELLS = 2**22


@dataclass(frozen=True, eq=False)
class Model:
    """frame → ``schema`` → values → ``encoding`` → table → ``ensemble`` → predictions.

    The schema may list inputs that no column of the encoding reads. ``trimmed`` drops them.
    """

    schema: Schema
    task: Task
    encoding: Encoding
    ensemble: Ensemble

    @classmethod
    def of(cls, schema: Schema, task: Task, encoding: Encoding, ensemble: Ensemble) -> Self:
        """Build a model that encodes only the columns that its networks read."""
        used = np.unique(np.concatenate([network.columns for network in ensemble.networks]))
        networks = tuple(
            replace(network, columns=np.searchsorted(used, network.columns))
            for network in ensemble.networks
        )
        ensemble = replace(ensemble, networks=networks)
        return cls(schema, task, Encoding(encoding.columns[used]), ensemble)

    @property
    def support(self) -> np.ndarray:
        """Which of the schema's inputs are used."""
        return np.bincount(self.encoding.owners, minlength=len(self.schema.inputs)) > 0

    @property
    def first_columns(self) -> np.ndarray:
        """Where each input's columns start in the networks' table, and where the last end."""
        return np.searchsorted(self.encoding.owners, range(len(self.schema.inputs) + 1))

    @property
    def selected(self) -> list[str]:
        """The names of the inputs that are used."""
        return [self.schema.names[position] for position in np.flatnonzero(self.support)]

    def trimmed(self) -> Self:
        """Return the same model with a schema of its used inputs alone."""
        used = np.flatnonzero(self.support)
        columns = self.encoding.columns.copy()
        columns["owner"] = np.searchsorted(used, columns["owner"])
        return replace(self, schema=self.schema.take(used), encoding=Encoding(columns))

    def predict(self, values: np.ndarray) -> np.ndarray:
        """Return values (rows,) or class probabilities (rows, classes) for the inputs' values."""
        blocks = np.array_split(
            values, 1 + len(values) * len(self.encoding.columns) // _BLOCK_CELLS
        )
        return self.task.link(
            np.concatenate([self.ensemble.logits(self.encoding.transform(b)) for b in blocks])
        )

    def predict_frame(self, frame: pd.DataFrame) -> np.ndarray:
        """Like ``predict``, for a frame that has at least the used inputs."""
        model = self.trimmed()
        return model.predict(model.schema.read(frame))
