"""LIME and Shapley values of the saved model, for a sample of the study's own rows."""

import numpy as np
import pandas as pd

from evosift.evidence.measuring import background_size
from evosift.measures import explain_rows
from evosift.nets.model import Model
from evosift.studies.preparation import Prepared
from evosift.tables.splits import sample_of
from evosift.workers import Workers

_ROWS, _FEWEST_ROWS, _CELLS = 200, 20, 4e5


class ExplainedRows:
    """Explains at full sample counts. Only a wide model or a small budget gets fewer rows."""

    def __init__(
        self,
        prepared: Prepared,
        model: Model,
        trained_on: np.ndarray,
        workers: Workers,
        seed: int,
        share: float,
    ) -> None:
        self._prepared, self._workers, self._seed = prepared, workers, seed
        # The model's own inputs alone, so that a wide table is not copied.
        self._used, self._model = np.flatnonzero(model.support), model.trimmed()
        self._data = prepared.data
        typical = trained_on[sample_of(len(trained_on), background_size(self._data), seed)]
        self._background = self._data.take(typical).with_inputs(self._used)
        count = int(np.clip(share * min(_CELLS / len(self._used), 2 * _ROWS), _FEWEST_ROWS, _ROWS))
        self._rows = sample_of(len(self._data), count, seed)
        self._values = {name: self._explain(name, self._rows) for name in ("shap", "lime")}

    def _explain(self, measure: str, rows: np.ndarray, label: int | None = None) -> np.ndarray:
        parts = np.zeros((len(rows), self._data.values.shape[1]))
        parts[:, self._used] = explain_rows(
            measure,
            self._model,
            self._data.values[np.ix_(rows, self._used)],
            self._background,
            seed=self._seed,
            label=label,
            workers=self._workers,
        )
        return parts

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return ``shap_values`` and ``lime_values``."""
        names = ["row (yours)" if n == "row" else n for n in self._prepared.data.schema.names]
        rows = pd.DataFrame({"row": self._prepared.row_numbers[self._rows]})
        return {
            f"{measure}_values": pd.concat([rows, pd.DataFrame(parts, columns=names)], axis=1)
            for measure, parts in self._values.items()
        }

    def mean_shap(self, rows: np.ndarray, label: int | None = None) -> np.ndarray:
        """Return some rows' mean Shapley values for a class, or for the prediction."""
        rows = rows[sample_of(len(rows), len(self._rows), self._seed)]
        parts = self._explain("shap", rows, label)
        return np.average(parts, axis=0, weights=self._data.weights[rows])
