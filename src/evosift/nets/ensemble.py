"""Networks that vote, and the calibration of their vote."""

from dataclasses import dataclass

import numpy as np

from evosift.nets.network import Network, as_table


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Its logits are ``slope × the networks' mean logits + offset``, one offset for each output."""

    networks: tuple[Network, ...]
    slope: float = 1.0
    offset: np.ndarray | float = 0.0

    @property
    def output(self) -> str:
        """The kind of output layer, which the networks share."""
        return self.networks[0].output

    def logits(self, table: np.ndarray) -> np.ndarray:
        """Return calibrated logits, or values in the target's unit, as (rows, outputs)."""
        table = as_table(table)
        votes = sum(network.logits(table).astype(np.float64) for network in self.networks)
        return np.asarray(votes) * (self.slope / len(self.networks)) + self.offset
