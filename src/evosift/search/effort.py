"""Default effort and settings, from an operation count for the table's shape, never the clock."""

import math
from dataclasses import dataclass
from typing import Any, Self

from evosift.nets.training import operations
from evosift.search.genes import Choice, Gene, LogRange
from evosift.search.least_squares import SETTINGS as CLOSED_FORM_SETTINGS
from evosift.search.space import Settings
from evosift.tables.dataset import Dataset, is_constant_within
from evosift.tables.encoding import Encoding

_OPERATIONS_FOR_A_NETWORK = 1.8e9
"""About 15 ms of one core. With 500 networks to a search, a study takes well under a minute."""
_MOST_WEIGHTS, _MOST_FOR_A_KERNEL = 200_000, 500
"""Beyond them, a network is slow to explain and large to save, however quick it was to train."""
_WIDTHS = (16, 32, 64)
"""Whole vector registers: a narrower layer costs as much as 16 units."""


@dataclass(frozen=True)
class Effort:
    """What is affordable on a table of this shape. ``benchmarks/quality.py`` set its numbers."""

    rows: int
    groups: int
    inputs: int
    columns_per_input: dict[str, float]
    """For each view of the encoding."""
    has_group_means: bool = False
    """Whether groups have several rows and one outcome."""
    fixed: frozenset[str] = frozenset()
    """Settings that ``limit`` leaves alone."""

    @classmethod
    def of(cls, data: Dataset, encoding: Encoding) -> Self:
        """Take the shape of some encoded rows."""
        inputs = len(data.schema.inputs)
        widths = {view: encoding.view(view).sum() / inputs for view in encoding.views}
        is_pooled = len(data) >= 2 * data.n_groups and is_constant_within(data.truth, data.groups)
        return cls(len(data), data.n_groups, inputs, widths, is_pooled)

    @property
    def is_wide(self) -> bool:
        """Whether networks on all inputs are trained in the space of rows, which is far smaller."""
        return self.inputs > 2 * self.rows and self._affords_closed_form

    @property
    def _affords_closed_form(self) -> bool:
        columns = self.inputs * max(self.columns_per_input.values())
        return bool(self.rows * columns * min(self.rows, columns) <= 10 * _OPERATIONS_FOR_A_NETWORK)

    @property
    def _even_view(self) -> str:
        return "even" if "even" in self.columns_per_input else next(iter(self.columns_per_input))

    def closed_forms(self) -> list[dict[str, Any]]:
        """Return the models of many inputs that need no training, the likeliest first."""
        found = [("ridge", 1.0), ("lasso", 1.0), ("ridge", 0.1), ("ridge", 8.0)]
        found += [("kernel", 1.0), ("kernel", 0.1)] * (self.inputs <= _MOST_FOR_A_KERNEL)
        found *= self._affords_closed_form
        found += [("means", 0.1), ("means", 1.0)] * (self.has_group_means and self.groups <= 2000)
        return [{"method": m, "encoding": self._even_view, "penalty": p} for m, p in found]

    def closed_forms_for_lists(self) -> list[dict[str, Any]]:
        """Return the same for a few inputs. Rows of one group would vouch for each other."""
        can_denoise = self._affords_closed_form and self.groups == self.rows
        found = [("kernel", 1.0, can_denoise), ("ridge", 1.0, can_denoise), ("kernel", 2.0, False)]
        found += [("means", 1.0, False)] * self.has_group_means
        return [
            {"method": m, "encoding": self._even_view, "penalty": p}
            | ({"denoised": d} if d else {})
            for m, p, d in found
        ]

    @property
    def batch_size(self) -> int:
        """About four batches to an epoch, within the range that is quick and learns well."""
        return 24 * min(max(round(self.rows / 120), 1), 4 if self.rows < 20_000 else 12)

    def epochs_for(self, steps: int) -> int:
        """Return the epochs that take about this many steps."""
        return math.ceil(steps / math.ceil(0.8 * self.rows / self.batch_size))

    @property
    def _fewest_epochs(self) -> int:
        return max(4, self.epochs_for(150))

    @property
    def candidates(self) -> int:
        """The networks that a search trains by default."""
        floor = operations(self.rows, self.inputs, _WIDTHS[0], self._fewest_epochs)
        affordable = 500 * _OPERATIONS_FOR_A_NETWORK / (4 * max(_OPERATIONS_FOR_A_NETWORK, floor))
        # Few groups cannot tell many candidates apart.
        useful = 30 if self.groups < 50 else 50 if self.groups < 80 else 80
        useful = useful if self.groups < 1000 else 120
        return int(min(max(affordable // 10 * 10, 30), useful))

    def limit(self, settings: Settings, n_inputs: int) -> Settings:
        """Narrow and shorten a network until it is affordable. Fewer inputs buy more of both."""
        if "method" in settings:  # nothing else has any effect on it
            own = {name: settings[name] for name in CLOSED_FORM_SETTINGS if name in settings}
            is_too_large = own["method"] == "kernel" and n_inputs > _MOST_FOR_A_KERNEL
            return own | {"method": "ridge"} if is_too_large else own
        columns = round(n_inputs * self.columns_per_input.get(settings["encoding"], 1))
        columns = self.rows if self.is_wide and n_inputs == self.inputs else columns
        hidden, epochs = settings["hidden"], settings["epochs"]
        enough = self.epochs_for(min(1000, self.rows))  # past this, width gains more

        def affordable_epochs() -> int:
            return int(_OPERATIONS_FOR_A_NETWORK / operations(self.rows, columns, hidden))

        while (
            "hidden" not in self.fixed
            and hidden > _WIDTHS[0]
            and (affordable_epochs() < min(epochs, enough) or hidden * n_inputs > _MOST_WEIGHTS)
        ):
            hidden //= 2
        if "epochs" not in self.fixed:
            epochs = min(epochs, max(affordable_epochs(), self._fewest_epochs))
        return {**settings, "hidden": hidden, "epochs": epochs}

    def genes(self) -> dict[str, Gene]:
        """Return the default space of settings."""
        longest = max(self.epochs_for(min(4000, 6 * self.rows + 300)), 16)
        return {
            "hidden": Choice(_WIDTHS),
            "activation": Choice(("relu", "tanh", "identity")),
            "encoding": Choice(tuple(self.columns_per_input)),
            "learning_rate": LogRange(1e-3, 5e-2),
            "weight_decay": LogRange(1e-5, 1.0),
            "group_lasso": LogRange(1e-5, 0.1),
            "epochs": LogRange(max(2, self.epochs_for(60)), longest),
            "batch_size": Choice((self.batch_size,)),
            "optimizer": Choice(("adam",)),
            "schedule": Choice(("linear",)),
        }

    def starts(self) -> list[dict[str, Any]]:
        """Return settings that span near-linear, dense and sparse networks."""
        genes: Any = self.genes()
        views, even = list(self.columns_per_input), self._even_view
        noise = self.groups**-0.5  # the slope that chance alone gives an input's weights
        rows = [
            # activation, hidden, view, rate, decay / noise, lasso / noise, steps
            ("relu", 32, even, 0.02, 0.003, 0.3, 1200),
            ("tanh", 16, even, 0.005, 2.5, 0.0, 250),
            ("relu", 32, views[0], 0.02, 0.003, 0.1, 1500),
            ("identity", 16, even, 0.01, 0.3, 0.3, 300),
            ("relu", 16, even, 0.01, 0.01, 0.8, 600),
            ("relu", 32, even, 0.005, 0.5, 0.0, 200),
            ("identity", 16, views[0], 0.01, 1.0, 0.0, 300),
            ("relu", 64, views[-1], 0.02, 0.01, 0.02, 4000),
            ("relu", 32, views[-1], 0.02, 0.01, 0.6, 800),
            ("relu", 64, views[0], 0.02, 0.005, 0.0, 2000),
        ]
        return [
            {
                "activation": activation,
                "hidden": hidden,
                "encoding": view,
                "learning_rate": rate,
                "weight_decay": genes["weight_decay"].nearest(decay * noise),
                "group_lasso": genes["group_lasso"].nearest(lasso * noise),
                "epochs": genes["epochs"].nearest(self.epochs_for(steps)),
            }
            for activation, hidden, view, rate, decay, lasso, steps in rows
        ]
