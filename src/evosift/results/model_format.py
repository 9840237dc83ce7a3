"""A model on disk: ``model.json`` describes it and ``weights.npz`` holds its networks' arrays."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from evosift.nets.ensemble import Ensemble
from evosift.nets.model import Model
from evosift.nets.network import Network
from evosift.nets.settings import ACTIVATIONS
from evosift.results.migration import migrate_input
from evosift.tables.encoding import COLUMN, KINDS, Encoding
from evosift.tables.notation import UNKNOWN, Notation
from evosift.tables.schema import Input, Schema
from evosift.tasks import task_of

MODEL_FILES = ("model.json", "weights.npz")
_ARRAYS = ("columns", "hidden_weights", "hidden_bias", "output_weights", "output_bias")
_NUMBERS = ("origin", "spread", "centre", "scale", "fill")


def write_model(model: Model, folder: Path, usage: dict[str, Any] | None = None) -> None:
    """Save a model into a folder of its own."""
    inputs: list[dict[str, Any]] = [
        {"name": each.name, "kind": each.kind, "levels": each.levels, "encoding": []}
        | {"notation": _known(each.notation)}
        for each in model.schema.inputs
    ]
    for column in model.encoding.columns:
        numbers = {name: float(column[name]) for name in _NUMBERS}
        inputs[column["owner"]]["encoding"].append({"kind": KINDS[column["kind"]], **numbers})
    ensemble = model.ensemble
    description = {
        "target": {"name": model.task.name, "classes": model.task.classes},
        "inputs": inputs,
        "networks": [{"activation": n.activation, "output": n.output} for n in ensemble.networks],
        "calibration": {"slope": ensemble.slope, "offset": np.ravel(ensemble.offset).tolist()},
        "usage": usage,
    }
    arrays: dict[str, Any] = {
        f"{index}.{name}": getattr(network, name)
        for index, network in enumerate(ensemble.networks)
        for name in _ARRAYS
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.json").write_text(json.dumps(description, allow_nan=False), encoding="utf-8")
    np.savez(folder / "weights.npz", **arrays)


def read_model(folder: Path) -> tuple[Model, dict[str, Any] | None]:
    """Return a saved model and its usage. Nothing in the files is executed."""
    saved = json.loads((folder / "model.json").read_text(encoding="utf-8"))
    schema = Schema(tuple(map(_input, saved["inputs"])))
    columns = [
        (owner, KINDS.index(column["kind"]), -1, *(column[name] for name in _NUMBERS))
        for owner, each in enumerate(saved["inputs"])
        for column in each["encoding"]
    ]
    with np.load(folder / "weights.npz", allow_pickle=False) as arrays:
        networks = tuple(
            Network(**{name: arrays[f"{index}.{name}"] for name in _ARRAYS}, **about)
            for index, about in enumerate(saved["networks"])
        )
    calibration = saved["calibration"]
    ensemble = Ensemble(networks, calibration["slope"], np.array(calibration["offset"]))
    target = task_of(saved["target"]["name"], tuple(saved["target"]["classes"]))
    model = Model(schema, target, Encoding(np.array(columns, COLUMN)), ensemble)
    _check(model)
    return model, saved["usage"]


def _known(notation: Notation) -> dict[str, Any]:
    return {name: v for name, v in notation._asdict().items() if v != getattr(UNKNOWN, name)}


def _input(saved: dict[str, Any]) -> Input:
    notation = Notation(**migrate_input(saved)["notation"])
    notation = notation._replace(missing=tuple(map(str, notation.missing)))
    return Input(saved["name"], saved["kind"], tuple(saved["levels"]), notation)


def _check(model: Model) -> None:
    """Raise ValueError unless the parts fit together. The kernels take their shapes on trust."""
    ensemble, columns = model.ensemble, model.encoding.columns
    output, n_outputs = model.task.output, model.task.n_outputs
    numbers = np.concatenate([[ensemble.slope], ensemble.offset, *(columns[n] for n in _NUMBERS)])
    divisors = np.append(columns["spread"], columns["scale"])
    if not (np.isfinite(numbers).all() and divisors.all()):
        raise ValueError("the model's encoding or calibration has an impossible number")
    if np.size(ensemble.offset) != n_outputs or not ensemble.networks:
        raise ValueError("the model has no network, or its calibration does not fit its target")
    for each in model.schema.inputs:
        is_text = all(isinstance(text, str) for text in (each.name, *each.levels))
        if not is_text or each.kind not in ("number", "date", "category"):
            raise ValueError(f"the input {each.name!r} is of no known kind")
    for network in ensemble.networks:
        if network.activation not in ACTIVATIONS or network.output != output:
            raise ValueError("a network has an unknown activation, or the wrong output")
        _check_arrays(network, len(columns), n_outputs)


def _check_arrays(network: Network, n_columns: int, n_outputs: int) -> None:
    inputs, units = network.columns.size, network.hidden_bias.size
    arrays = [getattr(network, name) for name in _ARRAYS]
    shapes = [(inputs,), (inputs, units), (units,), (units, n_outputs), (n_outputs,)]
    if [a.shape for a in arrays] != shapes or "".join(a.dtype.kind for a in arrays) != "iffff":
        raise ValueError("a network's arrays do not fit together")
    if not (inputs and units) or network.diverged:
        raise ValueError("a network is empty, or has weights that are not finite")
    if not 0 <= network.columns.min() <= network.columns.max() < n_columns:
        raise ValueError("a network reads a column that the model does not have")
