"""Pruning hidden units that are not distinct from another (Gedeon and Harris 1991)."""

from dataclasses import replace

import numpy as np
from scipy import special

from evosift.measures.angles import angles_between, directions
from evosift.nets.model import Model
from evosift.nets.network import Network

_ACTIVATE = {
    "relu": lambda sums: np.maximum(sums, 0),
    "sigmoid": special.expit,
    "tanh": np.tanh,
    "identity": lambda sums: sums,
}
_MIDDLE = {"sigmoid": 0.5, "tanh": 0.0}  # of each bounded activation's range


def unit_angles(activations: np.ndarray, activation: str = "sigmoid") -> np.ndarray:
    """Return the degrees, from 0 to 180, between each two columns of (rows, units).

    An activation with no bounds has no middle, so it is centred on its mean. Half its maximum
    would make all units that are seldom active look alike.
    """
    vectors = directions((activations - _MIDDLE.get(activation, activations.mean(axis=0))).T)
    return angles_between(vectors, vectors)


def prune_model(model: Model, values: np.ndarray, angle: float) -> Model:
    """Prune each of a model's networks, judging its units on some rows."""
    table = model.encoding.transform(values)
    networks = tuple(_prune(network, table, angle) for network in model.ensemble.networks)
    return replace(model, ensemble=replace(model.ensemble, networks=networks))


def _prune(network: Network, table: np.ndarray, angle: float) -> Network:
    sums = table[:, network.columns].astype(float) @ network.hidden_weights + network.hidden_bias
    activations = _ACTIVATE[network.activation](sums)
    means = activations.mean(axis=0)
    centred = activations - means
    outer, bias = network.output_weights.astype(float), network.output_bias.astype(float)
    heirs = _heirs(activations, network.activation, angle)
    for unit, heir in heirs.items():
        # The unit as a straight line in its heir: slope 1 for a copy, -1 for a mirror image.
        size = centred[:, heir] @ centred[:, heir]
        slope = centred[:, unit] @ centred[:, heir] / size if np.ptp(centred[:, heir]) else 0.0
        bias += outer[unit] * (means[unit] - slope * means[heir])
        outer[heir] += outer[unit] * slope
    kept = np.setdiff1d(np.arange(len(means)), list(heirs))
    return replace(
        network,
        hidden_weights=network.hidden_weights[:, kept],
        hidden_bias=network.hidden_bias[kept],
        output_weights=outer[kept].astype(np.float32),
        output_bias=bias.astype(np.float32),
    )


def _heirs(activations: np.ndarray, activation: str, angle: float) -> dict[int, int]:
    """Map each unit that goes to the nearest that stays. Those that vary most stay first."""
    apart = unit_angles(activations, activation)
    apart = np.minimum(apart, 180 - apart)
    apart[np.ptp(activations, axis=0) == 0] = 0  # a constant unit is only a bias
    first, *rest = np.argsort(-activations.std(axis=0), kind="stable").tolist()
    kept, heirs = [first], {}
    for unit in rest:
        nearest = kept[apart[unit, kept].argmin()]
        if apart[unit, nearest] <= angle:
            heirs[unit] = nearest
        else:
            kept.append(unit)
    return heirs
